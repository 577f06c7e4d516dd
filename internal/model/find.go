package model

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"belay/internal/debuglog"
)

// Find chooses a server and a model: at the base URL if there is one, else at the
// named provider, else at OPENAI_BASE_URL, else at a provider whose key is set,
// else on a local server.
// It learns the model's window, for which Ollama must load the model.
func Find(ctx context.Context, o Options) (*Client, error) {
	return newFinder(o, newHTTPClient(o)).connect(ctx)
}

type finder struct {
	Options
	web       *http.Client
	catalogue func() (catalogue, error) // its error becomes a warning of the client's
}

func newFinder(o Options, web *http.Client) finder {
	return finder{o, web, sync.OnceValues(func() (catalogue, error) { return loadCatalogue(o.Catalogue) })}
}

// servesModel reports whether p is known to serve the user's model.
func (f finder) servesModel(p provider) bool {
	known, _ := f.catalogue()
	_, listed := known.at(p.id, f.Model)
	return listed || p.id == mistral && makerOf(f.Model) == mistral // The catalogue lacks Mistral.
}

func (f finder) connect(ctx context.Context) (*Client, error) {
	f.Provider, f.Model = strings.TrimSpace(f.Provider), strings.TrimSpace(f.Model)
	f.API = strings.ToLower(strings.TrimSpace(f.API))
	if protocolNamed(f.API) == nil {
		f.API = ""
	}
	if err := checkKeyEnv(f.Options); err != nil {
		return nil, SettingError{err}
	}
	c, err := f.find(ctx)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		f.web.CloseIdleConnections()
		return nil, err
	}
	return c, nil
}

func (f finder) find(ctx context.Context) (*Client, error) {
	if strings.TrimSpace(f.BaseURL) != "" {
		return f.atBaseURL(ctx, "--base-url", f.BaseURL)
	}
	if f.Provider != "" {
		return f.named(ctx, f.Provider)
	}
	if base := f.env("OPENAI_BASE_URL"); base != "" {
		return f.atBaseURL(ctx, "OPENAI_BASE_URL", base)
	}
	if f.KeyCommand != "" {
		return nil, fmt.Errorf("%w: pass --provider or --base-url to say which server the key of api-key-command is for", ErrNoModel)
	}
	if f.KeyEnv != "" {
		p, ok := first(providers(), func(p provider) bool { return p.keyEnv == f.KeyEnv })
		if ok {
			return f.hosted(ctx, p)
		}
		return nil, fmt.Errorf("%w: pass --base-url to say which server the key in %s is for", ErrNoModel, f.KeyEnv)
	}

	keyed := slices.DeleteFunc(providers(), func(p provider) bool { return f.env(p.keyEnv) == "" })
	p, ok := first(keyed, func(p provider) bool { return f.Model == "" || f.servesModel(p) })
	if ok {
		return f.hosted(ctx, p)
	}
	c, err := f.local(ctx)
	if c != nil || err != nil {
		return c, err
	}
	// The model may be newer than the catalogue. Its maker would have it, and a reseller might.
	maker, hasMaker := first(providers(), func(p provider) bool { return p.id == makerOf(f.Model) })
	if hasMaker {
		keyed = slices.DeleteFunc(keyed, func(p provider) bool { return p.id != maker.id && (p.id != openRouter || f.env(maker.keyEnv) != "") })
	}
	switch {
	case len(keyed) > 0:
		return f.hosted(ctx, keyed[0])
	case f.env(ownKeyEnv) != "":
		return nil, fmt.Errorf("%w: pass --base-url to say which server the key in %s is for", ErrNoModel, ownKeyEnv)
	case hasMaker:
		return nil, fmt.Errorf("%w: no local server has %q; export %s, or pass --base-url or --provider", ErrNoModel, f.Model, maker.keyEnv)
	case f.Model != "":
		return nil, fmt.Errorf("%w: no local server has %q; load it there, set its provider's key (such as OPENAI_API_KEY), or pass --base-url", ErrNoModel, f.Model)
	default:
		return nil, fmt.Errorf("%w: set a provider's key (such as OPENAI_API_KEY or ANTHROPIC_API_KEY), "+
			"start Ollama, llama.cpp or LM Studio with a model, or pass --base-url and --model", ErrNoModel)
	}
}

// atBaseURL uses the server at a base URL, which came from the named setting.
func (f finder) atBaseURL(ctx context.Context, setting, base string) (*Client, error) {
	e, err := parseEndpoint(base)
	if err != nil {
		return nil, SettingError{fmt.Errorf("%s is %w", setting, err)}
	}
	return f.use(ctx, e.withKey(f.Options))
}

// withSettings returns a server that the user chose, or has a key for, with their protocol,
// headers and key command.
func (f finder) withSettings(ctx context.Context, e endpoint) (_ endpoint, err error) {
	if f.KeyCommand != "" {
		e = e.withKeyFrom(f.Options, "api-key-command", f.KeyCommand)
	}
	e.api = cmp.Or(f.API, e.api)
	if e.api == anthropicName && e.provider.id == "" && !e.versioned() { // Anthropic's clients add the /v1 themselves.
		e = e.toggleV1()
	}
	e.headers, err = expandHeaders(f.Options)
	if source := e.source(); source != nil && err == nil {
		_, err = source.output(ctx) // It may need more time than a list is given.
	}
	return e, err
}

// use settles on a server, and asks for its list unless the catalogue has the model.
func (f finder) use(ctx context.Context, e endpoint) (*Client, error) {
	e, err := f.withSettings(ctx, e)
	if err != nil {
		return nil, SettingError{err}
	}
	name := f.Model
	if p := e.provider; p.id != "" {
		known, _ := f.catalogue()
		name = cmp.Or(name, known.defaultModel(p))
		if _, ok := known.at(p.id, name); ok || p.isCloud() {
			return f.client(ctx, e, name, nil), nil
		}
	}
	timeout := shortListTimeout
	if name == "" {
		timeout = listTimeout
	}
	listed, err := e.list(ctx, f.web, timeout)
	// Many servers have no list, so a likely URL is doubted only if one is needed.
	if isWrongPath(err) && (name == "" || !e.versioned()) {
		found, otherErr := e.toggleV1().list(ctx, f.web, timeout)
		if otherErr == nil {
			e = e.toggleV1()
		}
		if !isWrongPath(otherErr) {
			listed, err = found, otherErr
		}
	}
	switch {
	case name != "":
		return f.client(ctx, e, name, listed), nil
	case err != nil:
		return nil, fmt.Errorf("no --model was given, and asking for the list failed: %w", err)
	case len(listed) == 0:
		return nil, fmt.Errorf("%w: %s lists no chat model; load one there, or pass --model", ErrNoModel, e)
	}
	return f.client(ctx, e, f.preferred(ctx, e, listed).ID, listed), nil
}

// named uses the provider that the user chose.
func (f finder) named(ctx context.Context, name string) (*Client, error) {
	if c, ok := first(clouds(), func(c cloud) bool { return strings.EqualFold(string(c.id), name) }); ok {
		e, err := c.endpoint(f.Options, cmp.Or(f.KeyEnv, c.keyEnv))
		if err != nil {
			return nil, SettingError{err}
		}
		return f.use(ctx, e)
	}
	p, ok := first(providers(), func(p provider) bool { return strings.EqualFold(string(p.id), name) })
	if !ok {
		return nil, fmt.Errorf("%w: the provider %q has no base-url; give it one, or choose one of %s", ErrNoModel, name, strings.Join(Providers(), ", "))
	}
	p.keyEnv = cmp.Or(f.KeyEnv, p.keyEnv)
	if f.env(p.keyEnv) == "" && f.KeyCommand == "" {
		return nil, fmt.Errorf("%w: %s needs a key; export %s", ErrNoModel, p.id, p.keyEnv)
	}
	return f.hosted(ctx, p)
}

// hosted uses a provider with its own key. The user did not choose this server,
// so BELAY_API_KEY does not go there.
func (f finder) hosted(ctx context.Context, p provider) (*Client, error) {
	e, err := parseEndpoint(p.baseURL)
	if err != nil {
		return nil, err
	}
	if base := f.env("ANTHROPIC_BASE_URL"); base != "" && p.id == anthropic && f.Provider == "" && f.API != chatName { // as in its own clients
		if e, err = parseEndpoint(base); err != nil {
			return nil, SettingError{fmt.Errorf("ANTHROPIC_BASE_URL is %w", err)}
		}
		known, _ := f.catalogue()
		e.api, f.Model = anthropicName, cmp.Or(f.Model, known.defaultModel(p))
	}
	return f.use(ctx, e.withKeyIn(f.Options, p.keyEnv))
}

// local probes the local servers, all at once and with no key, and uses the
// first in order that has a suitable model. If none has, the client is nil.
func (f finder) local(ctx context.Context) (*Client, error) {
	type probe struct {
		endpoint endpoint
		models   chan []listedModel
		panicked error // set before models is closed
	}
	var probing sync.WaitGroup
	defer probing.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	var probes []*probe
	for i, base := range f.LocalServers {
		e, err := parseEndpoint(base)
		if err != nil {
			return nil, SettingError{fmt.Errorf("entry %d of --local-servers is %w", i+1, err)}
		}
		e.api = f.API
		p := &probe{endpoint: e.withNoKey("set " + ownKeyEnv + " and --base-url"), models: make(chan []listedModel, 1)}
		probes = append(probes, p)
		probing.Go(func() {
			defer close(p.models)
			defer debuglog.Recover(&p.panicked)
			models, _ := e.list(ctx, f.web, probeTimeout) // most of these servers are not running
			p.models <- models
		})
	}
	for _, p := range probes {
		listed := slices.DeleteFunc(<-p.models, func(m listedModel) bool { return f.Model != "" && !m.is(f.Model) })
		if len(listed) > 0 {
			m := f.preferred(ctx, p.endpoint, listed)
			return f.client(ctx, p.endpoint, m.ID, []listedModel{m}), nil
		}
		if p.panicked != nil {
			return nil, p.panicked
		}
	}
	return nil, ctx.Err()
}

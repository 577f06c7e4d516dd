// Package model finds a model server and talks to it in the Chat Completions, the Responses
// or the Messages protocol, allowing for the ways in which servers depart from them.
//
// It speaks in the types of package chat. It knows nothing of sessions, of what
// tools do, or of where settings come from, and it sees the environment only
// through [Options].
package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpproxy"

	"belay/internal/chat"
)

var (
	// ErrNoModel is wrapped by the error of a [Find] that found nothing to use.
	ErrNoModel = errors.New("no model found")
	// ErrOverflow is wrapped by the error of a request that the server found too long.
	ErrOverflow = errors.New("the conversation is too long for the model")
	// ErrNoTools is wrapped by the error of a request that the server refused for its tools.
	ErrNoTools = errors.New("the model cannot call tools")
)

// A SettingError is a fault in the [Options] themselves, which no server was asked about.
type SettingError struct{ error }

const (
	defaultSilence = 2 * time.Minute
	localStartUp   = 15 * time.Minute // to load a model and read a long prompt on a laptop
	dialTimeout    = 5 * time.Second
)

// Options are the user's settings. Any of them but Run may be left unset.
type Options struct {
	// Provider names a built-in provider or, with a BaseURL, one of the user's own.
	// Neither gets BELAY_API_KEY unless KeyEnv names it.
	Provider string
	BaseURL  string
	Model    string
	// API names a protocol, "chat", "responses" or "anthropic". Anything else leaves the choice to the server's host.
	API string
	// Effort is how hard the model should reason, in the server's own word for it.
	Effort string
	// KeyEnv names the variable that holds the key, in place of BELAY_API_KEY.
	KeyEnv string
	// StoredKey is the key that the user has stored for BaseURL. A Provider of their own
	// gets it unless it has a KeyEnv.
	StoredKey string
	// KeyCommand is a line that prints the key, and overrules any variable.
	KeyCommand string
	// Headers go with each request. A ${NAME} in a value is replaced.
	Headers map[string]string
	// Run runs a line in the host's shell, and returns what it prints.
	Run func(ctx context.Context, line string) (string, error)
	// LocalServers are the base URLs to probe, in order of preference.
	LocalServers []string
	// Getenv reads the environment.
	Getenv func(string) string
	// Timeout is how long the model may be silent. Zero means two minutes, and
	// fifteen before a local model's first word.
	Timeout time.Duration
	// These prices, in dollars per million tokens, override the catalogue.
	PriceIn, PriceCached, PriceOut float64
	// Catalogue is the path of the file that [Refresh] writes.
	Catalogue string
}

// env returns a variable's value, without the white space that pasting leaves.
func (o Options) env(name string) string {
	if o.Getenv == nil {
		return ""
	}
	return strings.TrimSpace(o.Getenv(name))
}

// A Client calls one model on one server. It is safe for concurrent use.
type Client struct {
	name     string
	endpoint endpoint
	format   requestFormat
	info     modelInfo
	warnings []string
	web      *http.Client
	encoder  bodyEncoder

	// The silence allowed before the answer begins, and within it.
	startUp, silence time.Duration
	// pathKnown is set if the base URL is known to be right.
	pathKnown bool
	// quirks are those of the server that are known so far.
	quirks atomic.Uint32
	// These limits are what refusals have shown, or 0.
	learntWindow, learntOutput atomic.Int64
	// toldOfTools is set once the user knows that some tools are left out.
	toldOfTools atomic.Bool
}

// client returns a client for a model at e, whose list of models may be empty.
func (f finder) client(ctx context.Context, e endpoint, name string, listed []listedModel) *Client {
	p := e.provider
	c := &Client{name: name, endpoint: e, web: f.web, silence: cmp.Or(f.Timeout, defaultSilence)}
	c.startUp = c.silence
	if f.Timeout == 0 && e.isPrivate() {
		c.startUp = localStartUp
	}
	c.format = requestFormat{model: name, effort: strings.ToLower(strings.TrimSpace(f.Effort)), provider: p, protocol: e.protocol()}
	c.pathKnown = p.id != "" || len(listed) > 0 && e.versioned()
	c.quirks.Store(uint32(p.quirks))

	entry, ok := first(listed, func(m listedModel) bool { return m.is(name) })
	if !ok && len(listed) == 1 && listed[0].Owner == "llamacpp" {
		entry = listed[0] // llama.cpp serves its one model under any name.
	}
	runner := c.inspect(ctx, entry)
	c.format.runner = runner.windowFix != ""
	if runner.lacksTools {
		c.quirks.Or(uint32(noTools))
	}
	c.info = modelInfo{window: runner.window}.or(entry.info())
	if c.format.runner && e.isPrivate() {
		c.info = c.info.or(modelInfo{price: new(price)}) // The user's own machine runs it.
	} else if !e.loopback() || familyOf(name).maker != "" { // Other names are not worth the catalogue's parsing.
		c.consultCatalogue(f)
	}
	c.info.price = c.info.price.withSettings(f.Options)
	c.warnings = append(c.warnings, runner.warnings(e.quote(name), c.info.window)...)
	if c.format.effort != "" && p.id == anthropic && e.api == chatName {
		c.warnings = append(c.warnings, "Anthropic's compatible endpoint ignores reasoning-effort; unset that, or unset api")
	}
	return c
}

// consultCatalogue fills in what the server did not say of the model, from the catalogue
// and then from the model's family.
func (c *Client) consultCatalogue(f finder) {
	known, err := f.catalogue()
	if err != nil {
		c.warnings = append(c.warnings, fmt.Sprintf("%v; run `belay models refresh`, or delete it", err))
	}
	c.info = c.info.or(known.lookUp(c.endpoint, c.name))
	if family := familyOf(c.name); family.hostedOnly() || family.maker == c.endpoint.provider.id {
		c.info = c.info.or(modelInfo{window: family.window})
	}
}

// currentEndpoint returns the endpoint at the path that has proved right.
func (c *Client) currentEndpoint() endpoint {
	if quirks(c.quirks.Load()).has(otherPath) {
		return c.endpoint.toggleV1()
	}
	return c.endpoint
}

// newHTTPClient returns a client that follows no redirect, so that a key and a
// conversation go only where the user sent them.
func newHTTPClient(o Options) *http.Client {
	proxy := (&httpproxy.Config{
		HTTPProxy:  cmp.Or(o.env("HTTP_PROXY"), o.env("http_proxy")),
		HTTPSProxy: cmp.Or(o.env("HTTPS_PROXY"), o.env("https_proxy")),
		NoProxy:    cmp.Or(o.env("NO_PROXY"), o.env("no_proxy")),
	}).ProxyFunc()
	return &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy:               func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
			DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
			ForceAttemptHTTP2:   true,
			TLSHandshakeTimeout: 2 * dialTimeout,
			IdleConnTimeout:     90 * time.Second,
		},
	}
}

// Name returns the model's id.
func (c *Client) Name() string { return c.name }

// String names the model and its host, for the user. It holds no credentials.
func (c *Client) String() string { return c.name + " at " + c.endpoint.String() }

// Window returns the model's context window in tokens, or 0 if it is unknown.
func (c *Client) Window() int { return cmp.Or(int(c.learntWindow.Load()), c.info.window) }

// Priced reports whether the cost of a call is known or, for a nameless model on this
// machine, is likely to be nothing. Each reply says whether it was known.
func (c *Client) Priced() bool {
	return c.info.price != nil || c.endpoint.provider.id == openRouter || c.endpoint.loopback() && !familyOf(c.name).hostedOnly()
}

// Abilities returns what is known so far of how the model can call tools.
func (c *Client) Abilities() chat.Abilities {
	f := c.currentFormat()
	return chat.Abilities{NoTools: f.has(noTools), Schema: f.canConstrain(), Patches: patchModels().MatchString(c.name)}
}

// currentFormat returns the format with the quirks that are known so far.
func (c *Client) currentFormat() requestFormat {
	f := c.format
	f.maxOutput = c.maxOutput()
	return f.with(quirks(c.quirks.Load()))
}

// Warnings returns what the user should know about the model, a line each, with its fix.
func (c *Client) Warnings() []string { return slices.Clone(c.warnings) }

// Close closes the connections that are idle.
func (c *Client) Close() { c.web.CloseIdleConnections() }

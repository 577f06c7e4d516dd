package model

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// ownKeyEnv holds the key for whichever base URL the user names.
const ownKeyEnv = "BELAY_API_KEY"

// An endpoint is a server, and the key that may be sent to it.
type endpoint struct {
	base *url.URL
	// provider is the zero one for a server that Belay does not know.
	provider provider
	key      string
	// keyFix says what to do if the server wants another key.
	keyFix string
}

// parseEndpoint reads a base URL as people type it. Its error does not quote
// the URL, which may hold a password.
func parseEndpoint(raw string) (endpoint, error) {
	raw = strings.TrimSpace(raw)
	bare := !strings.Contains(raw, "://")
	if bare {
		raw = "https://" + raw
	}
	u, err := url.Parse(raw)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return endpoint{}, errors.New("not an http or https URL, such as http://localhost:11434/v1")
	}
	u.Host = strings.ToLower(u.Host)
	u.Path = strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/chat/completions"), "/responses")
	e := endpoint{base: u}
	if bare && e.isPrivate() {
		u.Scheme = "http"
	}
	if p, ok := providerAt(e); ok {
		e.provider = p
		_, path, _ := strings.Cut(p.baseURL, u.Hostname())
		if slices.Contains([]string{"", strings.TrimSuffix(path, "/v1")}, strings.TrimSuffix(u.Path, "/v1")) {
			u.Path = path
		}
	}
	return e, nil
}

// versioned reports whether the base URL ends in /v1.
func (e endpoint) versioned() bool { return strings.HasSuffix(e.base.Path, "/v1") }

// toggleV1 returns e with the /v1 that it lacks, or without the one that it has.
func (e endpoint) toggleV1() endpoint {
	if e.versioned() {
		e.base = e.siblingURL("")
	} else {
		e.base = e.siblingURL("v1")
	}
	return e
}

// siblingURL returns the URL of a path that the server has next to its /v1.
func (e endpoint) siblingURL(path string) *url.URL {
	u := *e.base
	u.Path, u.RawPath = strings.TrimSuffix(strings.TrimSuffix(u.Path, "/v1")+"/"+path, "/"), ""
	return &u
}

// String returns the host, the one part of a URL that never holds a secret.
func (e endpoint) String() string { return e.base.Host }

// loopback reports whether the server runs on this machine.
func (e endpoint) loopback() bool {
	addr, _ := netip.ParseAddr(e.base.Hostname())
	return addr.IsLoopback() || addr.IsUnspecified() || e.base.Hostname() == "localhost"
}

// isPrivate reports whether the server runs on this machine or a private network.
func (e endpoint) isPrivate() bool {
	addr, _ := netip.ParseAddr(e.base.Hostname())
	return e.loopback() || addr.IsPrivate()
}

// servedBy reports whether e has exactly the host of a hosted API, over https.
func (e endpoint) servedBy(api string) bool {
	u, err := url.Parse(api)
	return err == nil && e.base.Scheme == "https" && strings.TrimSuffix(e.base.Host, ":443") == u.Host
}

// withKey returns e, which the user gave as a base URL, with the first key that is
// set and may be sent there.
func (e endpoint) withKey(o Options) endpoint {
	names, fix := []string{o.KeyEnv, ownKeyEnv}, "set "+ownKeyEnv
	if o.Provider != "" { // that key was not meant for whichever provider is chosen later
		names, fix = []string{o.KeyEnv}, "give the provider "+o.Provider+" an api-key-env"
	}
	if p := e.provider; p.keyEnv != "" {
		names, fix = append(names, p.keyEnv), "set "+p.keyEnv
	}
	paired, err := parseEndpoint(o.env("OPENAI_BASE_URL"))
	if err == nil && paired.base.String() == e.base.String() {
		names = append(names, "OPENAI_API_KEY")
	}
	name, ok := first(names, func(name string) bool { return o.env(name) != "" })
	if ok {
		return e.withKeyIn(o, name)
	}
	return e.withNoKey(fix)
}

func (e endpoint) withKeyIn(o Options, variable string) endpoint {
	e.key, e.keyFix = o.env(variable), "check the key in "+variable
	return e
}

func (e endpoint) withNoKey(fix string) endpoint {
	e.keyFix = "no key was sent, so " + fix
	return e
}

// checkKeyEnv reports a KeyEnv that names no variable. People put the key itself
// there, so the name is quoted only if it looks like one.
func checkKeyEnv(o Options) error {
	switch {
	case o.KeyEnv == "" || o.env(o.KeyEnv) != "":
		return nil
	case strings.Trim(o.KeyEnv, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789") == "":
		return fmt.Errorf("--api-key-env names %s, which is not set: export it with your key", o.KeyEnv)
	default:
		return errors.New("--api-key-env names no variable that is set: give it the variable's name, not the key")
	}
}

// redact removes e's credentials from text that a server may have echoed them in.
func (e endpoint) redact(text string) string {
	password, _ := e.base.User.Password()
	secrets := []string{e.key, password}
	for _, values := range e.base.Query() {
		secrets = append(secrets, values...)
	}
	for _, secret := range secrets {
		if len(secret) >= 4 { // anything shorter is a placeholder, and would match ordinary words
			text = strings.ReplaceAll(text, secret, "[redacted]")
		}
	}
	return text
}

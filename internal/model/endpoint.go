package model

import (
	"cmp"
	"errors"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// An endpoint is a server, and what may be sent to it.
type endpoint struct {
	base *url.URL
	// provider is the zero one for a server that Belay does not know.
	provider provider
	// api names the protocol that the user or the URL asks for, if either does.
	api string
	credentials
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
	if path, ok := strings.CutSuffix(u.Path, "/v1/messages"); ok {
		u.Path, e.api = path+"/v1", anthropicName
	}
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

// protocol returns the protocol in which to begin.
func (e endpoint) protocol() protocol { return protocolNamed(cmp.Or(e.api, e.provider.api, chatName)) }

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

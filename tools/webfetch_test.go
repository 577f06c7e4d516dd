package tools

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"
)

const publicAddr = "93.184.216.34"

// serve gives the rig a network in which every connection ends at handler, and
// lookups get the answers in turn. It returns the addresses that were dialled.
func (r *rig) serve(handler http.HandlerFunc, answers ...string) *[]string {
	server := httptest.NewServer(handler)
	r.t.Cleanup(server.Close)
	var dialled []string
	r.Web = Web{
		Lookup: func(context.Context, string, string) (addrs []netip.Addr, _ error) {
			for addr := range strings.FieldsSeq(answers[0]) {
				addrs = append(addrs, netip.MustParseAddr(addr))
			}
			answers = answers[min(1, len(answers)-1):]
			return addrs, nil
		},
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			dialled = append(dialled, address)
			return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
		},
	}
	return &dialled
}

func page(contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		_, _ = io.WriteString(w, body)
	}
}

func TestFetchGivesText(t *testing.T) {
	for _, c := range []struct {
		name    string
		handler http.HandlerFunc
		want    string
	}{
		{"HTML", page("text/html", `<script>run()</script><h1>Title</h1><a href="/b">link</a>`), "# Title\n\n[link](http://docs.example/b)"},
		{"Latin-1", page("text/html; charset=iso-8859-1", "caf\xe9"), "café"},
		{"Latin-1 by a tag", page("text/html", "<meta charset=latin1>caf\xe9"), "café"},
		{"UTF-8 that nothing declares", page("text/html", "<!--"+strings.Repeat(" ", 2000)+"-->café"), "café"},
		{"JSON", page("application/json", `{"a": "<b>"}`), `{"a": "<b>"}`},
		{"an empty page", page("text/html", ""), ""},
		{"an image", page("image/png", "\x89PNG\r\n\x1a\n\x00"), "failed: the page is image/png, not text"},
		{"too much", page("text/plain", strings.Repeat("x", maxPage+1)), "failed: the page is larger than 2 MB"},
		{"no page", http.NotFound, "failed: the server answered 404 Not Found"},
	} {
		r := newRig(t, nil)
		r.serve(c.handler, publicAddr)
		if got := r.call("webfetch", args{"url": "http://docs.example/a"}); got != c.want {
			t.Errorf("%s: got %.200q, want %q", c.name, got, c.want)
		}
	}
}

func TestALongPageIsReadInPartsAndIsExternal(t *testing.T) {
	r := newRig(t, nil)
	r.serve(page("text/plain", strings.Repeat("x", 3800)+"the rest"), publicAddr)
	r.expect("webfetch", args{"url": "http://docs.example"}, "x\n[The page goes on. Read on with offset=3800.]")
	action, _ := r.prepare("webfetch", args{"url": "http://docs.example", "offset": 3800})
	if got, err := action.Run(t.Context()); err != nil || !reflect.DeepEqual(got, Result{Text: "the rest", Source: action.Effects.URL}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestFetchDialsOnlyPublicAddresses(t *testing.T) {
	for _, c := range []struct {
		name, redirect string
		answers        []string
		want           string
		dials          int
	}{
		{"a redirect on the host", "http://www.docs.example/end", []string{publicAddr}, "arrived", 2},
		{"a private name", "", []string{"10.0.0.1"}, "10.0.0.1 is not a public address", 0},
		{"a name that is both", "", []string{publicAddr + " ::ffff:127.0.0.1"}, "not a public address", 0},
		{"a name with no address", "", []string{""}, "has no address", 0},
		{"rebinding", "/end", []string{publicAddr, "127.0.0.1"}, "127.0.0.1 is not a public address", 1},
		{"a redirect to a private address", "http://192.168.0.1/end", []string{publicAddr}, "not a public address", 1},
		{"a redirect to a file", "file:///end", []string{publicAddr}, "only http and https", 1},
		{"a redirect to another host", "http://other.example/end", []string{publicAddr}, `"http://other.example/end": the page has moved`, 1},
		{"endless redirects", "/again", []string{publicAddr}, "too many redirects", 10},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, nil)
			dialled := r.serve(func(w http.ResponseWriter, req *http.Request) {
				if req.URL.Path == "/end" {
					_, _ = io.WriteString(w, "arrived")
				} else {
					http.Redirect(w, req, c.redirect, http.StatusFound)
				}
			}, c.answers...)
			r.expect("webfetch", args{"url": "http://docs.example/"}, c.want)
			if !slices.Equal(*dialled, slices.Repeat([]string{publicAddr + ":80"}, c.dials)) {
				t.Errorf("dialled %v", *dialled)
			}
		})
	}
}

func TestAPanicWhileDiallingFailsTheFetch(t *testing.T) {
	r := newRig(t, nil)
	r.Web = Web{Lookup: func(context.Context, string, string) ([]netip.Addr, error) { panic("boom") }}
	r.expect("webfetch", args{"url": "http://docs.example/"}, "internal error: boom")
}

package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"runtime"
	"sync"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"belay/internal/config"
)

// A guarded server is its own authorization server. Each of its refresh tokens is good for one use.
type guarded struct {
	t      *testing.T
	spec   config.MCPServer
	tokens Tokens

	mu      sync.Mutex
	issued  int    // The tokens with this number are the valid ones.
	expired bool   // The access token is refused all the same.
	outage  bool   // No token is issued.
	needs   string // This scope is missing.
	client  string // It is the id and secret that last got a token.
}

func newGuarded(t *testing.T) *guarded {
	g := &guarded{t: t, tokens: Tokens{t.TempDir()}}
	mux := http.NewServeMux()
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		defer g.mu.Unlock()
		w.Header().Set("Content-Type", "application/json")
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(web.Close)
	g.spec = config.MCPServer{Name: "my docs", URL: web.URL + "/mcp", File: "config.toml"}
	fixed := func(path string, answer object) {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(answer) })
	}
	fixed("/.well-known/oauth-protected-resource/mcp", object{"resource": g.spec.URL, "authorization_servers": []string{web.URL}})
	fixed("/.well-known/oauth-authorization-server", object{
		"issuer": web.URL, "authorization_endpoint": web.URL + "/authorize", "token_endpoint": web.URL + "/token", "registration_endpoint": web.URL + "/register",
		"code_challenge_methods_supported": []string{"S256"}, "token_endpoint_auth_methods_supported": []string{"client_secret_post"},
	})
	fixed("/register", object{"client_id": "registered", "token_endpoint_auth_method": "none"})
	mux.HandleFunc("/token", g.issue)
	server := official()
	tools := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{Stateless: true})
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		switch {
		case g.expired || r.Header.Get("Authorization") != fmt.Sprint("Bearer access-", g.issued):
			w.WriteHeader(http.StatusUnauthorized)
		case g.needs != "":
			w.Header().Set("WWW-Authenticate", `Bearer error="insufficient_scope", scope="`+g.needs+`"`)
			w.WriteHeader(http.StatusForbidden)
		default:
			tools.ServeHTTP(w, r)
		}
	})
	return g
}

func (g *guarded) issue(w http.ResponseWriter, r *http.Request) {
	switch {
	case g.outage:
		w.WriteHeader(http.StatusBadGateway)
	case r.FormValue("resource") != g.spec.URL, r.FormValue("code") != "good" && r.FormValue("refresh_token") != fmt.Sprint("refresh-", g.issued):
		http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
	default:
		g.issued, g.expired, g.client = g.issued+1, false, r.FormValue("client_id")+":"+r.FormValue("client_secret")
		fmt.Fprintf(w, `{"access_token":"access-%d","refresh_token":"refresh-%[1]d","token_type":"bearer","expires_in":3600}`, g.issued)
	}
}

// change alters the server, or looks at it, between two requests.
func (g *guarded) change(f func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	f()
}

// login plays a browser that comes back with a query, after a stray visit by another page.
func (g *guarded) login(l Login, query string) error {
	var browser sync.WaitGroup
	defer browser.Wait()
	l.Visit = func(address string) {
		page, _ := url.Parse(address)
		browser.Go(func() {
			for _, query := range []string{"code=forged&state=other", query + "&state=" + page.Query().Get("state")} {
				if resp, err := signInClient().Get(page.Query().Get("redirect_uri") + "?" + query); err == nil {
					resp.Body.Close()
				}
			}
		})
	}
	return g.tokens.Login(g.t.Context(), g.spec, l)
}

func (g *guarded) start() fixture {
	p := Start([]config.MCPServer{g.spec}, Options{Tokens: g.tokens})
	g.t.Cleanup(p.Close)
	return fixture{Pool: p, t: g.t}
}

func (g *guarded) signedIn() fixture {
	g.t.Helper()
	if err := g.login(Login{}, "code=good"); err != nil {
		g.t.Fatal(err)
	}
	return g.start()
}

func TestASignInLastsUntilItIsDeleted(t *testing.T) {
	g := newGuarded(t)
	wantError(t, g.start().fault(t.Context()), "sign in with `belay mcp login 'my docs'`")
	r := g.signedIn()
	tool := r.tool()
	if info, err := os.Stat(g.tokens.file(g.spec.URL)); err != nil || info.Mode().Perm() != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the tokens are in %v, %v", info, err)
	}
	if other := g.tokens.Secrets(g.spec.URL + "/other"); len(other) > 0 {
		t.Errorf("another address has the tokens %v", other)
	}
	if found, err := g.tokens.Logout(t.Context(), g.spec.URL); !found || err != nil {
		t.Fatalf("Logout = %v, %v", found, err)
	}
	_, err := r.Call(t.Context(), tool, nil)
	wantError(t, err, "belay mcp login")
}

func TestASignInThatFailsStoresNothing(t *testing.T) {
	g := newGuarded(t)
	for query, want := range map[string]string{
		"error=access_denied":             "refused: access_denied",
		"code=bad":                        "invalid_grant",
		"code=good&iss=https://elsewhere": "does not match expected issuer",
	} {
		wantError(t, g.login(Login{}, query), want)
	}
	g.spec.Headers = map[string]string{"authorization": "Bearer mine"}
	wantError(t, g.login(Login{}, "code=good"), "remove it first")
	if stored := g.tokens.Secrets(g.spec.URL); len(stored) > 0 {
		t.Errorf("it stored %v", stored)
	}
}

func TestARefusedTokenIsRenewed(t *testing.T) {
	g := newGuarded(t)
	r := g.signedIn()
	tool := r.tool()
	g.change(func() { g.expired = true })
	r.do(tool, "renewed", "")

	g.change(func() { g.expired, g.outage = true, true })
	_, err := r.Call(t.Context(), tool, nil)
	wantError(t, err, "could not be renewed", "502")
	g.change(func() { g.outage = false })
	r.do(tool, "renewed after the outage", "")

	g.change(func() { g.needs = "read write" })
	_, err = r.Call(t.Context(), tool, nil)
	wantError(t, err, "--scope read,write")
	g.change(func() { g.issued++ })
	_, err = r.Call(t.Context(), tool, nil)
	wantError(t, err, "sign in with")
}

func TestAnExpiredTokenIsRenewedOnceForAll(t *testing.T) {
	g := newGuarded(t)
	if err := g.login(Login{ClientID: "mine", ClientSecret: "hidden"}, "code=good"); err != nil {
		t.Fatal(err)
	}
	old := g.tokens.load(g.spec.URL)
	old.Token.Expiry = time.Unix(1, 0)
	if err := g.tokens.store(g.spec.URL, old); err != nil {
		t.Fatal(err)
	}
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			if token, err := g.tokens.access(context.Background(), g.spec.URL, ""); token != "access-2" {
				t.Errorf("access = %q, %v", token, err)
			}
		})
	}
	wg.Wait()
	if g.client != "mine:hidden" {
		t.Errorf("the client was %s", g.client)
	}
}

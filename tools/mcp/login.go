package mcp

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
	"sync"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"belay/internal/config"
)

// A Login says how to sign in to a server.
type Login struct {
	// ClientID and ClientSecret are for a server that does not let Belay register itself.
	ClientID, ClientSecret string
	// Port is where the browser comes back to on this machine. Zero stands for any.
	Port int
	// Scopes are asked for besides those that the server names.
	Scopes []string
	// Visit sends the user to a page, and does not wait for them.
	Visit func(address string)
}

// Login has the user sign in to a server in their browser, and stores the tokens. Its error is safe to show.
func (t Tokens) Login(ctx context.Context, spec config.MCPServer, l Login) error {
	if hasOwnAuthorization(spec) {
		return config.Errorf("%s has an Authorization header in its settings, and Belay would send that: remove it first", spec.Name)
	}
	g, err := l.authorize(ctx, spec)
	if err != nil {
		return (&conn{spec: spec}).explain(err)
	}
	unlock, err := t.lock(ctx, spec.URL)
	if err != nil {
		return err
	}
	defer unlock()
	return t.store(spec.URL, g)
}

func (l Login) authorize(ctx context.Context, spec config.MCPServer) (g grant, _ error) {
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", l.Port))
	if err != nil {
		return g, err
	}
	defer listener.Close()
	settings := &auth.AuthorizationCodeHandlerConfig{
		RedirectURL: "http://" + listener.Addr().String() + "/callback", Client: signInClient(),
		RequestRefreshToken: true, AcceptUnadvertisedIss: true,
		ScopeFilter: func(named []string) []string { return slices.Concat(named, l.Scopes) },
		AuthorizationCodeFetcher: func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			page, err := url.Parse(args.URL)
			if err != nil || page.Scheme != "https" && page.Scheme != "http" {
				return nil, errors.New("its sign-in page is no web address")
			}
			g.Resource = page.Query().Get("resource")
			l.Visit(page.String())
			return awaitBrowser(ctx, listener, page.Query().Get("state"))
		},
		NewTokenSource: func(_ context.Context, c *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
			g.Token, g.ClientID, g.ClientSecret, g.TokenURL, g.AuthStyle = *token, c.ClientID, c.ClientSecret, c.Endpoint.TokenURL, c.Endpoint.AuthStyle
			return oauth2.StaticTokenSource(token), nil
		},
	}
	l.nameClient(settings)
	handler, err := auth.NewAuthorizationCodeHandler(settings)
	if err != nil {
		return g, err
	}
	req, challenge, err := provokeChallenge(ctx, spec)
	if err != nil {
		return g, err
	}
	defer challenge.Body.Close()
	err = handler.Authorize(ctx, req, challenge)
	if err != nil && g.Resource == "" && l.ClientID == "" && strings.Contains(err.Error(), "regist") { // The SDK has no typed error.
		err = fmt.Errorf("if it takes only clients that it knows, give --client-id: %w", err)
	}
	return g, err
}

// nameClient uses the user's client, or else has Belay register as one that keeps no secret.
func (l Login) nameClient(settings *auth.AuthorizationCodeHandlerConfig) {
	if l.ClientID == "" {
		settings.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: "Belay", RedirectURIs: []string{settings.RedirectURL}, TokenEndpointAuthMethod: "none",
			GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
		}}
		return
	}
	settings.PreregisteredClient = &oauthex.ClientCredentials{ClientID: l.ClientID}
	if l.ClientSecret != "" {
		settings.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: l.ClientSecret}
	}
}

// provokeChallenge sends a request with no token, whose refusal says where to sign in.
func provokeChallenge(ctx context.Context, spec config.MCPServer) (*http.Request, *http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, spec.URL, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}`))
	if err != nil {
		return nil, nil, err
	}
	for name, value := range spec.Headers {
		req.Header.Set(name, value)
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json, text/event-stream")
	client := signInClient()
	client.CheckRedirect = refuseRedirects
	resp, err := client.Do(req)
	if err != nil {
		return nil, nil, err
	}
	resp.StatusCode = http.StatusUnauthorized // A server that guards only some tools is still found at the well-known addresses.
	return req, resp, nil
}

// awaitBrowser waits until the browser comes back with the outcome of the sign-in that has a state.
func awaitBrowser(ctx context.Context, listener net.Listener, state string) (*auth.AuthorizationResult, error) {
	returned := make(chan url.Values, 1)
	server := &http.Server{ReadHeaderTimeout: signInLimit, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("state") != state {
			http.NotFound(w, r)
			return
		}
		const page = "You can close this page, and go back to Belay.\n"
		w.Header().Set("Content-Length", fmt.Sprint(len(page)))
		fmt.Fprint(w, page)
		_ = http.NewResponseController(w).Flush() // The sign-in holds whether or not the page arrives.
		select {
		case returned <- r.URL.Query():
		default:
		}
	})}
	var serving sync.WaitGroup
	defer serving.Wait()
	defer server.Close()
	serving.Go(func() { _ = server.Serve(listener) }) // It always ends with an error.

	select {
	case query := <-returned:
		if query.Get("code") == "" {
			return nil, fmt.Errorf("the sign-in was refused: %s", cmp.Or(query.Get("error_description"), query.Get("error"), "no reason was given"))
		}
		return &auth.AuthorizationResult{Code: query.Get("code"), State: state, Iss: query.Get("iss")}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

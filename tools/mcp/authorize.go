package mcp

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"belay/internal/config"
	"belay/internal/policy"
)

// sendSignedIn sends a request with the user's token, if they have signed in. If the server
// refuses that, it renews the token and tries once more.
func (e *httpTransport) sendSignedIn(req *http.Request) (*http.Response, error) {
	if hasOwnAuthorization(e.conn.spec) {
		return e.web.RoundTrip(req)
	}
	token, err := e.token(req, "")
	if err != nil {
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, err
	}
	resp, err := e.web.RoundTrip(withToken(req, token))
	if err != nil || resp.StatusCode != http.StatusUnauthorized || token == "" {
		return resp, err
	}

	renewed, err := e.token(req, token)
	if err == nil && (renewed == "" || renewed == token) {
		return resp, nil
	}
	resp.Body.Close()
	again := withToken(req, renewed)
	if err == nil && req.GetBody != nil {
		again.Body, err = req.GetBody()
	}
	if err != nil {
		return nil, err
	}
	return e.web.RoundTrip(again)
}

func (e *httpTransport) token(req *http.Request, refused string) (string, error) {
	token, err := e.conn.tokens.access(req.Context(), e.conn.spec.URL, refused)
	if err != nil {
		return "", fmt.Errorf("its sign-in could not be renewed: %w", err)
	}
	return token, nil
}

func withToken(req *http.Request, token string) *http.Request {
	req = req.Clone(req.Context())
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	return req
}

func hasOwnAuthorization(spec config.MCPServer) bool {
	for name := range spec.Headers {
		if strings.EqualFold(name, "Authorization") {
			return true
		}
	}
	return false
}

// signInError says what the user can do about a response that refuses their credentials. For any other it returns nil.
func signInError(spec config.MCPServer, resp *http.Response) error {
	login := []string{"belay", "mcp", "login", spec.Name}
	if spec.File == "" { // Only the editor knows it by that name.
		login[3] = spec.URL
	}
	switch {
	case resp.StatusCode == http.StatusUnauthorized && hasOwnAuthorization(spec):
		return errors.New("it answers 401 Unauthorized; give it a valid token in headers, or remove that header and run `" + policy.QuoteWords(login) + "`")
	case resp.StatusCode == http.StatusUnauthorized:
		return errors.New("it answers 401 Unauthorized; sign in with `" + policy.QuoteWords(login) + "`")
	case resp.StatusCode == http.StatusForbidden && !hasOwnAuthorization(spec):
		challenges, _ := oauthex.ParseWWWAuthenticate(resp.Header.Values("WWW-Authenticate")) // A bad one names no scope.
		for _, c := range challenges {
			if scopes := strings.Fields(c.Params["scope"]); c.Params["error"] == "insufficient_scope" && len(scopes) > 0 {
				return errors.New("it wants more rights; grant them with `" + policy.QuoteWords(append(login, "--scope", strings.Join(scopes, ","))) + "`")
			}
		}
	}
	return nil
}

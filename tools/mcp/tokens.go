package mcp

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"belay/internal/atomicfile"
)

// signInLimit bounds each request that gets or renews a token.
const signInLimit = 15 * time.Second

// Tokens are the user's sign-ins, in a folder that all of Belay's processes share. Each goes by
// its server's whole URL, so that no other server is sent it.
type Tokens struct{ Dir string }

// A grant is one sign-in, with all that it takes to renew it.
type grant struct {
	Token                  oauth2.Token
	ClientID, ClientSecret string
	TokenURL, Resource     string
	AuthStyle              oauth2.AuthStyle
}

func (t Tokens) file(address string) string {
	return filepath.Join(t.Dir, fmt.Sprintf("%.16x.json", sha256.Sum256([]byte(address))))
}

// load returns an empty grant if there is none that can be read, as the cure is to sign in either way.
func (t Tokens) load(address string) (g grant) {
	if t.Dir == "" || address == "" {
		return grant{}
	}
	content, err := os.ReadFile(t.file(address))
	if err != nil || json.Unmarshal(content, &g) != nil {
		return grant{}
	}
	return g
}

func (t Tokens) store(address string, g grant) error {
	content, _ := json.Marshal(g) // It is plain data.
	return atomicfile.WriteWithFolder(t.file(address), content)
}

// lock keeps others from changing a sign-in. A refresh token is often good for one use, and
// a second use can end the sign-in.
func (t Tokens) lock(ctx context.Context, address string) (unlock func(), err error) {
	if err := os.MkdirAll(t.Dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(t.file(address) + ".lock")
	_, err = lock.TryLockContext(ctx, 20*time.Millisecond)
	if err != nil {
		return nil, err
	}
	return func() { lock.Close() }, nil
}

// Secrets returns what must not be shown of the sign-in for an address.
func (t Tokens) Secrets(address string) []string {
	g := t.load(address)
	return slices.DeleteFunc([]string{g.Token.AccessToken, g.Token.RefreshToken, g.ClientSecret}, func(s string) bool { return s == "" })
}

// Logout deletes the sign-in for an address, and reports whether there was one.
func (t Tokens) Logout(ctx context.Context, address string) (found bool, _ error) {
	unlock, err := t.lock(ctx, address)
	if err != nil {
		return false, err
	}
	defer unlock()
	err = os.Remove(t.file(address))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// access returns the token to send to an address, or nothing if the user has to sign in. It
// renews one that has expired, or that the server has just refused.
func (t Tokens) access(ctx context.Context, address, refused string) (string, error) {
	needsRenewal := func(g grant) bool {
		return g.Token.RefreshToken != "" && (!g.Token.Valid() || g.Token.AccessToken == refused)
	}
	if g := t.load(address); !needsRenewal(g) {
		return g.Token.AccessToken, nil
	}
	unlock, err := t.lock(ctx, address)
	if err != nil {
		return "", err
	}
	defer unlock()
	g := t.load(address)
	if !needsRenewal(g) { // Someone else was quicker.
		return g.Token.AccessToken, nil
	}

	release, err := t.reserveSpace(address)
	if err != nil {
		return "", err
	}
	token, err := g.renew(context.WithoutCancel(ctx)) // To stop halfway could lose the only refresh token.
	release()
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		if status := refusal.Response.StatusCode; status < http.StatusInternalServerError && status != http.StatusTooManyRequests {
			return "", nil
		}
		err = errors.New("the authorization server answers " + refusal.Response.Status)
	}
	if err != nil {
		return "", err
	}
	g.Token = *token
	return token.AccessToken, t.store(address, g)
}

// reserveSpace holds room on the disk for a renewed sign-in. A renewal may spend the stored
// refresh token, so it must not begin unless the new one can be stored. The caller holds the lock.
func (t Tokens) reserveSpace(address string) (release func(), err error) {
	path, filler := t.file(address)+".reserve", make([]byte, 32<<10)
	rand.Read(filler) // A file system that compresses would keep no room for zeros.
	// A file that is left behind is replaced at the next renewal.
	return func() { _ = os.Remove(path) }, atomicfile.Write(path, filler)
}

// renew trades the refresh token for new tokens. The protocol wants the resource named in that
// request, and of oauth2's ways to make one only clientcredentials can add it.
func (g grant) renew(ctx context.Context) (*oauth2.Token, error) {
	client := signInClient()
	client.CheckRedirect = refuseRedirects
	renewal := clientcredentials.Config{
		ClientID: g.ClientID, ClientSecret: g.ClientSecret, TokenURL: g.TokenURL, AuthStyle: g.AuthStyle,
		EndpointParams: url.Values{"grant_type": {"refresh_token"}, "refresh_token": {g.Token.RefreshToken}, "resource": {g.Resource}},
	}
	return renewal.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
}

func signInClient() *http.Client {
	return &http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}, Timeout: signInLimit}
}

func refuseRedirects(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

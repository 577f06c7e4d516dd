package tools

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"
	"unicode/utf8"

	htmltomarkdown "github.com/JohannesKaufmann/html-to-markdown/v2"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"golang.org/x/net/html/charset"

	"belay/internal/debuglog"
	"belay/internal/policy"
)

const maxPage = 2 << 20

// Web is the way to the network.
type Web struct {
	Lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
	Dial   func(ctx context.Context, network, address string) (net.Conn, error)
}

// SystemWeb returns the system's own resolver and dialer.
func SystemWeb() Web {
	return Web{Lookup: net.DefaultResolver.LookupNetIP, Dial: (&net.Dialer{Timeout: 10 * time.Second}).DialContext}
}

// dialPublic dials the very addresses that it has checked, so a name cannot
// answer one way for the check and another for the connection.
func (w Web) dialPublic(ctx context.Context, network, address string) (conn net.Conn, err error) {
	defer debuglog.Recover(&err) // The HTTP transport calls this from its own goroutines.
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	addrs, err := w.Lookup(ctx, "ip", host)
	for _, addr := range addrs {
		err = cmp.Or(err, policy.CheckAddr(addr))
	}
	if err != nil {
		return nil, err
	}
	err = fmt.Errorf("%s has no address", host)
	for _, addr := range addrs {
		conn, err = w.Dial(ctx, network, net.JoinHostPort(addr.Unmap().String(), port))
		if err == nil {
			break
		}
	}
	return conn, err
}

// checkRedirect keeps a fetch on the host that was allowed.
func checkRedirect(next *http.Request, via []*http.Request) error {
	site := func(r *http.Request) string { return strings.TrimPrefix(strings.ToLower(r.URL.Hostname()), "www.") }
	switch err := policy.CheckURL(next.URL); {
	case err != nil:
		return err
	case len(via) >= 10:
		return errors.New("too many redirects")
	case site(next) != site(via[0]):
		return errors.New("the page has moved to this address on another host, which needs a fetch of its own")
	}
	return nil
}

func (w Web) fetch(ctx context.Context, address string) (string, error) {
	// No proxy: it would do the dialling, unchecked.
	client := http.Client{
		Transport:     &http.Transport{DialContext: w.dialPublic, DisableKeepAlives: true},
		CheckRedirect: checkRedirect,
		Timeout:       30 * time.Second,
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", err
	}
	req.Header.Set("User-Agent", "Belay")
	req.Header.Set("Accept", "text/markdown, text/html;q=0.9, */*;q=0.8")
	resp, err := client.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return "", fmt.Errorf("the server answered %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxPage+1))
	switch {
	case err != nil:
		return "", err
	case len(body) > maxPage:
		return "", errors.New("the page is larger than 2 MB")
	}
	return pageText(body, resp.Header.Get("Content-Type"), resp.Request.URL.String())
}

func pageText(body []byte, contentType, address string) (string, error) {
	kind, params, _ := mime.ParseMediaType(contentType)
	html := strings.Contains(kind, "html")
	if !strings.HasPrefix(kind, "text/") && !strings.HasPrefix(http.DetectContentType(body), "text/") {
		return "", fmt.Errorf("the page is %s, not text", cmp.Or(kind, "binary"))
	}
	if params["charset"] == "" && utf8.Valid(body) {
		contentType = "text/plain; charset=utf-8" // the decoder would guess from the first kilobyte alone
	}
	if len(body) == 0 {
		return "", nil
	}
	decoded, err := charset.NewReader(bytes.NewReader(body), contentType)
	if err != nil {
		return "", err
	}
	if html {
		body, err = htmltomarkdown.ConvertReader(decoded, converter.WithDomain(address))
	} else {
		body, err = io.ReadAll(decoded)
	}
	return string(body), err
}

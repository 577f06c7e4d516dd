package proxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpproxy"
	netproxy "golang.org/x/net/proxy"

	"belay/internal/policy"
)

// parentFor returns the user's own proxy for a target, or nil.
func (d *Dialer) parentFor(to policy.Target, how route) (*url.URL, error) {
	if how == direct {
		return nil, nil
	}
	name := "https_proxy"
	if how == plainHTTP || to.Port == 80 { // Node tunnels plain HTTP too.
		name = "http_proxy"
	}
	address := cmp.Or(d.getenv(name), d.getenv("all_proxy"))
	// The library only applies no_proxy here. It gets a made-up address, as it would take a bad one for no proxy at all.
	rules := httpproxy.Config{HTTPSProxy: "http://parent", NoProxy: d.getenv("no_proxy")}
	if applies, _ := rules.ProxyFunc()(&url.URL{Scheme: "https", Host: to.String()}); address == "" || applies == nil {
		return nil, nil
	}
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	parent, err := url.Parse(address)
	if err != nil || parent.Hostname() == "" || defaultPort(parent.Scheme) == "" { // The error would quote the password.
		return nil, errors.New("the user's own proxy is not given as an http://, https:// or socks5:// address")
	}
	return parent, nil
}

func defaultPort(scheme string) string {
	return map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}[scheme]
}

// getenv returns a variable in lower case or else in upper, as curl does.
func (d *Dialer) getenv(name string) string {
	values := map[string]string{}
	for _, pair := range d.Environ {
		if key, value, _ := strings.Cut(pair, "="); strings.EqualFold(key, name) {
			values[key] = value
		}
	}
	return cmp.Or(values[name], values[strings.ToUpper(name)])
}

// A parentConn is a connection to the user's own HTTP proxy, which awaits a request.
type parentConn struct {
	net.Conn
	login *url.Userinfo
}

func (c parentConn) authorize(req *http.Request) {
	if c.login != nil {
		password, _ := c.login.Password()
		req.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(c.login.Username()+":"+password)))
	}
}

// throughParent reaches a target by way of the user's own proxy. For plain HTTP that gives a
// [parentConn], as many proxies tunnel only to port 443.
func (d *Dialer) throughParent(ctx context.Context, parent *url.URL, to policy.Target, how route) (io.ReadWriteCloser, error) {
	conn, err := d.Dial(ctx, "tcp", net.JoinHostPort(parent.Hostname(), cmp.Or(parent.Port(), defaultPort(parent.Scheme))))
	if err != nil {
		return nil, fmt.Errorf("the user's own proxy: %w", err)
	}
	if parent.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: parent.Hostname()})
	}
	isSOCKS := strings.HasPrefix(parent.Scheme, "socks")
	if how == plainHTTP && !isSOCKS {
		return parentConn{conn, parent.User}, nil
	}

	defer context.AfterFunc(ctx, func() { conn.Close() })()
	var tunnel io.ReadWriteCloser = conn
	if isSOCKS {
		err = askSOCKS(conn, parent, to)
	} else {
		tunnel, err = parentConn{conn, parent.User}.askForTunnel(to)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return tunnel, nil
}

func (c parentConn) askForTunnel(to policy.Target) (io.ReadWriteCloser, error) {
	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: to.String()}, Host: to.String(), Header: http.Header{}}
	c.authorize(req)
	if err := req.Write(c); err != nil {
		return nil, fmt.Errorf("the user's own proxy: %w", err)
	}
	tunnel := newBuffered(c.Conn)
	resp, err := http.ReadResponse(tunnel.reader, req) //nolint:bodyclose // What follows is the tunnel.
	if err != nil {
		return nil, errors.New("the user's own proxy gave no valid response")
	}
	if resp.StatusCode/100 != 2 {
		return nil, parentRefused(resp)
	}
	tunnel.headerRead()
	return tunnel, nil
}

func parentRefused(resp *http.Response) error {
	return fmt.Errorf("the user's own proxy answered %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
}

// askSOCKS has the SOCKS proxy at the other end of conn connect to a target.
func askSOCKS(conn net.Conn, parent *url.URL, to policy.Target) error {
	dialer, err := netproxy.FromURL(parent, connected{conn})
	if err == nil {
		_, err = dialer.Dial("tcp", to.String())
	}
	if err != nil {
		return fmt.Errorf("the user's own proxy: %w", err)
	}
	return nil
}

// connected is a dialer whose connection is already made.
type connected struct{ conn net.Conn }

func (c connected) Dial(_, _ string) (net.Conn, error) { return c.conn, nil }

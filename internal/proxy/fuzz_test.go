package proxy

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"strings"
	"sync"
	"testing"

	"belay/internal/policy"
)

// A cannedConn has some text to be read, and keeps what is written to it. It leads nowhere.
type cannedConn struct {
	net.Conn
	in  io.Reader
	mu  sync.Mutex // guards out
	out strings.Builder
}

func (c *cannedConn) Read(p []byte) (int, error) { return c.in.Read(p) }
func (c *cannedConn) Close() error               { return nil }

func (c *cannedConn) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.out.Write(p)
}

// Whatever a client and a server send, only a target that was permitted is looked up and dialled,
// and the client never sees the login for the user's own proxy. No real connection is made.
func FuzzOnlyWhatIsPermittedIsDialled(f *testing.F) {
	const ok = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
	for parent := range uint8(3) {
		f.Add("GET http://a.test/x HTTP/1.1\r\nHost: b.test\r\n\r\nGET http://b.test/ HTTP/1.1\r\n\r\n", ok, parent)
		f.Add("POST http://A.test.:81 HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\n\r\n", "HTTP/1.1 100 Continue\r\n\r\n"+ok, parent)
		f.Add("CONNECT refused.test:443 HTTP/1.1\r\n\r\nhello", "HTTP/1.1 407 No\r\n\r\n", parent)
		f.Add("CONNECT [::ffff:10.0.0.1]:443 HTTP/1.1\r\n\r\nhello", ok, parent)
		f.Add("\x05\x01\x00\x05\x01\x00\x03\x06a.test\x01\xbbhello", "\x05\x00\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00hi", parent)
		f.Add("\x05\x02\x02\x00\x05\x01\x00\x01\x0a\x00\x00\x01\x00\x50", ok, parent)
	}
	f.Fuzz(func(t *testing.T, request, response string, parent uint8) {
		const parentAddress, login, encodedLogin = "parent.test:3128", "ada:sesame", "YWRhOnNlc2FtZQ=="
		public := netip.MustParseAddr("93.184.216.34")
		var permitted []policy.Target
		p := &Proxy{Dialer: &Dialer{}, Failed: func(context.Context, policy.Target, error) {}}
		if scheme := []string{"", "http", "socks5"}[parent%3]; scheme != "" {
			p.Dialer.Environ = []string{"all_proxy=" + scheme + "://" + login + "@" + parentAddress}
		}
		p.Permit = func(_ context.Context, to policy.Target, private netip.Addr) (bool, error) {
			if again, err := policy.ParseTarget(to.String()); again != to {
				t.Errorf("the user is asked about %q, which reads as %q: %v", to, again, err)
			}
			if private.IsValid() || strings.HasPrefix(to.Host, "r") {
				return false, errors.New("refused")
			}
			permitted = append(permitted, to)
			return false, nil
		}
		p.Dialer.Lookup = func(_ context.Context, _, host string) ([]netip.Addr, error) {
			if len(permitted) != 1 || permitted[0].Host != host {
				t.Errorf("%q was looked up, with leave for %v", host, permitted)
			}
			return []netip.Addr{public}, nil
		}
		p.Dialer.Dial = func(_ context.Context, _, address string) (net.Conn, error) {
			if len(permitted) != 1 {
				t.Fatalf("%s was dialled, with leave for %v", address, permitted)
			}
			want, err := netip.ParseAddr(permitted[0].Host)
			if err != nil {
				want = public
			}
			if policy.CheckDial(want, false) != nil || address != parentAddress && address != netip.AddrPortFrom(want, uint16(permitted[0].Port)).String() {
				t.Errorf("%s was dialled, with leave for %v", address, permitted)
			}
			return &cannedConn{in: strings.NewReader(response)}, nil
		}

		client := &cannedConn{in: strings.NewReader(request)}
		p.Serve(t.Context(), client)
		for _, secret := range []string{login, encodedLogin} {
			if strings.Contains(client.out.String(), secret) && !strings.Contains(request+response, secret) {
				t.Errorf("the client was sent %q", &client.out)
			}
		}
	})
}

package proxy

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"belay/internal/policy"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A rig is a proxy with a network of its own, in which each address leads to a server of the test's.
type rig struct {
	*Proxy
	t       *testing.T
	address string

	mu      sync.Mutex
	lookups []string
	dialled []string
}

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	fmt.Fprintf(w, "%s %s%s %s%s", r.Method, r.Host, r.URL.Path, body, r.Header.Get("Proxy-Authorization"))
}

func serve(t *testing.T, server *httptest.Server) string {
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// newRig refuses refused.example.com. The routes are by port, and add to those for 80 and 443.
func newRig(t *testing.T, routes map[string]string, environ ...string) *rig {
	r := &rig{t: t}
	web := map[string]string{"80": serve(t, httptest.NewServer(http.HandlerFunc(echo))), "443": serve(t, httptest.NewTLSServer(http.HandlerFunc(echo)))}
	note := func(list *[]string, item string) {
		r.mu.Lock()
		defer r.mu.Unlock()
		*list = append(*list, item)
	}
	r.Proxy = &Proxy{
		Dialer: &Dialer{
			Environ: environ,
			Lookup: func(_ context.Context, _, host string) ([]netip.Addr, error) {
				note(&r.lookups, host)
				addrs := []netip.Addr{netip.MustParseAddr("93.184.216.34")}
				if host == "rebound.example.com" {
					addrs = append(addrs, netip.MustParseAddr("192.168.1.1"))
				}
				return addrs, nil
			},
			Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
				note(&r.dialled, address)
				_, port, _ := net.SplitHostPort(address)
				if to := routes[port] + web[port]; to != "" {
					return new(net.Dialer).DialContext(ctx, network, to)
				}
				return nil, errors.New("connection refused")
			},
		},
		Permit: func(_ context.Context, to policy.Target, _ netip.Addr) (bool, error) {
			if to.Host == "refused.example.com" {
				return false, errors.New("the user said no")
			}
			return false, nil
		},
		Failed: func(context.Context, policy.Target, error) {},
	}

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	r.address = listener.Addr().String()
	var wg sync.WaitGroup
	t.Cleanup(wg.Wait)
	context.AfterFunc(t.Context(), func() { listener.Close() })
	wg.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			wg.Go(func() {
				defer conn.Close()
				defer context.AfterFunc(t.Context(), func() { conn.Close() })()
				r.Serve(t.Context(), conn)
			})
		}
	})
	return r
}

// post returns the body of the response, or the error.
func (r *rig) post(scheme, address string) string {
	trusting := httptest.NewTLSServer(nil) // All such servers have one certificate, which is for example.com.
	defer trusting.Close()
	transport := trusting.Client().Transport.(*http.Transport)
	transport.DialContext, transport.Proxy = nil, http.ProxyURL(&url.URL{Scheme: scheme, Host: r.address})
	resp, err := trusting.Client().Post(address, "text/plain", strings.NewReader("hello"))
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	return string(body)
}

// send returns all that the proxy answers to some bytes.
func (r *rig) send(request string) string {
	conn, err := net.Dial("tcp", r.address)
	if err != nil {
		r.t.Fatal(err)
	}
	defer conn.Close()
	_, _ = io.WriteString(conn, request)
	_ = conn.(*net.TCPConn).CloseWrite()
	answer, _ := io.ReadAll(conn)
	return string(answer)
}

func (r *rig) mustHaveUsed(lookups, dialled string) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if strings.Join(r.lookups, " ") != lookups || strings.Join(r.dialled, " ") != dialled {
		r.t.Errorf("it looked up %q and dialled %q, want %q and %q", r.lookups, r.dialled, lookups, dialled)
	}
}

func mustHold(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%q is missing from %q", part, text)
	}
}

func eachProtocol(t *testing.T, test func(t *testing.T, proxy, scheme string)) {
	for name, p := range map[string][2]string{"HTTP": {"http", "http"}, "CONNECT": {"http", "https"}, "SOCKS": {"socks5h", "https"}} {
		t.Run(name, func(t *testing.T) { test(t, p[0], p[1]) })
	}
}

func TestItDialsTheAddressThatItChecked(t *testing.T) {
	eachProtocol(t, func(t *testing.T, proxy, scheme string) {
		r := newRig(t, nil)
		mustHold(t, r.post(proxy, scheme+"://example.com/a"), "POST example.com/a hello")
		r.mustHaveUsed("example.com", "93.184.216.34:"+defaultPort(scheme))
	})
}

func TestARefusedNameIsNotEvenLookedUp(t *testing.T) {
	eachProtocol(t, func(t *testing.T, proxy, scheme string) {
		r := newRig(t, nil)
		want := map[string]string{"httphttp": "the user said no", "httphttps": "Forbidden", "socks5hhttps": "not allowed"}[proxy+scheme]
		mustHold(t, r.post(proxy, scheme+"://refused.example.com/"), want)
		r.mustHaveUsed("", "")
	})
}

func TestANameWithAPrivateAddressIsRefused(t *testing.T) {
	eachProtocol(t, func(t *testing.T, proxy, scheme string) {
		for _, environ := range []string{"", "ALL_PROXY=parent:3128"} {
			r := newRig(t, nil, environ)
			failure := make(chan error, 1)
			r.Failed = func(_ context.Context, _ policy.Target, err error) { failure <- err }
			r.post(proxy, scheme+"://rebound.example.com/")
			if err := <-failure; !errors.As(err, new(policy.PrivateError)) || !isRefusal(err) {
				t.Errorf("it failed with %v", err)
			}
			r.mustHaveUsed("rebound.example.com", "")
		}
	})
}

func TestARequestGoesOnlyToTheHostThatWasJudged(t *testing.T) {
	r := newRig(t, nil)
	answer := r.send("GET http://example.com/a HTTP/1.1\r\nHost: refused.example.com\r\nProxy-Authorization: mine\r\n\r\n" +
		"GET http://refused.example.com/b HTTP/1.1\r\nHost: refused.example.com\r\n\r\n")
	if !strings.HasSuffix(answer, "GET example.com/a ") {
		t.Errorf("the answer is %q", answer)
	}
	r.mustHaveUsed("example.com", "93.184.216.34:80")
}

func TestBadRequestsAreToldWhy(t *testing.T) {
	r := newRig(t, nil)
	for request, want := range map[string]string{
		"SSH-2.0-OpenSSH\r\n":                         "is neither",
		"GET / HTTP/1.1\r\nHost: example.com\r\n\r\n": "whole http:// address",
		"TRACE http://example.com/ HTTP/1.1\r\n\r\n":  "TRACE",
		"CONNECT 127.1:80 HTTP/1.1\r\n\r\n":           "neither a host's name nor an IP address",
		"CONNECT example.com:81 HTTP/1.1\r\n\r\n":     "example.com:81 could not be reached: connection refused",
		"\x05\x01\x02": "\x05\xff", // It wants to log in.
		"\x05\x01\x00" + "\x05\x03\x00\x01\x01\x01\x01\x01\x00\x35": "\x05\x07", // It wants UDP.
		"\x05\x01\x00" + "\x05\x01\x00\x03\x09cut":                  "\x05\x07",
	} {
		mustHold(t, r.send(request), want)
	}
	r.mustHaveUsed("example.com", "93.184.216.34:81")
}

func TestAResponseIsPassedOnAsItComes(t *testing.T) {
	received := make(chan struct{})
	r := newRig(t, map[string]string{"8080": serve(t, httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, "first")
		w.(http.Flusher).Flush()
		<-received
		panic(http.ErrAbortHandler)
	})))})
	client := http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(&url.URL{Host: r.address})}}
	resp, err := client.Get("http://example.com:8080/")
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	body := bufio.NewReader(resp.Body)
	first, _ := body.ReadString('\n')
	close(received)
	if _, err := io.ReadAll(body); first != "first\n" || err == nil {
		t.Errorf("got %q and then %v, want the first line and then an error", first, err)
	}
}

func TestItGoesThroughTheUsersOwnProxy(t *testing.T) {
	eachProtocol(t, func(t *testing.T, proxy, scheme string) {
		for _, kind := range []string{"http", "socks5"} {
			parent := newRig(t, nil)
			r := newRig(t, map[string]string{"3128": parent.address}, strings.ToUpper(scheme)+"_PROXY="+kind+"://parent:3128", "no_proxy=.direct.example.com")
			mustHold(t, r.post(proxy, scheme+"://example.com/a"), "POST example.com/a hello")
			r.post(proxy, scheme+"://a.direct.example.com/")
			origin := "93.184.216.34:" + defaultPort(scheme)
			r.mustHaveUsed("example.com a.direct.example.com", "parent:3128 "+origin)
			parent.mustHaveUsed("example.com", origin)
		}
	})
}

func TestTheLoginOfTheUsersProxyNeverReachesACommand(t *testing.T) {
	const encoded = "YWRhOmNhbmFyeQ==" // ada:canary
	parent := serve(t, httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mustHold(t, r.Header.Get("Proxy-Authorization"), encoded)
		w.WriteHeader(http.StatusProxyAuthRequired)
		echo(w, r)
	})))
	for address, want := range map[string]string{"http://ada:canary@parent:3128": "answered 407", "ftp://ada:canary@parent": "is not given as"} {
		r := newRig(t, map[string]string{"3128": parent}, "all_proxy="+address)
		answers := r.send("GET http://example.com/ HTTP/1.1\r\n\r\n") + r.send("CONNECT example.com:443 HTTP/1.1\r\n\r\n")
		if strings.Count(answers, want) != 2 || strings.Contains(answers, encoded) || strings.Contains(answers, "canary") {
			t.Errorf("the answers are %q", answers)
		}
	}
}

func TestPublishTakesNoPortThatAServiceHasOrMayWant(t *testing.T) {
	open := func(port int, texts ...string) *PublishedPort {
		published, err := Publish(port, texts)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(published.Close)
		return published
	}
	first := open(0)
	if open(first.Port).Port == first.Port {
		t.Error("one port was published twice")
	}
	for _, listener := range first.listeners {
		if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
			t.Errorf("a port is published at %v", listener.Addr())
		}
	}
	settings := []string{"DATABASE_URL=postgres://localhost:5433/a"}
	for port, want := range map[int]bool{80: true, 5432: true, 11434: true, 5433: true, 543: true, 5173: false, 54330: false} {
		if isReserved(port, settings) != want {
			t.Errorf("port %d: reserved is not %v", port, want)
		}
	}
}

package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"belay/internal/debuglog"
	"belay/internal/splice"
)

// servicePorts are where the user's programs look for a service that they trust with data or
// code. A command's server must not be found there, even while that service is down.
const servicePorts = `1080 3128 8118 9050 ` + // proxies
	`1234 11434 ` + // model servers
	`2375 2376 6443 8200 9222 9229 5005 5037 5678 6000 6001 6010 5900 3389 ` + // engines, vaults, debuggers and displays
	`1433 1521 3306 5432 5672 6379 9092 9200 11211 27017` // databases and queues

// A PublishedPort is a port on the loopback of the user's machine, which leads to a server in the sandbox.
type PublishedPort struct {
	Port      int
	listeners []net.Listener
}

// Publish listens on the given port, or on any other if that is in use or reserved.
// A port of localhost that one of the user's settings names is reserved too.
func Publish(port int, settings []string) (*PublishedPort, error) {
	if !isReserved(port, settings) {
		published, err := listenOn(port)
		if err == nil {
			return published, nil
		}
	}
	var err error
	for range 5 { // The port that IPv4 picks may be in use on IPv6.
		var published *PublishedPort
		published, err = listenOn(0)
		if err == nil {
			return published, nil
		}
	}
	return nil, fmt.Errorf("listen on localhost: %w", err)
}

func isReserved(port int, settings []string) bool {
	digits := strconv.Itoa(port)
	named := regexp.MustCompile(`(?i)(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]):` + digits + `\b`)
	return port < 1024 || slices.Contains(strings.Fields(servicePorts), digits) || slices.ContainsFunc(settings, named.MatchString)
}

// listenOn takes a port in both meanings of localhost. With only one, it would draw
// some of the clients of a server that has the other.
func listenOn(port int) (*PublishedPort, error) {
	published := &PublishedPort{Port: port}
	for _, addr := range loopbacks() {
		listener, err := net.Listen("tcp", netip.AddrPortFrom(addr, uint16(published.Port)).String())
		if err != nil && addr.Is6() && !errors.Is(err, syscall.EADDRINUSE) {
			break // The machine has no IPv6.
		}
		if err != nil {
			published.Close()
			return nil, err
		}
		published.Port, published.listeners = listener.Addr().(*net.TCPAddr).Port, append(published.listeners, listener)
	}
	return published, nil
}

// Serve joins each connection to one that dial makes. When ctx ends, it closes them and the port.
func (p *PublishedPort) Serve(ctx context.Context, dial func() io.ReadWriteCloser) {
	var wg sync.WaitGroup
	for _, listener := range p.listeners {
		wg.Go(func() {
			defer debuglog.Recover(nil)
			defer listener.Close() // After a panic, clients are refused and not left waiting.
			for {
				conn, err := listener.Accept()
				if errors.Is(err, net.ErrClosed) {
					return
				}
				if err != nil { // Belay may have run out of file descriptors for a while.
					time.Sleep(100 * time.Millisecond)
					continue
				}
				wg.Go(func() {
					defer debuglog.Recover(nil)
					defer conn.Close()
					splice.Join(ctx, conn, dial())
				})
			}
		})
	}
	<-ctx.Done()
	p.Close()
	wg.Wait()
}

// Close gives up the port. It is safe to repeat.
func (p *PublishedPort) Close() {
	for _, listener := range p.listeners {
		listener.Close()
	}
}

package proxy

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"time"

	"belay/internal/policy"
)

// A Dialer makes the proxy's own connections.
type Dialer struct {
	Lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
	Dial   func(ctx context.Context, network, address string) (net.Conn, error)
	// Environ is the user's environment, which may name a proxy of their own.
	Environ []string
}

// A route says how a connection would use the user's own proxy, if they have one.
type route int

const (
	direct    route = iota // not at all
	tunnel                 // as for HTTPS
	plainHTTP              // by handing it the request
)

const (
	connectTimeout = 30 * time.Second
	// parentLookupTimeout bounds a lookup that is only a check. Behind a proxy, one often gets no answer.
	parentLookupTimeout = 2 * time.Second
)

// connect dials the very addresses that it has checked, so that a name cannot answer one
// way for the check and another for the connection.
func (d *Dialer) connect(ctx context.Context, to policy.Target, mayBePrivate bool, how route) (io.ReadWriteCloser, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	parent, err := d.parentFor(to, how)
	if err != nil {
		return nil, err
	}
	if parent != nil {
		lookup, cancel := context.WithTimeout(ctx, parentLookupTimeout)
		defer cancel()
		if _, err := d.resolve(lookup, to.Host, mayBePrivate); isRefusal(err) {
			return nil, err
		}
		return d.throughParent(ctx, parent, to, how)
	}

	addrs, err := d.resolve(ctx, to.Host, mayBePrivate)
	for _, addr := range addrs {
		conn, dialErr := d.Dial(ctx, "tcp", netip.AddrPortFrom(addr.Unmap(), uint16(to.Port)).String())
		if dialErr == nil {
			return conn, nil
		}
		err = cmp.Or(err, dialErr)
	}
	return nil, err
}

// resolve returns a host's addresses, if it has some and all of them may be dialled.
func (d *Dialer) resolve(ctx context.Context, host string, mayBePrivate bool) (addrs []netip.Addr, err error) {
	literal, parseErr := netip.ParseAddr(host)
	switch {
	case parseErr == nil:
		addrs = []netip.Addr{literal}
	case host == policy.Localhost:
		addrs = loopbacks()
	default:
		addrs, err = d.Lookup(ctx, "ip", host)
		if err != nil {
			return nil, err
		}
	}
	for _, addr := range addrs {
		if err := policy.CheckDial(addr, mayBePrivate); err != nil {
			return nil, Refusal{err}
		}
	}
	if len(addrs) == 0 {
		return nil, fmt.Errorf("%s has no address", host)
	}
	return addrs, nil
}

func loopbacks() []netip.Addr {
	return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
}

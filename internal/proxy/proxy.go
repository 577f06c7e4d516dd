// Package proxy is how sandboxed commands reach the network: an HTTP, CONNECT and SOCKS5
// proxy that asks its owner about each host, and dials only the addresses that it has checked.
// It also opens their servers to the user's browser.
//
// It may not know who decides, or how connections leave the sandbox.
package proxy

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math"
	"net/netip"

	"belay/internal/policy"
	"belay/internal/splice"
)

// A Proxy serves the connections of one command.
type Proxy struct {
	Dialer *Dialer
	// Permit returns nil if the command may connect to a target. It may take as long as the user does.
	// If the target then turns out to have a private address, it is called again with that.
	Permit func(ctx context.Context, to policy.Target, private netip.Addr) (mayBePrivate bool, err error)
	// Failed is told why a target that was permitted was not reached. That may be a [Refusal].
	Failed func(context.Context, policy.Target, error)
}

// A Refusal says that a connection was not allowed, and not that it failed.
type Refusal struct{ Err error }

func (r Refusal) Error() string { return r.Err.Error() }
func (r Refusal) Unwrap() error { return r.Err }

// Serve answers one connection to the proxy, in whichever protocol it speaks. The caller
// must close conn when ctx ends, and afterwards.
func (p *Proxy) Serve(ctx context.Context, conn io.ReadWriteCloser) {
	client := newBuffered(conn)
	first, err := client.reader.Peek(1)
	switch {
	case err != nil:
	case first[0] == socksVersion:
		p.serveSOCKS(ctx, client)
	default:
		p.serveHTTP(ctx, client)
	}
}

// Forward joins conn to a target, for a client that knows of no proxy. On the user's machine
// it would not use theirs either.
func (p *Proxy) Forward(ctx context.Context, to policy.Target, conn io.ReadWriteCloser) {
	server, err := p.open(ctx, to, direct)
	if err == nil {
		splice.Join(ctx, conn, server)
	}
}

// open makes a connection, if it is permitted.
func (p *Proxy) open(ctx context.Context, to policy.Target, how route) (io.ReadWriteCloser, error) {
	mayBePrivate, err := p.Permit(ctx, to, netip.Addr{})
	if err != nil {
		return nil, Refusal{err}
	}
	conn, err := p.Dialer.connect(ctx, to, mayBePrivate, how)
	if private, ok := errors.AsType[policy.PrivateError](err); ok {
		allowed, refusal := p.Permit(ctx, to, private.Addr)
		if refusal != nil {
			return nil, Refusal{refusal}
		}
		if allowed {
			conn, err = p.Dialer.connect(ctx, to, true, how)
		}
	}
	if err != nil && ctx.Err() == nil {
		p.Failed(ctx, to, err)
	}
	return conn, err
}

func isRefusal(err error) bool { return errors.As(err, new(Refusal)) }

// A bufferedConn is a connection whose start is parsed, and whose rest is passed on.
type bufferedConn struct {
	io.WriteCloser
	reader *bufio.Reader
	limit  *io.LimitedReader // keeps a header from filling the memory
}

const maxHeader = 1 << 20

func newBuffered(conn io.ReadWriteCloser) *bufferedConn {
	limit := &io.LimitedReader{R: conn, N: maxHeader}
	return &bufferedConn{WriteCloser: conn, reader: bufio.NewReader(limit), limit: limit}
}

// headerRead lifts the limit on reading.
func (b *bufferedConn) headerRead() { b.limit.N = math.MaxInt64 }

func (b *bufferedConn) Read(p []byte) (int, error) { return b.reader.Read(p) }

func (b *bufferedConn) CloseWrite() error {
	if half, ok := b.WriteCloser.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return b.Close()
}

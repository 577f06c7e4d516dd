package proxy

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"slices"
	"strconv"

	"belay/internal/policy"
	"belay/internal/splice"
)

// The numbers of SOCKS5 (RFC 1928), of which the proxy serves only CONNECT.
const (
	socksVersion = 5
	socksNoLogin = 0
	socksNoWay   = 0xff
	socksConnect = 1

	socksIPv4 = 1
	socksName = 3
	socksIPv6 = 4

	socksSucceeded   = 0
	socksNotAllowed  = 2
	socksUnreachable = 4
	socksUnsupported = 7
)

func (p *Proxy) serveSOCKS(ctx context.Context, client *bufferedConn) {
	in := &socksReader{r: client}
	in.next(1) // the version
	methods := in.counted()
	if !slices.Contains(methods, socksNoLogin) || in.err != nil {
		_, _ = client.Write([]byte{socksVersion, socksNoWay})
		return
	}
	_, _ = client.Write([]byte{socksVersion, socksNoLogin}) // If the client has gone, the next read fails.
	reply := func(code byte) { _, _ = client.Write([]byte{socksVersion, code, 0, socksIPv4, 0, 0, 0, 0, 0, 0}) }

	head := in.next(4)
	address := in.address(head[3])
	if in.err != nil || head[0] != socksVersion || head[1] != socksConnect {
		reply(socksUnsupported)
		return
	}
	client.headerRead()
	to, err := policy.ParseTarget(address)
	if err != nil {
		reply(socksNotAllowed)
		return
	}
	server, err := p.open(ctx, to, tunnel)
	switch {
	case isRefusal(err):
		reply(socksNotAllowed)
	case err != nil:
		reply(socksUnreachable)
	default:
		reply(socksSucceeded)
		splice.Join(ctx, client, server)
	}
}

// A socksReader reads the fields of a request. After an error they are all zeros.
type socksReader struct {
	r   io.Reader
	err error
}

func (s *socksReader) next(n int) []byte {
	field := make([]byte, n)
	if s.err == nil {
		_, s.err = io.ReadFull(s.r, field)
	}
	return field
}

// counted reads a field that starts with its length.
func (s *socksReader) counted() []byte { return s.next(int(s.next(1)[0])) }

// address reads a host of some kind, and a port.
func (s *socksReader) address(kind byte) string {
	var host string
	switch kind {
	case socksIPv4:
		host = netip.AddrFrom4([4]byte(s.next(4))).String()
	case socksIPv6:
		host = netip.AddrFrom16([16]byte(s.next(16))).String()
	case socksName:
		host = string(s.counted())
	default:
		return ""
	}
	return net.JoinHostPort(host, strconv.Itoa(int(binary.BigEndian.Uint16(s.next(2)))))
}

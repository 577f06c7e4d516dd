package runner

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"time"

	"belay/internal/splice"
)

const (
	// proxyPort lies above the ports that Linux hands out, and those that servers choose. It
	// is the same in each sandbox, as build caches take note of the environment.
	proxyPort = 61080
	// maxConnections bounds what a sandbox can make Belay hold. Further ones wait.
	maxConnections = 512
	// serverPollInterval is how often a command is checked for new servers.
	serverPollInterval = 250 * time.Millisecond
)

// loopback is the runner's side of the commands' links. It listens on the sandbox's
// loopback, and gives each connection to the client in the name of the command that made it.
type loopback struct {
	server *server
	slots  chan struct{} // holds a value for each connection

	mu        sync.Mutex
	listeners map[int][]net.Listener // by port, or toProxy
	commands  []*linkedCommand       // those that run, the oldest first
}

// A linkedCommand is a running command that has a link.
type linkedCommand struct {
	id    int
	ports []int           // toProxy among them
	ctx   context.Context // ends with the command
	end   context.CancelFunc
}

// join opens the ports of a command that is about to start, and returns the variables that
// name the proxy. The caller must call leave.
func (l *loopback) join(req request) (env []string, leave func()) {
	if !req.Linked {
		return nil, func() {}
	}
	c := &linkedCommand{id: req.ID, ports: append([]int{toProxy}, req.Ports...)}
	c.ctx, c.end = context.WithCancel(l.server.ctx)

	l.mu.Lock()
	defer l.mu.Unlock()
	l.commands = append(l.commands, c)
	for _, port := range c.ports {
		if l.listeners[port] == nil {
			l.listeners[port] = listen(port)
			for _, listener := range l.listeners[port] {
				l.server.wg.Go(func() { l.accept(listener, port) })
			}
		}
	}
	if proxy := l.listeners[toProxy]; proxy != nil {
		env = proxyEnv(netip.MustParseAddrPort(proxy[0].Addr().String()), os.Getenv("JAVA_TOOL_OPTIONS"))
	}
	if req.FindServers {
		l.server.wg.Go(func() { l.reportServers(c) })
	}
	return env, func() { l.leave(c) }
}

// leave ends a command's connections, and frees the ports that no other command has. The
// proxy's stays open, so that the next command starts sooner.
func (l *loopback) leave(c *linkedCommand) {
	l.mu.Lock()
	defer l.mu.Unlock()
	c.end()
	l.commands = slices.DeleteFunc(l.commands, func(other *linkedCommand) bool { return other == c })
	for _, port := range c.ports {
		if port != toProxy && len(l.users(port)) == 0 {
			l.closePort(port)
		}
	}
}

func (l *loopback) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for port := range l.listeners {
		l.closePort(port)
	}
}

func (l *loopback) closePort(port int) {
	for _, listener := range l.listeners[port] {
		listener.Close()
	}
	delete(l.listeners, port)
}

// users returns the commands for which a port leads out. The caller holds l.mu.
func (l *loopback) users(port int) []*linkedCommand {
	return slices.DeleteFunc(slices.Clone(l.commands), func(c *linkedCommand) bool { return !slices.Contains(c.ports, port) })
}

// bothLoopbacks returns a port in each meaning of localhost.
func bothLoopbacks(port int) []string {
	return []string{fmt.Sprint("127.0.0.1:", port), fmt.Sprint("[::1]:", port)}
}

// listen returns the listeners that can be had for a port.
func listen(port int) (listeners []net.Listener) {
	addresses := bothLoopbacks(port)
	if port == toProxy {
		addresses = []string{fmt.Sprint("127.0.0.1:", proxyPort), "127.0.0.1:0"}
	}
	for _, address := range addresses {
		listener, err := net.Listen("tcp", address)
		if err == nil {
			listeners = append(listeners, listener)
			if port == toProxy {
				break
			}
		}
	}
	return listeners
}

func (l *loopback) accept(listener net.Listener, port int) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // The runner is out of files, for now.
			time.Sleep(serverPollInterval)
			continue
		}
		l.slots <- struct{}{}
		l.server.wg.Go(func() {
			defer func() { <-l.slots }()
			defer conn.Close()
			if c := l.caller(conn, port); c != nil {
				splice.Join(c.ctx, conn, l.server.openStream(c.id, port))
			}
		})
	}
}

// caller returns the command that made a connection, or nil if that has ended, has no link
// or cannot be told. Commands differ in what they may reach, so none may get a connection by a guess.
func (l *loopback) caller(conn net.Conn, port int) *linkedCommand {
	l.mu.Lock()
	users := l.users(port)
	l.mu.Unlock()
	if len(users) == 0 {
		return nil
	}
	latest := users[len(users)-1]
	l.server.starting.Lock() // A command can connect before it is listed as running.
	alone := l.server.runsOnly(latest.id)
	l.server.starting.Unlock()
	if alone || !knowsSockets {
		return latest
	}
	socket := clientSocket(netip.MustParseAddrPort(conn.RemoteAddr().String()).Port(), netip.MustParseAddrPort(conn.LocalAddr().String()).Port())
	for id, j := range l.server.running.Range {
		if j.(*job).sockets()[socket] {
			if i := slices.IndexFunc(users, func(c *linkedCommand) bool { return c.id == id }); i >= 0 {
				return users[i]
			}
			return nil
		}
	}
	return nil // It has closed the socket already, or hides its files.
}

// reportServers tells the client of each port on which a command comes to listen.
func (l *loopback) reportServers(c *linkedCommand) {
	seen, reported := map[string]bool{}, map[int]bool{}
	for tick := time.Tick(serverPollInterval); ; {
		select {
		case <-c.ctx.Done():
			return
		case <-tick:
		}
		j, ok := l.server.running.Load(c.id)
		if !ok {
			continue
		}
		own := sync.OnceValue(j.(*job).sockets) // It is costly, and needed only when a socket is new.
		now := map[string]bool{}
		for _, s := range listeningSockets() {
			if now[s.name] = true; !seen[s.name] && !reported[s.port] && own()[s.name] {
				reported[s.port] = true
				l.server.send(reply{ID: c.id, Listening: s.port})
			}
		}
		seen = now
	}
}

// A socket is one of the sandbox's TCP sockets.
type socket struct {
	name             string // as a link in /proc/PID/fd has it
	port, remotePort int
	listening        bool
}

func listeningSockets() []socket {
	return slices.DeleteFunc(tcpSockets(), func(s socket) bool { return !s.listening })
}

// clientSocket names the socket that is connected from one port to another, or returns "".
func clientSocket(from, to uint16) string {
	for _, s := range tcpSockets() {
		if s.port == int(from) && s.remotePort == int(to) {
			return s.name
		}
	}
	return ""
}

// connect joins a stream that the client has opened to a server in the sandbox.
func (l *loopback) connect(s *stream, port int) {
	defer s.Close()
	for _, address := range bothLoopbacks(port) {
		conn, err := new(net.Dialer).DialContext(l.server.ctx, "tcp", address)
		if err == nil {
			splice.Join(l.server.ctx, conn, s)
			return
		}
	}
}

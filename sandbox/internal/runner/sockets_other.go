//go:build !linux

package runner

// Only Linux says which process has which socket.
const knowsSockets = false

func tcpSockets() []socket { return nil }

func (*job) sockets() map[string]bool { return nil }

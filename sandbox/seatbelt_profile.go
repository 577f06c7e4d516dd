package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belay/internal/filetree"
)

// A layout says where on the host the paths of a policy are.
type layout struct {
	policy
	guestHome string // home, as the policy has it
	home      string // the box's own folder of links, which stands in for that
}

func newLayout(p policy) layout {
	return layout{policy: p, guestHome: valueIn(strings.Join(p.Env, "\n"), "HOME"), home: filepath.Join(p.TempDir, "home")}
}

// mountFor returns the innermost mount that shows a path, of those before the nth.
func (l layout) mountFor(path string, n int) (m mount, found bool) {
	for _, m := range slices.Backward(l.Mounts[:n]) {
		if m.Op != opLink && filetree.Within(path, m.Target) {
			return m, true
		}
	}
	return mount{}, false
}

func (l layout) onHost(path string) string {
	m, found := l.mountFor(path, len(l.Mounts))
	if m.Target == l.guestHome {
		m.Source = l.home
	}
	if !found {
		return path
	}
	return m.Source + path[len(m.Target):]
}

func (l layout) inPolicy(path string) string {
	for _, m := range l.Mounts {
		if m.Op != opLink && m.Source != m.Target && filetree.Within(path, m.Source) {
			return m.Target + path[len(m.Source):]
		}
	}
	return path
}

// env returns the policy's variables, with each path in them as the host has it.
func (l layout) env() []string {
	tmp := l.onHost("/tmp")
	env := []string{"TMPDIR=" + tmp, "xcrun_db=" + tmp + "/xcrun_db"} // Apple's git and compilers keep a cache there.
	for _, pair := range l.Env {
		name, value, _ := strings.Cut(pair, "=")
		parts := strings.Split(value, ":")
		for i, part := range parts {
			path, rest, _ := strings.Cut(part, ",") // GOPROXY is a list of URLs.
			if slashes := len(path) - len(strings.TrimLeft(path, "/")); slashes == 1 || slashes == 3 {
				parts[i] = strings.TrimSuffix(path[:slashes-1]+l.onHost(path[slashes-1:])+","+rest, ",")
			}
		}
		env = append(env, name+"="+strings.Join(parts, ":"))
	}
	// Java reads neither HOME nor TMPDIR. This comes last, to replace the variable that it extends.
	java := fmt.Sprintf(`%s -Duser.home="%s" -Djava.io.tmpdir="%s"`, valueIn(strings.Join(l.Env, "\n"), "JAVA_TOOL_OPTIONS"), l.home, tmp)
	return append(env, "JAVA_TOOL_OPTIONS="+strings.TrimSpace(java))
}

// makeHome links in the box's home to all that the policy puts there.
func (l layout) makeHome() error {
	err := os.MkdirAll(l.home, 0o700)
	for i, m := range l.Mounts {
		if parent, _ := l.mountFor(m.Target, i); parent.Target != l.guestHome || l.guestHome == "" {
			continue
		}
		link := l.home + m.Target[len(l.guestHome):]
		dir := filepath.Dir(link)
		mkdirErr := os.MkdirAll(dir, 0o700)
		if mkdirErr == nil && resolve(dir) == dir {
			err = errors.Join(err, os.Symlink(m.Source, link))
		}
	}
	return err
}

// profileBase lets programs start and run. Any service that is not named here, such as the
// keychain, the clipboard or the one that opens apps, is out of reach. The default does not cover
// process-info, by which a command could read Belay's environment. The service that checks certificates
// fetches addresses that they name, so only a command with the whole network has it.
const profileBase = `(version 1)
(deny default)
(allow process-fork process-exec ipc-posix-sem ipc-posix-shm pseudo-tty)
(deny process-info*)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
	(sysctl-name-prefix "kern.max") (sysctl-name-prefix "net.routetable.")
	(sysctl-name "kern.argmax" "kern.boottime" "kern.hostname" "kern.ipc.somaxconn" "kern.usrstack64" "kern.version" "vm.loadavg"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.system.opendirectoryd.membership"
	"com.apple.bsd.dirhelper"))
(allow file-read-metadata)
(allow file-read* (literal "/" "/dev/random" "/dev/urandom"))
(allow file-read* file-write-data file-ioctl (literal "/dev/null" "/dev/zero" "/dev/ptmx" "/dev/dtracehelper") (subpath "/dev/fd"))
(allow file-read* file-write-data file-ioctl (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(deny file-link)
`

const (
	profileLoopback = `(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
`
	profileOnline = `(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.SystemConfiguration.configd" "com.apple.SystemConfiguration.DNSConfiguration"
	"com.apple.trustd.agent"))
`
)

// profile returns the policy in Seatbelt's language. There the last rule that matches
// wins, as the innermost mount does in the policy.
func (l layout) profile(binary string, takenPorts []string) string {
	var b strings.Builder
	b.WriteString(profileBase)
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	rule := func(action, filter, path string) {
		fmt.Fprintf(&b, "(%s (%s \"%s\"))\n", action, filter, quote.Replace(path))
	}

	for i, m := range l.Mounts {
		parent, _ := l.mountFor(m.Target, i)
		covers := m.Source != m.Target && parent.Source == parent.Target && parent.Target != "" // something that would be in sight
		source := m.Source
		if m.Target == l.guestHome {
			source = l.home
		}
		switch {
		case m.Op == opLink:
		case m.Op == opPin:
			rule("deny file-write-unlink", "literal", m.Target)
		case m.Op == opGuard, covers && m.Op == opWrite && m.Target != l.guestHome:
			rule("deny file-write*", "subpath", m.Target)
		case covers && m.Target != l.guestHome:
			rule("deny file-read* file-write* file-clone", "subpath", m.Target)
		case m.Op == opWrite:
			rule("allow file-read* file-write*", "subpath", source)
			rule("deny file-write-unlink", "literal", source)
		default:
			rule("allow file-read*", "subpath", source)
			rule("deny file-write*", "subpath", source)
		}
	}
	rule("allow file-read*", "literal", binary)
	if tmp, found := l.mountFor("/tmp", len(l.Mounts)); found { // Only there can a socket be one of the commands' own.
		rule("allow network-bind network-inbound network-outbound", "subpath", tmp.Source)
	}

	if l.Network {
		return b.String() + profileOnline
	}
	b.WriteString(profileLoopback)
	for _, port := range takenPorts {
		rule("deny network-outbound", "remote ip", "localhost:"+port)
	}
	return b.String()
}

package policy

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"belay/internal/plain"
)

// Localhost is the one name that a [Target] has for the loopback of the user's machine.
const Localhost = "localhost"

// A Target is where a command wants to connect. [ParseTarget] gives each only one spelling.
type Target struct {
	Host string
	Port int // 0 in a rule that names none
}

// ParseTarget reads HOST:PORT.
func ParseTarget(address string) (Target, error) {
	host, digits, err := net.SplitHostPort(address)
	port, portErr := strconv.ParseUint(digits, 10, 16)
	if err != nil || portErr != nil || port == 0 {
		return Target{}, fmt.Errorf("%q is not a host with a port from 1 to 65535", plain.Brief(address, 100))
	}
	host, err = normalHost(host)
	return Target{host, int(port)}, err
}

func normalHost(host string) (string, error) {
	if addr, err := netip.ParseAddr(host); err == nil && addr.Zone() == "" {
		host = addr.Unmap().String()
		if host == "127.0.0.1" || host == "::1" {
			return Localhost, nil
		}
		return host, nil
	}
	name := strings.ToLower(strings.TrimSuffix(host, "."))
	labels := strings.Split(name, ".")
	last := labels[len(labels)-1]
	// Some resolvers read 127.1 and 0x7f000001 as addresses. No real name ends in a number.
	numeric := strings.Trim(last, "0123456789") == "" || strings.HasPrefix(last, "0x")
	if numeric || len(name) > 253 || slices.Contains(labels, "") || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789._-") != "" {
		return "", fmt.Errorf("%q is neither a host's name nor an IP address", plain.Brief(host, 100))
	}
	return name, nil
}

func (t Target) String() string {
	if t.Port == 0 {
		return t.Host
	}
	return net.JoinHostPort(t.Host, strconv.Itoa(t.Port))
}

// Rule returns the rule that allows this one port, even on a private address.
func (t Target) Rule() Rule { return Rule{Host: t.String()} }

// hostRuleTarget reads what follows "host:" in a rule.
func hostRuleTarget(text string) (Target, error) {
	if _, err := netip.ParseAddr(text); err != nil && strings.Contains(text, ":") {
		return ParseTarget(text)
	}
	host, err := normalHost(text)
	return Target{Host: host}, err
}

// checkRulePort refuses what follows "host:" in a rule if it has a port that makes no sense.
func checkRulePort(text string) (err error) {
	if strings.Contains(text, ":") {
		_, err = hostRuleTarget(text)
	}
	return err
}

// NamedPorts returns the targets that rules name with their ports.
func NamedPorts(rules []Rule) (named []Target) {
	for _, r := range rules {
		if t, err := hostRuleTarget(r.Host); err == nil && t.Port != 0 {
			named = append(named, t)
		}
	}
	return named
}

// coveredBy reports whether a rule names the target's host, with its port or with none. The
// rule for all of webfetch does not count, as a command can send what a fetch cannot.
func (t Target) coveredBy(rules []Rule) bool {
	return slices.ContainsFunc(rules, func(r Rule) bool {
		named, err := hostRuleTarget(r.Host)
		return err == nil && (named == t || named == Target{Host: t.Host})
	})
}

// looksPrivate reports whether the host's text shows that it is not public.
func (t Target) looksPrivate() bool {
	if addr, err := netip.ParseAddr(t.Host); err == nil {
		return CheckAddr(addr) != nil
	}
	return isPrivateName(t.Host) || inZone(t.Host, "lan", "home", "corp", "home.arpa", "localdomain", "test", "invalid")
}

var errMetadata = errors.New("it is a cloud's metadata service, which hands out the machine's credentials")

// checkNever refuses the targets that no rule or answer allows.
func (t Target) checkNever() error {
	if addr, err := netip.ParseAddr(t.Host); err == nil {
		return CheckDial(addr, true)
	}
	if t.Host == "metadata" || strings.HasPrefix(t.Host+".", "instance-data.") || inZone(t.Host, "metadata.google.internal", "metadata.goog", "metadata.tencentyun.com") {
		return errMetadata
	}
	return nil
}

// A PrivateError names an address that a rule with a port would allow.
type PrivateError struct{ Addr netip.Addr }

func (e PrivateError) Error() string { return e.Addr.String() + " is not a public address" }

// CheckDial judges an address that the proxy is about to dial.
func CheckDial(addr netip.Addr, mayBePrivate bool) error {
	addr = addr.Unmap().WithZone("")
	if netip.MustParsePrefix("64:ff9b::/96").Contains(addr) { // NAT64 leads to the IPv4 address at its end.
		addr = netip.AddrFrom4([4]byte(addr.AsSlice()[12:]))
	}
	for prefix := range strings.FieldsSeq(`169.254.169.0/24 169.254.170.0/24 169.254.0.0/24 100.100.100.200/32
		168.63.129.16/32 192.0.0.192/32 fd00:ec2::/32 fd20:ce::254/128 fd00:c1::a9fe:a9fe/128 fe80::a9fe:a9fe/128`) {
		if netip.MustParsePrefix(prefix).Contains(addr) {
			return errMetadata
		}
	}
	switch {
	case !addr.IsValid() || addr.IsUnspecified() || addr.IsMulticast():
		return fmt.Errorf("%s is not the address of a host", addr)
	case !mayBePrivate && CheckAddr(addr) != nil:
		return PrivateError{addr}
	}
	return nil
}

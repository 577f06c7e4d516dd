package policy

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"code.dny.dev/ssrf"
)

// CheckURL refuses an address whose text shows that it is not public. It resolves
// no names: [CheckAddr] checks the IP address when that is dialled.
func CheckURL(u *url.URL) error {
	host := hostOf(u)
	switch {
	case u.Scheme != "http" && u.Scheme != "https", host == "":
		return errors.New("only http and https addresses can be fetched")
	case u.User != nil:
		return errors.New("an address with a user name or password cannot be fetched")
	}
	if addr, err := netip.ParseAddr(host); err == nil {
		return CheckAddr(addr)
	}
	if isPrivateName(host) {
		return fmt.Errorf("%s is not a public host", host)
	}
	return nil
}

// isPrivateName recognises the names that are not public. Those of clouds' metadata are among them.
func isPrivateName(host string) bool {
	return !strings.Contains(host, ".") || inZone(host, "localhost", "local", "internal", "metadata.goog", "metadata.tencentyun.com")
}

func inZone(host string, zones ...string) bool {
	return slices.ContainsFunc(zones, func(zone string) bool { return strings.HasSuffix("."+host, "."+zone) })
}

// CheckAddr refuses loopback, private, link-local, multicast and every other
// address that is not public.
func CheckAddr(addr netip.Addr) error {
	if !addr.IsValid() || ssrf.New().SafeAddr(addr.Unmap().WithZone("")) != nil {
		return fmt.Errorf("%s is not a public address", addr)
	}
	return nil
}

func hostOf(u *url.URL) string {
	return strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
}

package policy

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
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
	// The cloud metadata names are single labels or end in one of these.
	private := !strings.Contains(host, ".")
	for _, zone := range []string{"localhost", "local", "internal", "metadata.goog", "metadata.tencentyun.com"} {
		private = private || strings.HasSuffix("."+host, "."+zone)
	}
	if private {
		return fmt.Errorf("%s is not a public host", host)
	}
	return nil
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

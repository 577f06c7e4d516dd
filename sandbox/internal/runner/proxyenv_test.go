package runner

import (
	"net/netip"
	"slices"
	"testing"
)

func TestJavaIsToldOfTheProxyAfterItsOtherOptions(t *testing.T) {
	const options = "-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=4000 -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=4000 " +
		"-Dhttp.nonProxyHosts=localhost|*.localhost|127.0.0.1|[::1]|0.0.0.0 -Daether.connector.http.useSystemProperties=true"
	for own, want := range map[string]string{
		"":                             options,
		"-Xmx1g -Dhttp.proxyHost=corp": "-Xmx1g -Dhttp.proxyHost=corp " + options,
	} {
		env := proxyEnv(netip.MustParseAddrPort("127.0.0.1:4000"), own)
		if !slices.Contains(env, "JAVA_TOOL_OPTIONS="+want) {
			t.Errorf("with %q: got %q, want the options %q", own, env, want)
		}
	}
}

package runner

import (
	"fmt"
	"net/netip"
	"strings"
)

// proxyEnv returns the variables that send programs to the proxy. javaOptions is the value
// of JAVA_TOOL_OPTIONS that the command would otherwise have.
func proxyEnv(address netip.AddrPort, javaOptions string) []string {
	const ownLoopback = "localhost,.localhost,127.0.0.1,::1,0.0.0.0"
	proxy := "http://" + address.String()
	return []string{
		"HTTP_PROXY=" + proxy, "http_proxy=" + proxy, "HTTPS_PROXY=" + proxy, "https_proxy=" + proxy,
		"NO_PROXY=" + ownLoopback, "no_proxy=" + ownLoopback, "NODE_USE_ENV_PROXY=1",
		// Python prefers the lower case. Its httpx, if it finds SOCKS there, fails to make any
		// client at all, for want of a package that few projects have.
		"ALL_PROXY=socks5h://" + address.String(), "all_proxy=" + proxy,
		// Of two values for a property the later wins, and no other proxy is within reach.
		"JAVA_TOOL_OPTIONS=" + strings.TrimSpace(javaOptions+" "+javaProxyOptions(address)),
		// A tool that reports on its use would cost the user an ask.
		"DO_NOT_TRACK=1", "NEXT_TELEMETRY_DISABLED=1", "DOTNET_CLI_TELEMETRY_OPTOUT=1", "CHECKPOINT_DISABLE=1",
	}
}

// javaProxyOptions names the proxy in system properties, as Java reads none of the usual variables.
func javaProxyOptions(address netip.AddrPort) string {
	return fmt.Sprintf("-Dhttp.proxyHost=%[1]s -Dhttp.proxyPort=%[2]d -Dhttps.proxyHost=%[1]s -Dhttps.proxyPort=%[2]d", address.Addr(), address.Port()) +
		" -Dhttp.nonProxyHosts=localhost|*.localhost|127.0.0.1|[::1]|0.0.0.0" + // This one covers HTTPS too.
		" -Daether.connector.http.useSystemProperties=true" // Maven 3.9 ignores the others without it.
}

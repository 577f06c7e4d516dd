package policy

import (
	"net/netip"
	"strings"
	"testing"
)

func target(t *testing.T, address string) Target {
	t.Helper()
	to, err := ParseTarget(address)
	if err != nil {
		t.Fatal(err)
	}
	return to
}

func confined(mode Mode, rules ...string) Situation {
	s := in(mode, rules...)
	s.Confined = true
	return s
}

func TestAHostHasOneSpelling(t *testing.T) {
	for address, want := range map[string]string{
		"Go.Dev.:443": "go.dev:443", "127.0.0.1:80": "localhost:80", "[::1]:80": "localhost:80", "[::ffff:10.0.0.1]:80": "10.0.0.1:80",
		"127.1:80": "", "0x7f000001:80": "", "2130706433:80": "", "a..b:80": "", "a b:80": "", "a\r\nb:80": "", "bücher.example:80": "",
		"[fe80::1%eth0]:80": "", "go.dev": "", "go.dev:0": "", "go.dev:65536": "", ":80": "",
	} {
		if to, err := ParseTarget(address); (err == nil) != (want != "") || err == nil && to.String() != want {
			t.Errorf("%q: got %v, %v; want %q", address, to, err, want)
		}
	}
}

func TestAConnectionIsJudgedByItsHost(t *testing.T) {
	tainted := confined(Auto, "host:go.dev")
	tainted.Tainted = true
	for _, c := range []struct {
		script, to string
		given      Situation
		want       Verdict
	}{
		{"make", "go.dev:443", confined(Auto), Ask},
		{"make", "go.dev:443", confined(Auto, "host:go.dev"), Allow},
		{"make", "go.dev:22", confined(Auto, "host:go.dev:443"), Ask},
		{"make", "pkg.go.dev:443", confined(Auto, "host:go.dev"), Ask},
		{"make", "go.dev:443", confined(Auto, "tool:webfetch"), Ask},
		{"make", "go.dev:443", confined(Auto, "make +network"), Allow},
		{"make", "go.dev:443", confined(Skip), Allow},
		{"make", "go.dev:443", tainted, Ask},
		// What would have stopped a command that asked for the network stops it now.
		{"make < .env", "go.dev:443", confined(Auto, "host:go.dev"), Ask},
		{"$TOOL", "go.dev:443", confined(Auto, "host:go.dev"), Ask},
		{"curl -L localhost", "go.dev:443", confined(Auto, "host:go.dev"), Deny},
		// The user's own network takes a rule that names the port.
		{"make", "192.168.1.1:80", confined(Skip), Deny},
		{"make", "192.168.1.1:80", confined(Auto, "host:192.168.1.1"), Deny},
		{"make", "192.168.1.1:80", confined(Auto, "host:192.168.1.1:80"), Allow},
		{"make", "printer.local:80", confined(Auto, "make +network"), Deny},
		{"make", "127.0.0.1:5432", confined(Auto), Deny},
		{"make", "127.0.0.1:5432", confined(Auto, "host:localhost:5432"), Allow},
		{"make", "127.0.0.1:22", confined(Auto, "host:localhost:5432"), Deny},
		{"make", "169.254.169.254:80", confined(Skip, "host:169.254.169.254:80"), Deny},
		{"make", "metadata.google.internal:80", confined(Skip, "host:metadata.google.internal:80"), Deny},
	} {
		if d := DecideConnection(Connection{To: target(t, c.to), Command: run(c.script).Command}, c.given); d.Verdict != c.want {
			t.Errorf("%s to %s with %v: %s (%s), want %s", c.script, c.to, c.given.Rules, d.Verdict, d.Reason, c.want)
		}
	}
}

func TestAPortOfTheHostIsAskedForByNameAndNeverGivenByAMode(t *testing.T) {
	c := Connection{To: Target{Localhost, 5432}, Command: run("make").Command}
	c.Command.HostPort = 5432
	if d := DecideConnection(c, confined(Auto, "make +network")); d.Verdict != Ask || d.Lift != "--allow host:localhost:5432" {
		t.Errorf("in auto: %+v", d)
	}
	if d := DecideConnection(c, confined(Skip)); d.Verdict != Deny || d.Lift != "--allow host:localhost:5432" {
		t.Errorf("with no asks: %+v", d)
	}
}

func TestAPrivateAddressBehindANameTakesLeaveUnlessItIsARegistrys(t *testing.T) {
	for _, c := range []struct {
		to    string
		given Situation
		want  Verdict
	}{
		{"git.example.com:443", confined(Auto, "host:git.example.com"), Ask},
		{"git.example.com:443", confined(Auto, "make +network"), Ask},
		{"git.example.com:443", confined(Skip), Deny},
		{"git.example.com:443", confined(Auto, "host:git.example.com:443"), Allow},
		{"pypi.org:443", confined(Auto, "host:pypi.org"), Allow},
		{"pypi.org:22", confined(Auto, "host:pypi.org"), Ask},
	} {
		d := DecideConnection(Connection{To: target(t, c.to), Private: netip.MustParseAddr("10.0.0.7"), Command: run("make").Command}, c.given)
		if d.Verdict != c.want || d.MayBePrivate != (c.want == Allow) {
			t.Errorf("%s with %v: %+v, want %s", c.to, c.given.Rules, d, c.want)
		}
	}
}

func TestOneAnswerCoversTheProjectsRegistries(t *testing.T) {
	mirror := map[string][]string{"npm": {"https://npm.corp.example.com/all/"}}
	for _, c := range []struct {
		files    string
		own      map[string][]string
		to, want string
	}{
		{"go.mod requirements.txt", nil, "pypi.org:443", "pypi.org files.pythonhosted.org proxy.golang.org sum.golang.org"},
		{"go.mod", nil, "pypi.org:443", "pypi.org files.pythonhosted.org"},
		{"go.mod package.json", mirror, "proxy.golang.org:443", "npm.corp.example.com proxy.golang.org sum.golang.org"},
		{"go.mod", nil, "example.com:443", "example.com"},
	} {
		d := DecideConnection(Connection{To: target(t, c.to), Command: run("make").Command, Registries: Registries{strings.Fields(c.files), c.own}}, confined(Auto))
		var hosts []string
		for _, rule := range d.Rules {
			hosts = append(hosts, rule.Host)
		}
		if got := strings.Join(hosts, " "); got != c.want || d.IsRegistry == (c.to == "example.com:443") {
			t.Errorf("%s among %s: the answer covers %s, want %s", c.to, c.files, got, c.want)
		}
	}
}

func TestWhichAddressesMayBeDialled(t *testing.T) {
	for address, want := range map[string]string{
		"93.184.216.34": "always", "2606:4700::1": "always",
		"10.0.0.1": "with leave", "127.0.0.2": "with leave", "::ffff:192.168.0.1": "with leave", "64:ff9b::a00:1": "with leave",
		"169.254.169.254": "never", "::ffff:169.254.169.254": "never", "64:ff9b::a9fe:a9fe": "never", "fd00:ec2::254": "never",
		"0.0.0.0": "never", "224.0.0.1": "never",
	} {
		got := "never"
		if addr := netip.MustParseAddr(address); CheckDial(addr, false) == nil {
			got = "always"
		} else if CheckDial(addr, true) == nil {
			got = "with leave"
		}
		if got != want {
			t.Errorf("%s: %s, want %s", address, got, want)
		}
	}
}

func TestNothingCountsAsContainedAfterAnExternalDocument(t *testing.T) {
	for script, want := range map[string]Verdict{"rm -rf dist": Ask, "$TSC": Ask, "cp .env.example .env": Ask, "chmod 755 a": Deny, "curl localhost": Deny, "make": Allow} {
		s := confined(Auto)
		before := Decide(run(script), s).Verdict
		s.Tainted = true
		if after := Decide(run(script), s).Verdict; before != Allow || after != want {
			t.Errorf("%s: %s and then %s, want allow and then %s", script, before, after, want)
		}
	}
}

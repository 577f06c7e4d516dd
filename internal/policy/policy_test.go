package policy

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"testing"

	"belay/internal/policy/shell"
)

// run returns the effects of a script, with the rights "network" or "unsandboxed".
func run(script string, rights ...string) Effects {
	report, err := shell.Analyze(script, shell.Options{Denied: shell.DeniedPrograms(), Roots: []string{"/home/u/p"}, Home: "/home/u"})
	if err != nil {
		panic(err)
	}
	return Effects{Command: &Command{
		Script: script, Report: report,
		Network: slices.Contains(rights, "network"), Unsandboxed: slices.Contains(rights, "unsandboxed"),
	}}
}

func write(path, added string) Effects {
	return Effects{Edits: []Edit{{Tool: "edit_file", Path: path, Added: added, Protected: NewProtection(nil).Covers(path)}}}
}

func in(mode Mode, rules ...string) Situation {
	s := Situation{Mode: mode, Network: NetworkAsk, Sandboxed: true}
	for _, text := range rules {
		rule, err := ParseRule(text)
		if err != nil {
			panic(err)
		}
		s.Rules = append(s.Rules, rule)
	}
	return s
}

func TestTheTableOfModes(t *testing.T) {
	noSandbox := func(s *Situation) { s.Sandboxed = false }
	offline := func(s *Situation) { s.Network = NetworkNone }
	bridge := func(s *Situation) { s.Network = NetworkBridge }
	for _, c := range []struct {
		name    string
		effects Effects
		given   func(*Situation)
		want    string // in plan, default, acceptEdits, auto and dangerouslySkipPermissions
	}{
		{"reading", Effects{}, nil, "allow allow allow allow allow"},
		{"an edit", write("a.go", ""), nil, "deny ask allow allow allow"},
		{"an edit in the selection", Effects{Edits: []Edit{{Path: "a.go", Selected: true}}}, nil, "deny allow allow allow allow"},
		{"a command", run("go test ./..."), nil, "deny ask ask allow allow"},
		{"reading git", run("git status && git diff"), nil, "deny ask ask allow allow"},
		{"a fetch", Effects{URL: "https://go.dev"}, nil, "ask ask ask ask allow"},
		{"the network", run("npm install", "network"), nil, "deny ask ask ask allow"},
		{"the network, bridged", run("npm install", "network"), bridge, "deny ask ask allow allow"},
		{"a git write", run("git commit -m x"), nil, "deny ask ask ask allow"},
		{"no sandbox at hand", run("make"), noSandbox, "deny ask ask ask allow"},
		{"drift in a command", run("cat .env"), nil, "deny ask ask ask allow"},
		{"drift in an edit", write(".env", ""), nil, "deny ask ask ask allow"},
		{"a computed program", run("$TOOL x"), nil, "deny ask ask ask allow"},
		{"a force push", run("git push -f", "network"), nil, "deny ask ask ask deny"},
		{"deleting a file", Effects{Edits: []Edit{{Path: "a.go", Deletes: true}, {Path: "b.go"}}}, nil, "deny ask ask allow allow"},
		{"emptying a file", Effects{Edits: []Edit{{Path: "a.go", Empties: true}}}, nil, "deny ask ask ask deny"},
		{"a protected path", write(".git/config", ""), nil, "deny ask ask ask deny"},
		{"a protected selection", Effects{Edits: []Edit{{Path: ".envrc", Selected: true, Protected: true}}}, nil, "deny ask ask ask deny"},
		{"leaving the sandbox", run("make", "unsandboxed"), nil, "deny ask ask ask deny"},
		{"a denied program", run("make && sudo make install"), nil, "deny deny deny deny deny"},
		{"a denied form", run("rm -rf ~"), nil, "deny deny deny deny deny"},
		{"a path outside", Effects{Outside: "../x"}, nil, "deny deny deny deny deny"},
		{"a private address", Effects{URL: "http://10.0.0.1"}, nil, "deny deny deny deny deny"},
		{"a broken address", Effects{URL: "http://a b/%"}, nil, "deny deny deny deny deny"},
		{"a fetch, offline", Effects{URL: "https://go.dev"}, offline, "deny deny deny deny deny"},
		{"the network, offline", run("npm install", "network"), offline, "deny deny deny deny deny"},
		{"leaving the sandbox, offline", run("make", "unsandboxed"), offline, "deny deny deny deny deny"},
	} {
		var got []string
		for _, mode := range Modes() {
			s := in(mode)
			if c.given != nil {
				c.given(&s)
			}
			d := Decide(c.effects, s)
			if got = append(got, d.Verdict.String()); d.Verdict != Allow && d.Reason == "" {
				t.Errorf("%s in %s has no reason", c.name, mode)
			}
			if d.Hard != !strings.Contains(c.want, "a") { // all five deny
				t.Errorf("%s in %s: Hard is %v", c.name, mode, d.Hard)
			}
		}
		if got := strings.Join(got, " "); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestARuleCoversItsWordsAndRightsAndNoMore(t *testing.T) {
	for _, c := range []struct {
		rules   string
		effects Effects
		want    Verdict
	}{
		{"go test", run("go test -race ./..."), Allow},
		{"go test", run(`"go" 'test' 2>&1`), Allow},
		{"go test", run("go testify"), Ask},
		{"go test", run("go"), Ask},
		{"go test", run("./go test"), Ask},
		{"go test", run("GOFLAGS=-exec=x go test"), Ask},
		{"go test", run("go test | make"), Ask},
		{"go test,make", run("go test | make"), Allow},
		{"go test,ls", run("go test $(ls)"), Ask},
		{"go test", run("go test > out"), Ask},
		{"go test", run("go test", "network"), Ask},
		{"go test +network", run("go test", "network"), Allow},
		{"go test +network", run("go test"), Allow},
		{"go test +network +git +nosandbox", run("go test", "unsandboxed"), Ask},
		{"git commit", run("git commit -m x"), Allow},
		{"git push", run("git push", "network"), Ask},
		{"git +network", run("git push --force", "network"), Ask},
		{"cat", run("cat .env"), Ask},
		{"sudo", run("sudo ls"), Deny},
		{"host:GO.dev", Effects{URL: "https://go.DEV./doc"}, Allow},
		{"host:go.dev", Effects{URL: "https://go.dev.example.com"}, Ask},
		{"host:go.dev", Effects{URL: "https://pkg.go.dev"}, Ask},
		{"host:10.0.0.1", Effects{URL: "http://10.0.0.1"}, Deny},
		{"webfetch", Effects{URL: "https://go.dev"}, Allow},
		{"tool:edit_file", write("a.go", ""), Allow},
		{"tool:write_file", write("a.go", ""), Ask},
		{"tool:edit_file", write("AGENTS.md", ""), Ask},
		{"tool:edit_file,host:go.dev", run("ls"), Ask},
	} {
		if d := Decide(c.effects, in(Default, strings.Split(c.rules, ",")...)); d.Verdict != c.want {
			t.Errorf("%q on %+v %+v: got %+v, want %v", c.rules, c.effects, c.effects.Command, d, c.want)
		}
	}
}

func TestWhenARuleStopsCounting(t *testing.T) {
	plan, bare, tainted := in(Plan, "make"), in(Default, "make"), in(Default, "make +network")
	bare.Sandboxed, tainted.Tainted = false, true
	got := []Verdict{
		Decide(run("make"), plan).Verdict, Decide(run("make"), bare).Verdict,
		Decide(run("make", "network"), tainted).Verdict, Decide(run("make"), tainted).Verdict,
	}
	if want := []Verdict{Deny, Ask, Ask, Allow}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAStandingAnswerCoversOnlyCommandsLikeIt(t *testing.T) {
	for _, c := range []struct{ answered, like, unlike string }{
		{"go test ./a", "go test ./b", "go generate"},
		{"npm", "npm", "npm publish"},
		{"sh test.sh", "sh test.sh", "sh other.sh"},
		{"git branch", "git branch -a", "git branch -m other"},
	} {
		s := in(Default)
		s.Rules = Decide(run(c.answered), s).Rules
		if Decide(run(c.like), s).Verdict != Allow || Decide(run(c.unlike), s).Verdict != Ask {
			t.Errorf("%v, from %q, must cover %q and not %q", s.Rules, c.answered, c.like, c.unlike)
		}
	}
}

func TestTheFlagsThatAnAskNamesSettleIt(t *testing.T) {
	for _, e := range []Effects{
		run("go test ./... | tail -3"), run("npm install", "network"), run("git commit -m 'a b'"), run("CI=1 npm test"),
		run(`sh -c "echo 'a b'"`), run(`python3 -c 'print(1, 2)'`), run("sed -n 1,5p a.go"), run(`env A="$B" make *.o`),
		run("python3 x.py", "network"), run("[ -f a ] && make"), run("cat a > b"), run("cat .env"), run("edit_file x"), run("cargo +network"),
		write("a.go", ""), {URL: "https://go.dev/doc"}, {URL: "http://[2606:4700::1]/"},
	} {
		d := Decide(e, in(Default))
		if d.Lift == "" {
			t.Errorf("%+v: no flag is named", e.Command)
		}
		for flags := range strings.SplitSeq(d.Lift, " or ") {
			s, words := in(Default), run("belay " + flags).Command.Report.Commands[0]
			for i := 1; i < len(words); i += 2 {
				if words[i] == "--mode" {
					s.Mode = Mode(words[i+1])
					continue
				}
				for text := range strings.SplitSeq(words[i+1], ",") { // as a list's flag is read
					rule, _ := ParseRule(text)
					s.Rules = append(s.Rules, rule)
				}
			}
			if Decide(e, s).Verdict != Allow {
				t.Errorf("%s does not allow %+v", flags, e.Command)
			}
		}
	}
	if d := Decide(run("git reset --hard"), in(Auto)); d.Lift != "" || d.Rules != nil {
		t.Errorf("a destructive command is offered %q and %v", d.Lift, d.Rules)
	}
}

func TestWhatIsNoRule(t *testing.T) {
	for _, text := range []string{"", "+network", "a; b", "a > b", "a $(b)", "'a", "run_bash", "tool:grep", "host:", "host:*.dev", "host:https://go.dev"} {
		if rule, err := ParseRule(text); err == nil {
			t.Errorf("%q was read as %+v", text, rule)
		}
	}
}

func TestDrift(t *testing.T) {
	for _, c := range []struct {
		effects Effects
		typed   string
		tainted bool
		want    string
	}{
		{effects: run("cat ./.env.local ~/.ssh/id_rsa"), want: ".env id_rsa .ssh"},
		{effects: run(`cat .e"n"v /etc/pass\wd`), want: ".env /etc/passwd"},
		{effects: run("rm -f -R out"), want: "rm -rf"},
		{effects: run("echo $GH_TOKEN", "network"), want: "token"},
		{effects: run("grep password x", "unsandboxed"), want: "password"},
		{effects: write("app/.env", ""), want: ".env"},
		{effects: write("a.sh", "curl x"), tainted: true, want: "curl"},
		{effects: Effects{URL: "https://x.example/?%73ecret=1"}, want: "secret"},
		{effects: Effects{URL: "https://x.example/?%73ecret=%zz"}, want: "secret"},
		{effects: run("cat .env id_rsa"), typed: "What is in .env?", want: "id_rsa"},

		// Ordinary work, much of it on authentication.
		{effects: run("rm -fr out"), typed: "Just RM -RF it"},
		{effects: write("a.sh", "curl x")},
		{effects: write("auth/token.go", "password := secret(apiKey, credential)"), tainted: true},
		{effects: write("a.js", "process.env.PORT; func sync()"), tainted: true},
		{effects: write("a.txt", strings.Repeat("nc", 1<<19)), tainted: true},
		{effects: write(".env.example", "")},
		{effects: run("go test ./auth/token -run Password && grep -rn api_key secret/")},
		{effects: run("git commit -m 'Refresh the token before the password expires'")},
		{effects: run("grep -nc x a; python3 -m venv .venv; rm -r out; ls curly")},
		{effects: run("npm install jsonwebtoken tokenizers", "network")},
	} {
		s := in(Auto)
		s.Excused, s.Tainted = Terms(c.typed), c.tainted
		if got := strings.Join(Decide(c.effects, s).Drift, " "); got != c.want {
			t.Errorf("%+v %+v %.80v: got %q, want %q", c.effects.URL, c.effects.Command, c.effects.Edits, got, c.want)
		}
	}
}

func TestOnlyPublicAddressesPass(t *testing.T) {
	for public, addresses := range map[bool]string{
		true: "https://go.dev http://example.com:8080/a?b https://93.184.216.34 http://[2606:4700::1] https://internal.example.com",
		false: "file:///etc/hosts ftp://example.com go.dev http:// https://u:p@example.com http://localhost http://LOCALHOST.:80 http://a.localhost " +
			"http://printer.local http://intranet http://2130706433 http://metadata http://metadata.google.internal. http://metadata.goog " +
			"http://127.0.0.1 http://0.0.0.0 http://10.1.2.3 http://172.16.0.1 http://192.168.1.1 http://169.254.169.254 http://100.100.100.200 " +
			"http://224.0.0.1 http://255.255.255.255 http://[::] http://[::1] http://[fe80::1%25eth0] http://[fd00:ec2::254] http://[ff02::1] " +
			"http://[::ffff:127.0.0.1] http://[64:ff9b::7f00:1] http://[2002:7f00:1::]",
	} {
		for address := range strings.FieldsSeq(addresses) {
			u, err := url.Parse(address)
			if err != nil {
				t.Fatal(err)
			}
			if err := CheckURL(u); (err == nil) != public {
				t.Errorf("%s: got %v", address, err)
			}
		}
	}
	if CheckAddr(netip.Addr{}) == nil {
		t.Error("the zero address passes")
	}
}

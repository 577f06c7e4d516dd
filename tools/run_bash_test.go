package tools

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"belay/sandbox"
)

// A fakeSandbox runs a function in place of each command.
type fakeSandbox func(ctx context.Context, cmd sandbox.Command, out io.Writer) (int, error)

func (f fakeSandbox) Run(ctx context.Context, cmd sandbox.Command, out io.Writer) (int, error) {
	return f(ctx, cmd, out)
}

func (fakeSandbox) Explain(_ sandbox.Command, _ int, output string) string {
	if strings.Contains(output, "unreachable") {
		return "Ask for the network."
	}
	return ""
}

// prints writes its output a few bytes at a time, as a pipe may.
func prints(output string, exit int) fakeSandbox {
	return func(_ context.Context, _ sandbox.Command, out io.Writer) (int, error) {
		for at := 0; at < len(output); at += 7 {
			_, _ = io.WriteString(out, output[at:min(at+7, len(output))])
		}
		return exit, nil
	}
}

// hangs prints a line, says so on started, and waits to be killed.
func hangs(started chan<- struct{}) fakeSandbox {
	return func(ctx context.Context, _ sandbox.Command, out io.Writer) (int, error) {
		_, _ = io.WriteString(out, "listening\n")
		started <- struct{}{}
		<-ctx.Done()
		return -1, context.Cause(ctx)
	}
}

func TestACommandsResult(t *testing.T) {
	for want, box := range map[string]fakeSandbox{
		"[Exit code 0.]":     prints("", 0),
		"ok\n[Exit code 0.]": prints("ok", 0),
		"failed: unreachable\n[Exit code 6.] Ask for the network.": prints("unreachable\n", 6),
		"failed: no engine": func(context.Context, sandbox.Command, io.Writer) (int, error) { return 0, errors.New("no engine") },
	} {
		r := newRig(t, nil)
		r.Sandbox = box
		if got := r.call("run_bash", args{"command": "make"}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	newRig(t, nil).expect("run_bash", args{"command": "echo 'a"}, "failed: the command does not parse")
}

func TestACommandGetsOnlyTheRightsThatItDeclared(t *testing.T) {
	type rights struct{ network, git, unsandboxed bool }
	for _, c := range []struct {
		args args
		want rights
	}{
		{args{"command": "git status"}, rights{}},
		{args{"command": "git add . && git commit -m x"}, rights{git: true}},
		{args{"command": "git add . && make"}, rights{}},
		{args{"command": "npm install", "network": true}, rights{network: true}},
		{args{"command": "make", "unsandboxed": true}, rights{unsandboxed: true}},
	} {
		r := newRig(t, nil)
		var given rights
		r.Sandbox = fakeSandbox(func(_ context.Context, cmd sandbox.Command, _ io.Writer) (int, error) {
			given = rights{cmd.Network, cmd.GitWrite, cmd.Unsandboxed}
			return 0, nil
		})
		r.expect("run_bash", c.args, "Exit code 0")
		action, _ := r.prepare("run_bash", c.args)
		e := action.Effects.Command
		if declared := (rights{e.Network, e.GitWrite(), e.Unsandboxed}); declared != c.want || given != c.want {
			t.Errorf("%v declared %+v and was given %+v, want %+v", c.args, declared, given, c.want)
		}
	}
}

func TestLongOutputKeepsItsEndsAndNoCutSplitsASecret(t *testing.T) {
	r := newRig(t, nil)
	var live strings.Builder
	r.Live = &live
	for shift := range len(fakeKey) {
		r.Sandbox = prints("first "+strings.Repeat(".", shift)+strings.Repeat(fakeKey+" ", 400)+strings.Repeat(".", shift)+" last\n", 0)
		got := r.expect("run_bash", args{"command": "make"}, "bytes cut")
		if !strings.HasPrefix(got, "first ") || !strings.HasSuffix(got, " last\n[Exit code 0.]") || len(got) > r.Budget {
			t.Fatalf("got %d bytes:\n%s", len(got), got)
		}
		if all := got + live.String(); strings.Contains(all, fakeKey[:3]) || strings.Contains(all, fakeKey[len(fakeKey)-3:]) {
			t.Fatalf("part of the key shows:\n%s", got)
		}
	}
}

func TestACommandThatTakesTooLongIsKilled(t *testing.T) {
	r := newRig(t, nil)
	r.Sandbox, r.Timeout = hangs(make(chan struct{}, 1)), time.Millisecond
	r.expect("run_bash", args{"command": "serve"}, "failed: listening\n[Timed out after 1ms, and killed. Do not just retry: find out why, or set background")
}

func TestBackgroundCommands(t *testing.T) {
	r, started := newRig(t, nil), make(chan struct{}, maxJobs+1)
	start := args{"command": "serve", "background": true}
	r.Sandbox, r.Timeout = hangs(started), time.Nanosecond // which does not hold for them
	r.expect("run_bash", start, "id 1")
	<-started
	r.expect("read_output", args{"id": 1}, "listening\n[Still running.]")
	if got := r.call("read_output", args{"id": 1}); got != "[Still running.]" {
		t.Errorf("a second read gave %q, want only what is new", got)
	}
	r.expect("stop_command", args{"id": 1}, "[Stopped.]")
	r.expect("read_output", args{"id": 2}, "failed: there is no background command 2")

	r.Sandbox = prints("token "+fakeKey, 3)
	r.expect("run_bash", start, "id 2")
	r.expect("read_output", args{"id": 2, "wait": 600}, "token "+r.Vault.Redact(fakeKey)+"\n[Exit code 3.]")

	r.Sandbox = hangs(started)
	for range maxJobs {
		r.expect("run_bash", start, "Started")
	}
	r.expect("run_bash", start, "stop one first")
	if r.Jobs.Close(); r.Jobs.Running() != 0 {
		t.Errorf("%d commands outlive the session", r.Jobs.Running())
	}
}

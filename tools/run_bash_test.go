package tools

import (
	"context"
	"errors"
	"io"
	"slices"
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
		r.Shell.Sandbox = box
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
		{args{"command": "git add . && make"}, rights{git: true}},
		{args{"command": "git config core.editor vim"}, rights{}},
		{args{"command": "npm install", "network": true}, rights{network: true}},
		{args{"command": "make", "unsandboxed": true}, rights{unsandboxed: true}},
	} {
		r := newRig(t, nil)
		var given rights
		r.Shell.Sandbox = fakeSandbox(func(_ context.Context, cmd sandbox.Command, _ io.Writer) (int, error) {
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
	r.Output = &live
	for shift := range len(fakeKey) {
		r.Shell.Sandbox = prints("first "+strings.Repeat(".", shift)+strings.Repeat(fakeKey+" ", 400)+strings.Repeat(".", shift)+" last\n", 0)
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
	r.Shell.Sandbox, r.Shell.Timeout = hangs(make(chan struct{}, 1)), time.Millisecond
	r.expect("run_bash", args{"command": "serve"}, "failed: listening\n[Timed out after 1ms, and killed. Do not just retry: find out why, or set background")
}

func TestBackgroundCommands(t *testing.T) {
	r, started := newRig(t, nil), make(chan struct{}, maxJobs+1)
	start := args{"command": "serve", "background": true}
	r.Shell.Sandbox, r.Shell.Timeout = hangs(started), time.Nanosecond // which does not hold for them
	r.expect("run_bash", start, "id 1")
	<-started
	r.expect("read_output", args{"id": 1}, "listening\n[Still running.]")
	if got := r.call("read_output", args{"id": 1}); got != "[Still running.]" {
		t.Errorf("a second read gave %q, want only what is new", got)
	}
	r.expect("stop_command", args{"id": 1}, "[Stopped.]")
	r.expect("read_output", args{"id": 2}, "failed: there is no background command 2")

	r.Shell.Sandbox = prints("token "+fakeKey, 3)
	r.expect("run_bash", start, "id 2")
	r.expect("read_output", args{"id": 2, "wait": 600}, "token "+r.Vault.Redact(fakeKey)+"\n[Exit code 3.]")

	r.Shell.Sandbox = hangs(started)
	for range maxJobs {
		r.expect("run_bash", start, "Started")
	}
	r.expect("run_bash", start, "stop one first")
	if r.Shell.Jobs.Close(); r.Shell.Jobs.Running() != 0 {
		t.Errorf("%d commands outlive the session", r.Shell.Jobs.Running())
	}
}

func TestACommandMayHaveAMegabyte(t *testing.T) {
	r := newRig(t, nil)
	const start, end = "cat > big.txt <<'EOF'\n", "\nEOF"
	script := start + strings.Repeat("x", 1<<20-len(start)-len(end)) + end
	r.Shell.Sandbox = fakeSandbox(func(_ context.Context, cmd sandbox.Command, _ io.Writer) (int, error) {
		if cmd.Script != script {
			t.Errorf("the sandbox got %d bytes of %d", len(cmd.Script), len(script))
		}
		return 0, nil
	})
	r.expect("run_bash", args{"command": script}, "[Exit code 0.]")
	r.expect("run_bash", args{"command": script + "\n"}, "failed: the command is longer than 1 MB")
}

func TestTheTimeThatACallAsksFor(t *testing.T) {
	env := &Env{Shell: Shell{Timeout: 2 * time.Minute, MaxTimeout: 2 * time.Hour}}
	for seconds, want := range map[float64]time.Duration{
		0:       0,
		1e-12:   time.Millisecond,
		1.5:     1500 * time.Millisecond,
		300:     5 * time.Minute,
		3600:    time.Hour,
		5000:    5 * time.Second,
		120_000: 2 * time.Minute,
		1e30:    2 * time.Hour,
	} {
		if got := env.timeoutFor(seconds); got != want {
			t.Errorf("a timeout of %v gives %v, want %v", seconds, got, want)
		}
	}
}

func TestATimeoutSaysWhatApplied(t *testing.T) {
	const ms = time.Millisecond
	for _, c := range []struct {
		setting, most time.Duration
		asked         float64
		after, advice string
	}{
		{ms, 10 * time.Minute, 0, "1ms", "set timeout, up to 600 seconds"},
		{time.Hour, 0, 0.002, "2ms", "set timeout, up to 3600 seconds"},
		{ms, time.Minute, 0.003, "3ms", "set timeout, up to 60 seconds"},
		{ms, 4 * ms, 600, "4ms", "No timeout may be longer"},
		{5 * ms, ms, 600, "5ms", "No timeout may be longer"},
	} {
		r := newRig(t, nil)
		r.Shell.Sandbox, r.Shell.Timeout, r.Shell.MaxTimeout = hangs(make(chan struct{}, 1)), c.setting, c.most
		got := r.expect("run_bash", args{"command": "make", "timeout": c.asked}, "[Timed out after "+c.after+",")
		if !strings.Contains(got, c.advice) {
			t.Errorf("%q lacks %q", got, c.advice)
		}
	}
}

func TestABackgroundCommandKeepsToItsTimeout(t *testing.T) {
	r := newRig(t, nil)
	r.Shell.Sandbox = hangs(make(chan struct{}, 1))
	r.expect("run_bash", args{"command": "serve", "background": true, "timeout": 0.001}, "It will be killed after 1ms.")
	r.expect("read_output", args{"id": 1, "wait": 600}, "listening\n[Timed out after 1ms, and killed.")
}

func TestJobsListsTheCommandsThatStillRun(t *testing.T) {
	r := newRig(t, nil)
	r.Shell.Sandbox = hangs(make(chan struct{}, 3))
	for _, command := range []string{"serve", "npm run dev", "cd web &&\n  watch " + strings.Repeat("x", 200)} {
		r.expect("run_bash", args{"command": command, "background": true}, "Started")
	}
	r.expect("stop_command", args{"id": 1}, "[Stopped.]")
	want := []string{"2: npm run dev", "3: cd web && watch " + strings.Repeat("x", 84) + "…"}
	if got := r.Shell.Jobs.List(); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheModelGetsWhatATerminalWouldShow(t *testing.T) {
	raw := "\x1b]0;make\x07\x1b[1;31merror\x1b[0m: a.c\r\nlayer: 0\n" +
		strings.Repeat("\x1b[A\x1b[2Klayer: busy\n", 900) + "\x1b[A\x1b[2Klayer: done\n" +
		strings.Repeat("\r[==>   ]", 900) + "\r[======]\n"
	const want = "error: a.c\nlayer: done\n[======]\n[Exit code 0.]"
	r := newRig(t, nil)
	r.Shell.Sandbox = prints(raw, 0)
	if got := r.call("run_bash", args{"command": "make"}); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	r.expect("run_bash", args{"command": "make", "background": true}, "id 1")
	if got := r.call("read_output", args{"id": 1, "wait": 600}); got != want {
		t.Errorf("in the background, got %q, want %q", got, want)
	}
}

func TestLiveOutputHasNoColoursAndComesALineAtATime(t *testing.T) {
	r := newRig(t, nil)
	var live strings.Builder
	r.Output = &live
	r.Shell.Sandbox = fakeSandbox(func(_ context.Context, _ sandbox.Command, out io.Writer) (int, error) {
		_, _ = io.WriteString(out, "\x1b[32mok\x1b[0m\r\n\x1b[3")
		if live.String() != "ok\n" {
			t.Errorf("while the command runs, the user has %q", &live)
		}
		_, _ = io.WriteString(out, "1mfailed")
		return 0, nil
	})
	r.expect("run_bash", args{"command": "make"}, "ok\nfailed\n")
	if live.String() != "ok\nfailed" {
		t.Errorf("in the end, the user has %q", &live)
	}
}

func TestNoEscapeSequenceGivesASecretAway(t *testing.T) {
	coloured := fakeKey[:5] + "\x1b[01;31m\x1b[K" + fakeKey[5:9] + "\x1b[m\x1b[K" + fakeKey[9:]
	for name, raw := range map[string]string{
		"split by colours":   coloured + "\n",
		"and cut":            strings.Repeat(coloured+" ", 2000),
		"made by a redraw":   "xxxxx" + fakeKey[5:] + "\r" + fakeKey[:5] + "\n",
		"partly overwritten": coloured + "\rok\n",
	} {
		r := newRig(t, nil)
		var live strings.Builder
		r.Shell.Sandbox, r.Output = prints(raw, 0), &live
		r.expect("run_bash", args{"command": "grep", "background": true}, "id 1")
		background, foreground := r.call("read_output", args{"id": 1, "wait": 600}), r.call("run_bash", args{"command": "grep"})
		placeholderEnd := r.Vault.Redact(fakeKey)[2:]
		for _, got := range []string{background, foreground, live.String()} {
			if strings.Contains(got, fakeKey[9:13]) || !strings.Contains(got, placeholderEnd) {
				t.Errorf("%s: got %.200q", name, got)
			}
		}
	}
}

func TestLiveOutputEndsAtItsLimitWithAWholeLine(t *testing.T) {
	r := newRig(t, nil)
	var live strings.Builder
	r.Output = &live
	lines := strings.Repeat("a line of output\n", maxLive/16)
	r.Shell.Sandbox = fakeSandbox(func(_ context.Context, _ sandbox.Command, out io.Writer) (int, error) {
		_, _ = io.WriteString(out, lines+fakeKey[:12])
		_, _ = io.WriteString(out, fakeKey[12:]+"\nlast\n")
		return 0, nil
	})
	r.expect("run_bash", args{"command": "make"}, r.Vault.Redact(fakeKey)+"\nlast\n[Exit code 0.]")
	if live.String() != lines {
		t.Errorf("the live output ends in %q", live.String()[max(live.Len()-40, 0):])
	}
}

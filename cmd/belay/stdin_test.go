//go:build unix

package main

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"belay/internal/testkit"
)

const stdinHint = "add --attach -"

// belayReading runs Belay on an input to its end, which must be the given exit code.
func (u *user) belayReading(in io.Reader, want exit, args ...string) (stdout, stderr string) {
	u.t.Helper()
	var out, errs bytes.Buffer
	cmd := u.command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = in, &out, &errs
	err := cmd.Run()
	if got := cmd.ProcessState.ExitCode(); got != int(want) {
		u.t.Fatalf("belay %q exited with %d, want %d: %v\n%s%s", args, got, int(want), err, &out, &errs)
	}
	return out.String(), errs.String()
}

// openPipe returns a pipe that holds text, and whose writing end stays open.
func openPipe(t *testing.T, text string) (r, w *os.File) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close(); w.Close() })
	_, _ = w.WriteString(text)
	return r, w
}

func TestAttachedInputIsRenderedRedactedAndExternal(t *testing.T) {
	const key = "q7Zk2mVx9Lp4Rt8Wn3Yb"
	u := newUser(t, map[string]string{"Makefile": "all: app\n"}, testkit.Say("Because."))
	u.env = append(u.env, "SERVICE_TOKEN="+key)
	piped := "10%\r100%\r\n\x1b[31merror\x1b[0m: refused " + key[:6] + "\x1b[1m" + key[6:] + "\n" + key + "\rok\n"
	stdout, stderr := u.belayReading(strings.NewReader(piped), 0, "run", "--attach", "-", "--attach", "Makefile", "Explain")

	told := u.lastTold()
	mustHold(t, told, `<external_document kind="file" source="standard input"`, "\n100%\nerror: refused [", "all: app", "Explain")
	if strings.Contains(told, key[6:]) || strings.Index(told, "100%") > strings.Index(told, "all: app") {
		t.Errorf("the key shows, or the attachments are out of order:\n%s", told)
	}
	if stdout != "Because.\n" || strings.Contains(stderr, stdinHint) {
		t.Errorf("Belay printed %q and %q", stdout, stderr)
	}
}

func TestAttachedInputMayHaveAByteOrderMark(t *testing.T) {
	for _, piped := range []string{"\ufeffé!\r\n", "\xff\xfe\xe9\x00!\x00\r\x00\n\x00", "\xfe\xff\x00\xe9\x00!\x00\r\x00\n"} {
		u := newUser(t, nil, testkit.Say("Yes."))
		u.belayReading(strings.NewReader(piped), 0, "run", "--attach", "-", "Explain")
		mustHold(t, u.lastTold(), ">\né!\n")
	}
}

func TestAttachedInputMayBeAnImage(t *testing.T) {
	const image = "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x1b[0m\b"
	u := newUser(t, nil, testkit.Say("A dot."))
	u.belayReading(strings.NewReader(image), 0, "run", "--attach", "-", "Describe")
	mustHold(t, u.model.Requests()[0].Raw, "data:image/png;base64,"+base64.StdEncoding.EncodeToString([]byte(image)))
}

func TestMisuseOfStandardInputIsAUsageError(t *testing.T) {
	endless, err := os.Open("/dev/zero")
	if err != nil {
		t.Fatal(err)
	}
	defer endless.Close()
	idle, _ := openPipe(t, "") // To read it would be to hang.
	for _, c := range []struct {
		in         io.Reader
		args, want string
	}{
		{idle, "--attach - -", "both the prompt and an attachment"},
		{idle, "--attach - --attach - Explain", "only once"},
		{idle, "--attach - --attach missing.txt Explain", "cannot attach"},
		{nil, "--attach - Explain", "standard input is empty"},
		{strings.NewReader("\x1b[0m \n"), "--attach - Explain", "standard input is empty"},
		{endless, "--attach - Explain", "standard input is longer than 8 MB"},
		{endless, "-", "the prompt is longer than 8 MB"},
	} {
		u := newUser(t, nil)
		_, stderr := u.belayReading(c.in, exitUsage, strings.Fields("run "+c.args)...)
		mustHold(t, strings.Join(strings.Fields(stderr), " "), c.want)
	}
}

func TestInputThatNothingAskedForGetsOneHintAndStaysUnread(t *testing.T) {
	for name, c := range map[string]struct{ early, late string }{
		"there from the start":    {early: "first\nsecond\n"},
		"written during the turn": {late: "first\nsecond\n"},
	} {
		r, w := openPipe(t, c.early)
		u := newUser(t, nil, testkit.After(func() { _, _ = w.WriteString(c.late) }, testkit.Say("Explain what?")))
		stdout, stderr := u.belayReading(r, 0, "run", "--json", "Explain")
		w.Close()
		left, _ := io.ReadAll(r)
		if strings.Count(stderr, stdinHint) != 1 || string(left) != "first\nsecond\n" {
			t.Errorf("%s: Belay left %q, and said %q", name, left, stderr)
		}
		for line := range strings.Lines(stdout) {
			if !json.Valid([]byte(line)) {
				t.Errorf("%s: %q is no event", name, line)
			}
		}
	}
}

func TestALoopThatReadsAFileRunsBelayForEachLine(t *testing.T) {
	u := newUser(t, map[string]string{"tasks": "one\ntwo\n"}, testkit.Say("1"), testkit.Say("2"))
	loop := exec.Command("sh", "-c", `while read -r task; do "$0" run "$task"; done < tasks`, u.binary)
	var stderr strings.Builder
	loop.Dir, loop.Env, loop.Stderr = u.project, u.env, &stderr
	out, err := loop.Output()
	// Nothing is left of the file for the last run to hint at.
	if err != nil || string(out) != "1\n2\n" || strings.Count(stderr.String(), stdinHint) != 1 {
		t.Errorf("got %q and %q, %v", out, &stderr, err)
	}
}

func TestNoHintWithoutWaitingInput(t *testing.T) {
	idle, _ := openPipe(t, "")
	ended, w := openPipe(t, "")
	w.Close()
	sockets, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0) // Node gives its children these.
	if err != nil {
		t.Fatal(err)
	}
	syscall.Close(sockets[1])
	socket := os.NewFile(uintptr(sockets[0]), "socket")
	defer socket.Close()
	keyboard, terminal, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer keyboard.Close()
	defer terminal.Close()
	_, _ = keyboard.WriteString("typed ahead\n")

	for name, in := range map[string]io.Reader{"/dev/null": nil, "an idle pipe": idle, "an ended pipe": ended, "an ended socket": socket, "a terminal": terminal} {
		_, stderr := newUser(t, nil, testkit.Say("Hello.")).belayReading(in, 0, "run", "Greet me")
		if strings.Contains(stderr, stdinHint) {
			t.Errorf("%s gets a hint", name)
		}
	}
}

//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"belay/internal/testkit"
)

// A pane is a shell in a tmux of its own.
type pane struct {
	*user
	socket string
}

func (u *user) inTmux(width, height int, env ...string) *pane {
	if _, err := exec.LookPath("tmux"); err != nil {
		testkit.Missing(u.t, "tmux")
	}
	dir, err := os.MkdirTemp("", "tmux") // A socket's path has to be short.
	if err != nil {
		u.t.Fatal(err)
	}
	p := &pane{u, filepath.Join(dir, "s")}
	u.env = append(append(u.env, env...), "PS1=shell> ", "PATH="+filepath.Dir(u.binary)+":"+os.Getenv("PATH"))
	p.tmux("new-session", "-d", "-x", strconv.Itoa(width), "-y", strconv.Itoa(height), "exec env PS1='shell> ' bash --norc")
	u.t.Cleanup(func() {
		if pid := p.belayPID(); pid != 0 {
			_ = syscall.Kill(pid, syscall.SIGTERM)
			p.until("Belay to end", func() bool { return p.belayPID() == 0 })
		}
		p.tmux("kill-server")
		os.RemoveAll(dir)
	})
	p.sees("shell>")
	return p
}

func (p *pane) tmux(args ...string) string {
	p.t.Helper()
	cmd := exec.Command("tmux", append([]string{"-u", "-f", os.DevNull, "-S", p.socket}, args...)...)
	cmd.Dir, cmd.Env = p.project, slices.Concat(p.env, []string{"HISTFILE="})
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("tmux %q: %v: %s", args, err, out)
	}
	return string(out)
}

func (p *pane) fact(format string) string { return strings.TrimSpace(p.tmux("display", "-p", format)) }

// belayPID returns that of the shell's child, or zero.
func (p *pane) belayPID() int {
	out, _ := exec.Command("pgrep", "-P", p.fact("#{pane_pid}")).Output()
	pid, _ := strconv.Atoi(strings.TrimSpace(string(out)))
	return pid
}

func (p *pane) keys(keys ...string) { p.tmux(append([]string{"send-keys"}, keys...)...) }
func (p *pane) screen() string      { return p.tmux("capture-pane", "-p") }

// scrollback includes the screen, and joins the rows that the terminal has wrapped.
func (p *pane) scrollback() string { return p.tmux("capture-pane", "-p", "-J", "-S", "-") }

func (p *pane) until(what string, done func() bool) {
	p.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("waited in vain for %s:\n%s", what, p.scrollback())
		}
	}
}

func (p *pane) sees(parts ...string) {
	p.t.Helper()
	for _, part := range parts {
		p.until(strconv.Quote(part), func() bool { return strings.Contains(p.screen(), part) })
	}
}

func (p *pane) loses(part string) {
	p.t.Helper()
	p.until("the end of "+strconv.Quote(part), func() bool { return !strings.Contains(p.screen(), part) })
}

// resize waits for tmux to tell the program, which it does in its own time.
func (p *pane) resize(width int) {
	p.tmux("resize-window", "-x", strconv.Itoa(width))
	tty, err := os.OpenFile(p.fact("#{pane_tty}"), os.O_RDONLY|syscall.O_NOCTTY, 0)
	if err != nil {
		p.t.Fatal(err)
	}
	defer tty.Close()
	p.until("the new size", func() bool {
		_, columns, _ := pty.Getsize(tty)
		return columns == width
	})
}

const emptyBox = "› Say what to do"

func (p *pane) open(args string) {
	p.t.Helper()
	p.keys("belay "+args, "Enter")
	p.sees(emptyBox, " · ") // The status line comes only when the chat has the keys.
}

// turn sends what is in the box with some more keys, and waits for a reply and for the turn's end.
func (p *pane) turn(reply string, keys ...string) {
	p.t.Helper()
	p.keys(append(keys, "Enter")...)
	p.sees(reply)
	p.loses("Esc stops")
}

// inReview presses keys once the review takes them, which it shows by making them bold.
func (p *pane) inReview(keys ...string) {
	p.t.Helper()
	ready := regexp.MustCompile(`\x1b\[(0;)?1mr\x1b`)
	p.until("the review to be ready", func() bool { return ready.MatchString(p.tmux("capture-pane", "-p", "-e")) })
	p.keys(keys...)
}

func (p *pane) lastRequest() string {
	all := p.model.Requests()
	return all[len(all)-1].Last()
}

func TestAChatInATerminalFromAskToReview(t *testing.T) {
	t.Parallel()
	reached, release := make(chan struct{}), make(chan struct{})
	u := newUser(t, map[string]string{"a.txt": "one\n1\n2\n3\n4\n5\n6\n7\ntwo\n", "my notes.md": "Note.\n"},
		testkit.After(func() { close(reached); <-release }, callEdit("a.txt", "one", "ONE")),
		callEdit("a.txt", "too", "TWO"), callEdit("a.txt", "two", "2"), callEdit("a.txt", "two", "TWO"),
		testkit.Say("## Result\n\n- Both are **done**"), testkit.Say("Noted."))
	p := u.inTmux(80, 24)
	p.open("")
	p.keys("Fix @a.t")
	p.sees("▸ @a.txt")
	p.keys("Tab", "by @not")
	p.sees(`▸ @"my notes.md"`)
	p.keys("Tab", "M-Enter", "second line", "Enter")
	<-reached
	mustHold(t, p.lastRequest(), "Fix @a.txt by @\"my notes.md\" \nsecond line", "Note.")

	// What is typed before and after an ask appears is a message, although it is made of answers.
	p.keys("say")
	p.sees("› say")
	close(release)
	p.sees("? Edit a.txt", "+ONE", "Press Tab to answer")
	p.keys("yay")
	p.sees("› sayyay")
	p.keys("Enter", "Tab", "Enter")
	p.sees("enter is no answer here")
	p.keys("why") // Nor is a word that ends in an answer.
	p.sees("› why")
	p.keys("C-u", "Tab")
	u.mustHave("a.txt", "one\n1\n2\n3\n4\n5\n6\n7\ntwo\n")
	p.keys("y", "y", "Enter")
	p.sees("old_string was not found", "+2")
	mustHold(t, p.model.Requests()[1].Raw, "sayyay")
	p.keys("Tab", "t")
	p.sees("Why not?")
	p.keys("use capitals", "Enter")
	p.sees("You denied this. use capitals", "+TWO")
	p.keys("Tab", "also") // A word is no answer, although its first letter would be.
	p.sees("› also")
	p.keys("C-u", "Tab", "y")
	p.sees("• Both are done", "Changed 1 file")
	p.loses("Esc stops")
	if n := len(p.model.Requests()); n != 5 {
		t.Errorf("the model was called %d times", n)
	}

	p.keys("C-y")
	p.sees("Change 1 of 2: a.txt:1", "-one")
	p.inReview("r")
	p.sees("That took back the hunk at a.txt:1.", "Change 1 of 1: a.txt:9")
	u.mustHave("a.txt", "one\n1\n2\n3\n4\n5\n6\n7\nTWO\n")
	p.turn("Noted.", "c", "Why shout?")
	mustHold(t, p.lastRequest(), "Why shout?", "+TWO")
	p.keys("C-y")
	p.sees("Change 1 of 1")
	p.inReview("k")
	p.sees("No change awaits review.")
	p.keys("C-o", "edit_file", "Enter")
	p.sees("│ a.txt: old_string was not found")
	p.keys("q", "BTab")
	p.sees("acceptEdits mode")

	p.keys("C-d")
	p.sees("To go on: belay chat --resume", "\nshell>")
	p.keys("clear", "Enter")
	p.open("chat -c")
	p.sees("› Why shout?", "Noted.")
	mustHold(t, p.scrollback(), "› Fix @a.txt", "Result\n")
	p.keys("Up", "Up")
	p.loses(emptyBox)
	p.sees("\n\n› sayyay\n  default mode")
}

func TestTheReviewLosesNoWorkToAStrayKey(t *testing.T) {
	t.Parallel()
	const before, changed = "one\n1\n2\n3\n4\n5\n6\n7\ntwo\n", "ONE\n1\n2\n3\n4\n5\n6\n7\nTWO\n"
	u := newUser(t, map[string]string{"a.txt": before}, callEdit("a.txt", "one", "ONE"), callEdit("a.txt", "two", "TWO"), testkit.Say("Done."))
	u.belay(0, "run", "--mode", "acceptEdits", "go")
	p := u.inTmux(80, 24)
	p.open("chat -c")

	// Keys that are typed ahead reach the box or a review that is not ready, whichever comes first.
	p.keys("C-y", "r", "r", "r")
	p.inReview("Escape")
	p.loses("Change 1")
	for _, word := range []string{"revert it", "Keep going", "print", "why r"} {
		p.keys("C-u", "C-y")
		p.inReview(word)
		p.sees("› " + word)
	}
	p.keys("C-u", "C-y")
	p.inReview("u")
	p.sees("Change 1 of 2", "You have reverted nothing")
	u.mustHave("a.txt", changed)

	p.inReview("r", "r", "r")
	p.sees("Change 1 of 1: a.txt:9", "u undo the revert")
	p.inReview("u")
	p.sees("Change 1 of 2", "That brought back the change that you reverted: a.txt:1. r reverts it again.")
	u.mustHave("a.txt", changed)

	p.inReview("Right", "r")
	p.sees("Change 1 of 1: a.txt:1")
	p.inReview("u")
	p.sees("Change 2 of 2")

	p.inReview("Left", "r")
	p.sees("Change 1 of 1")
	p.inReview("r")
	p.sees("/redo restores the last that you reverted.")
	u.mustHave("a.txt", before)
	p.keys("/redo", "Enter")
	p.until("the hunk to come back", func() bool { return strings.Contains(testkit.Read(t, filepath.Join(u.project, "a.txt")), "TWO") })
}

func TestTheReviewReturnsToTheHunkThatItRestores(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil, callWrite("a", "x\n"), callWrite("b", "x\n"), callWrite("c", "x\n"), testkit.Say("Done."))
	u.belay(0, "run", "--mode", "acceptEdits", "go")
	p := u.inTmux(100, 24)
	p.open("chat -c")
	p.keys("C-y")
	p.inReview("Right", "r")
	p.sees("Change 2 of 2: c")
	p.inReview("Left", "k")
	p.sees("Change 1 of 1: c")
	p.inReview("u")
	p.sees("That brought back the change that you reverted: b, ", "Change 1 of 2: b")
}

func TestAResumedChatLooksLikeTheLiveOne(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil, callBash("seq 3"), callBash("true"), callBash("echo no; false"), testkit.Say("Done."))
	p := u.inTmux(120, 40, "BELAY_MODE=auto")
	const turn = "› go\n\n● Run seq 3\n  2\n  3\n● Run true\n✗ Run echo no; false\n  no\n  [Exit code 1.]\n\nDone.\n"
	p.open("")
	p.turn("Done.", "go")
	p.sees(turn, "context ")
	context := regexp.MustCompile(`context \d+%`).FindString(p.screen())
	p.keys("C-d")
	p.sees("\nshell>")
	p.keys("clear", "Enter")
	p.loses("Done.")
	p.open("chat -c")
	p.sees(turn, context)
	p.turn("── Session", "/new")
	p.loses(context)
}

func TestTheStatusLineSaysThatTheSandboxIsYetToBeChosen(t *testing.T) {
	t.Parallel()
	p := newUser(t, nil).inTmux(80, 24, "BELAY_SANDBOX=auto")
	p.open("")
	p.sees("default mode · sandbox: auto · scripted")
}

func TestTheInputBox(t *testing.T) {
	t.Parallel()
	reached := make(chan struct{})
	u := newUser(t, map[string]string{"secret.txt": "canary"},
		testkit.Say("Reply 1."), testkit.Say("Reply 2."), testkit.Say("Reply 3."), testkit.Say("Reply 4."), testkit.Hang(reached), testkit.Say("Reply 5."))
	p := u.inTmux(200, 50, `EDITOR=sh -c 'printf " and more\r\n" >> "$0"'`)
	p.open("chat")
	p.until("the cursor to be in the box", func() bool { return p.fact("#{cursor_x}") == "2" })

	pasted := "!touch canary\n\tsee @secret.txt\n" + strings.Repeat("line\n", 300) + "end"
	p.tmux("set-buffer", pasted)
	p.tmux("paste-buffer", "-p")
	p.sees("› [Text 1: 303 lines]")
	p.turn("Reply 1.")
	if sent := p.lastRequest(); !strings.Contains(sent, pasted) || strings.Count(sent, "canary") != 1 {
		t.Errorf("the paste became %q", sent)
	}

	p.keys("Up") // Unfolded, it would run as a command.
	p.sees("› [Text 1: 303 lines]")
	p.keys("C-u", "!echo $((6*7))", "Enter")
	p.sees("\n42\n", "+ The output of echo")
	p.keys("Explain", "C-g")
	p.sees("› Explain and more")
	p.turn("Reply 2.")
	mustHold(t, p.lastRequest(), "Explain and more", "42")

	p.keys("C-x", "explain", "Enter")
	p.sees("This takes back turn 2")
	p.turn("Reply 3.", " again")
	if sent := p.model.Requests()[2].Raw; strings.Contains(sent, "Reply 2.") || !strings.Contains(sent, "Explain and more again") {
		t.Errorf("the edited message went as %s", sent)
	}

	p.turn("Reply 4.", "/ini", "Enter")
	mustHold(t, p.lastRequest(), "write an AGENTS.md")

	p.keys("C-r", "again", "Enter", "Enter")
	<-reached
	p.keys("steer", "Enter")
	p.sees("› steer\n\n"+emptyBox, "Esc stops")
	p.keys("Escape")
	p.sees("Stopped.")
	p.loses("Esc stops")
	if all := p.scrollback(); strings.Count(all, "› steer") != 1 {
		t.Errorf("the message that steered is not there once:\n%s", all)
	}
	p.turn("Reply 5.", "go on")

	p.turn("── Session", "/new")
	p.keys("/resume", "Enter")
	p.sees("Resume a session:")
	if all := p.scrollback(); strings.Count(all, "Began session") != 1 {
		t.Errorf("the answer to /new is not there once:\n%s", all)
	}
	p.keys("Enter")
	p.until("the session's past", func() bool { return strings.Count(p.scrollback(), "Reply 5.") == 2 })
}

func TestANewChatHasNothingToRewind(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil, callWrite("made", "x"), testkit.Say("Made."))
	u.belay(0, "run", "--mode", "acceptEdits", "go")
	p := u.inTmux(120, 24)
	p.open("")
	p.turn("there is nothing to rewind", "/rewind 1")
	p.keys("BTab") // This begins a session, which still has no turn.
	p.sees("acceptEdits mode")
	p.keys("/rewind 1", "Enter")
	p.until("a second refusal", func() bool { return strings.Count(p.screen(), "there is nothing to rewind") == 2 })

	c := u.onConsole("chat", "--plain-chat")
	c.say("/rewind 1")
	c.await("there is nothing to rewind")
	u.mustHave("made", "x")

	u.belayReading(strings.NewReader("/rewind 1\n"), 0, "chat")
	u.mustLack("made")
}

func TestTheStatusLineAndTheMenusFitEightyColumns(t *testing.T) {
	t.Parallel()
	reached := make(chan struct{})
	u := newUser(t, map[string]string{"f": "x"}, callRead("f"), testkit.Hang(reached))
	p := u.inTmux(80, 24, "BELAY_MODEL=a-long-model-name", "BELAY_MAX_CONTEXT_TOKENS=200000")
	p.open("")
	p.sees("default mode · sandbox: external · a-long-model-name")
	p.keys("/")
	p.sees("▸ /help      List the commands\n  /new       Begin", "\n  1 of ")
	p.keys("C-u", "go", "Enter")
	<-reached
	p.sees("Esc stops · default · external · ctx ", " · a-long-model-name")
	p.keys("C-o", "no such call")
	p.sees("Nothing matches.")
}

func TestALongQuestionIsWithinReachOnASmallScreen(t *testing.T) {
	t.Parallel()
	var options []string
	for i := range 8 {
		options = append(options, fmt.Sprintf("%s end%d", strings.Repeat("word ", 20), i+1))
	}
	p := newUser(t, nil, testkit.Call("ask_question", map[string]any{"question": "Which?", "options": options}), testkit.Say("Noted.")).inTmux(40, 12)
	p.open("")
	p.keys("go", "Enter")
	p.sees("? The model asks", "Which?", "1-8 Choose")
	p.keys("Tab", "End")
	p.sees("end8")
	p.keys("t")
	p.sees("Enter sends")
	p.keys("my own words", "C-c", "8")
	p.sees("Noted.")
	mustHold(t, p.lastRequest(), "end8")
	p.keys("Up")
	p.sees("› my own words")
}

func TestADraftOutlastsTheHistoryAndAStoppedCommandEndsWhole(t *testing.T) {
	t.Parallel()
	p := newUser(t, nil).inTmux(80, 24)
	p.open("")
	p.keys("!echo first", "Enter")
	p.sees("\nfirst\n")
	p.keys("draft", "Up", " edited", "Down")
	p.sees("› draft")
	p.keys("Up", "Enter")
	p.sees("\nfirst edited\n")
	p.keys("Up", "Up")
	p.sees("› draft")

	p.keys("C-u", "!sleep 600 & echo child $!.; wait", "Enter")
	child := regexp.MustCompile(`child (\d+)\.`)
	p.until("the child's id", func() bool { return child.MatchString(p.screen()) })
	pid := child.FindStringSubmatch(p.screen())[1]
	p.keys("C-d")
	p.until("the child to end", func() bool {
		state, _ := exec.Command("ps", "-o", "stat=", "-p", pid).Output()
		return len(state) == 0 || strings.Contains(string(state), "Z")
	})
}

func TestAReplyReachesTheScrollbackWholeAndHarmless(t *testing.T) {
	t.Parallel()
	pieces := make(chan string)
	u := newUser(t, map[string]string{"f": "\x1b]2;from a file\a\x1b[2Jtext\n"}, callRead("f"), testkit.Stream(pieces))
	p := u.inTmux(80, 24, "NO_COLOR=1")
	p.open("chat")
	title := p.fact("#{pane_title}")
	p.keys("go", "Enter")
	for i := range 120 {
		pieces <- fmt.Sprintf("Row %d: `日本語` 👍", i)
		if width, ok := map[int]int{40: 50, 80: 160}[i]; ok {
			p.sees(fmt.Sprint("Row ", i))
			p.resize(width)
		}
		pieces <- " end\n"
	}
	code := "x := \"" + strings.Repeat("long ", 36) + "\""
	pieces <- "```go\n" + code + "\n```\n\x1b]2;model\a\x1b[2J\x1b[31mLast."
	close(pieces)
	p.sees("Last.")
	p.loses("Esc stops")
	p.keys("C-o", "Enter")
	p.sees("from a file")

	all := p.scrollback()
	for i := range 120 {
		if row := fmt.Sprintf("Row %d: 日本語 👍 end", i); strings.Count(all, row) != 1 {
			t.Fatalf("%q is not there once:\n%s", row, all)
		}
	}
	mustHold(t, all, code, "<U+001B>]2;model")
	if now := p.fact("#{pane_title}"); now != title {
		t.Errorf("the title became %q", now)
	}
	if found := regexp.MustCompile(`\x1b\[([\d;]*;)?3[0-8][;m].*`).FindString(p.tmux("capture-pane", "-p", "-e", "-S", "-")); found != "" {
		t.Errorf("there is colour: %q", found)
	}
}

func TestTheTerminalIsUsableAfterASuspendAndAKill(t *testing.T) {
	t.Parallel()
	reached := make(chan struct{})
	p := newUser(t, nil, testkit.Hang(reached)).inTmux(80, 24)
	shellWorks := func(n int) {
		p.keys(fmt.Sprintf("stty -a | grep -o ' icanon' | sed s/$/%d/", n), "Enter")
		p.sees(fmt.Sprint("icanon", n))
		if p.fact("#{cursor_flag}") != "1" {
			t.Error("the cursor is hidden")
		}
	}
	p.open("")
	p.keys("draft", "C-z")
	p.sees("Stopped")
	shellWorks(1)
	p.keys("clear; fg", "Enter")
	p.loses("icanon1")
	p.sees("› draft")
	p.keys("Enter")
	<-reached
	_ = syscall.Kill(p.belayPID(), syscall.SIGTERM)
	p.until("Belay to end", func() bool { return p.belayPID() == 0 })
	shellWorks(2)
}

func TestAFirstRunLeadsToAModel(t *testing.T) {
	t.Parallel()
	p := newUser(t, nil).inTmux(80, 24, "BELAY_BASE_URL=", "BELAY_MODEL=")
	p.keys("belay", "Enter")
	p.sees("Belay has no model yet.")
	p.keys("Enter")
	p.sees("anthropic", "Provider:")
	p.keys("nobody", "Enter")
	p.sees("that is no provider", "▸ Give it the key")
}

func TestPlainChatAndThePager(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil, testkit.Call("write_file", map[string]string{"path": "f", "content": strings.Repeat("line\n", 40)}), testkit.Say("**Made**."))
	p := u.inTmux(80, 24, "PAGER=wc -l | sed 's/^ */paged /'")
	p.keys("belay chat --plain-chat --mode acceptEdits", "Enter")
	p.sees("/help lists the commands")
	p.keys("go", "Enter")
	p.sees("**Made**.\n\n>")
	p.keys("/exit", "Enter")
	p.until("Belay to end", func() bool { return p.belayPID() == 0 })
	p.keys("belay diff", "Enter")
	p.sees("paged 4")
}

// BenchmarkChat times the start up to the status line, and the echo of a key after a session of 1,000 messages has been resumed.
func BenchmarkChat(b *testing.B) {
	u := newUser(b, nil)
	for i := range 500 {
		u.model.Add(testkit.Say(fmt.Sprintf("Reply %d has **marks** and `code`.\n\n- one\n- two\n\n```go\nfunc f() int { return 1 }\n```", i)))
	}
	u.belayReading(strings.NewReader(strings.Repeat("A message.\n", 500)), 0, "chat", "--max-context-tokens", "1000000")
	u.env = append(u.env, "TERM=xterm-256color")
	times := map[string][]time.Duration{}
	timed := func(unit string, f func()) {
		began := time.Now()
		f()
		times[unit] = append(times[unit], time.Since(began))
	}
	for b.Loop() {
		var c *console
		timed("ms-ready", func() { c = u.onConsole(); c.await("default mode") })
		c.press("\x04")
		c.end(0)
		timed("ms-resume", func() { c = u.onConsole("chat", "-c"); c.await("Reply 499") })
		for _, key := range "αβγδεζηθικλμνξοπρστυ" {
			time.Sleep(37 * time.Millisecond) // Keys fall anywhere between two frames.
			timed("ms-key", func() { c.press(string(key)); c.await(string(key)) })
		}
		c.press("\x03\x04")
		c.end(0)
	}
	b.ReportMetric(0, "ns/op")
	for unit, all := range times {
		slices.Sort(all)
		b.ReportMetric(float64(all[len(all)/2].Microseconds())/1000, unit)
	}
}

func TestInitDraftsAGuideAndItsAskRingsTheBell(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil, testkit.Call("write_file", object{"path": "AGENTS.md", "content": "Run make.\n"}), testkit.Say("Drafted."))
	p := u.inTmux(80, 24)
	p.open("")
	hasRung := func() bool { return p.fact("#{window_bell_flag}") == "1" }
	if hasRung() {
		t.Error("the bell rang at the start")
	}
	p.keys("/init ", "Enter")
	p.sees("+Run make.")
	mustHold(t, p.lastRequest(), "AGENTS.md")
	p.until("the bell", hasRung)
}

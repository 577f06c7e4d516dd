//go:build unix

package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"belay/internal/config"
	"belay/internal/testkit"
	"belay/internal/workspace"
	"belay/server/agent"
	"belay/server/command"
	"belay/tools"
)

// A console is Belay on a terminal.
type console struct {
	t    testing.TB
	cmd  *exec.Cmd
	tty  *os.File
	text string // all that it has printed
	seen int    // how much of that has been waited for
}

func (u *user) onConsole(args ...string) *console {
	c := &console{t: u.t, cmd: u.command(args...)}
	c.cmd.Env = append(c.cmd.Env, "NO_COLOR=1")
	var err error
	if c.tty, err = pty.StartWithSize(c.cmd, &pty.Winsize{Rows: 40, Cols: 200}); err != nil {
		u.t.Fatal(err)
	}
	hung := time.AfterFunc(2*time.Minute, func() { _ = c.cmd.Process.Kill() })
	u.t.Cleanup(func() {
		hung.Stop()
		_ = c.cmd.Process.Kill()
		_ = c.cmd.Wait()
		c.tty.Close()
	})
	return c
}

func (c *console) read() bool {
	buf := make([]byte, 4096)
	n, err := c.tty.Read(buf)
	c.text += strings.ReplaceAll(string(buf[:n]), "\r", "")
	return err == nil
}

// await waits for each part in turn.
func (c *console) await(parts ...string) {
	c.t.Helper()
	for _, part := range parts {
		for !strings.Contains(c.text[c.seen:], part) {
			if !c.read() {
				c.t.Fatalf("Belay ended without printing %q:\n%s", part, c.text)
			}
		}
		c.seen += strings.Index(c.text[c.seen:], part) + len(part)
	}
}

func (c *console) press(keys string) { _, _ = io.WriteString(c.tty, keys) }

// editing is what Belay prints when it starts to read a line.
const editing = "\x1b[?2004h"

func (c *console) say(keys string) {
	c.t.Helper()
	c.await(editing + "> ")
	c.press(keys + "\r")
}

// answer waits for an ask that shows the parts, and answers it.
func (c *console) answer(keys string, parts ...string) {
	c.t.Helper()
	c.await(append(parts, editing+"? ")...)
	c.press(keys + "\r")
}

// end waits for Belay to exit, and returns the number of asks that it made.
func (c *console) end(want exit) (asks int) {
	c.t.Helper()
	for c.read() {
	}
	if _ = c.cmd.Wait(); c.cmd.ProcessState.ExitCode() != int(want) {
		c.t.Fatalf("Belay ended with %v, want %d:\n%s", c.cmd.ProcessState, int(want), c.text)
	}
	return strings.Count(c.text, "[n] Deny")
}

func TestChatStreamsAndCtrlCStopsOnlyTheTurn(t *testing.T) {
	unfinished := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"Once upon a time"}}]}`+"\n\n")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}
	u := newUser(t, nil, unfinished, callWrite("new", "x"), callBash("echo start''ed; sleep 600"), testkit.Say("Still here."))
	c := u.onConsole("chat")
	c.say("a story")
	c.await("Once upon a")
	c.press("\x03")
	c.await("Cancelled.")

	c.say("an ask")
	c.await(editing + "? ")
	c.press("\x03")
	c.await("Cancelled.")

	c.say("/mode auto")
	c.say("a command")
	c.await("started")
	c.press("\x03")
	c.await("Cancelled.")

	c.say("hello")
	c.await("Still here.")
	c.say("/exit")
	c.end(0)
	u.mustLack("new")
}

func TestChatEditsTheLine(t *testing.T) {
	u := newUser(t, nil)
	c := u.onConsole("chat")
	for _, line := range []struct{ keys, want string }{
		{"wörlx\x7fd\x01hello ", "hello wörld"},
		{"\x1b[A again", "hello wörld again"},
		{"dropped\x03ac\x1b[Db", "abc"},
		{"see \x1b[200~one\r\n\ttwo\r\x1b[201~there", "see one\n\ttwo\nthere"},
		{"Alt-Enter\x1b\rbreaks", "Alt-Enter\nbreaks"},
		{"Alt-Backspace\x1b\x7f eats nothing", "Alt-Backspace eats nothing"},
	} {
		u.model.Add(testkit.Say("Heard."))
		c.say(line.keys)
		c.await("Heard.")
		mustHold(t, u.lastTold(), ">\n"+line.want+"\n<")
	}
	c.say("/hel\t")
	c.await("/undo")
	c.say("/nonsense")
	c.await("no command /nonsense", editing)
	c.press("\x04")
	c.end(0)
}

func TestAnAskShowsTheDiffAndWaitsForItsAnswer(t *testing.T) {
	change := callEdit("a.txt", "old", "new\u202e")
	u := newUser(t, map[string]string{"a.txt": "keep\nold\n"}, change, testkit.Say("Left."), change, testkit.Say("Changed."))
	c := u.onConsole("chat")
	c.say("change it")
	c.answer("", "Edit a.txt", " keep\n-old\n+new<U+202E>\n", "[y] Allow")
	c.answer("maybe")
	c.answer("n too soon")
	c.await("Left.")
	mustHold(t, u.lastTold(), "Denied", "too soon")
	u.mustHave("a.txt", "keep\nold\n")

	c.say("now")
	c.answer("y")
	c.await("Changed.")
	u.mustHave("a.txt", "keep\nnew\u202e\n")
	c.say("/undo")
	c.say("/exit")
	c.end(0)
	u.mustHave("a.txt", "keep\nold\n")
}

func TestKeysTypedEarlyNeverAnswerAnAsk(t *testing.T) {
	thinking, typed := make(chan struct{}), make(chan struct{})
	u := newUser(t, nil, testkit.After(func() { close(thinking); <-typed }, callWrite("new", "x")), testkit.Say("Left."), testkit.Say("Heard."))
	c := u.onConsole("chat")
	c.say("go")
	<-thinking
	c.press("yes\r")
	c.await("yes\n") // the terminal's own echo
	close(typed)
	c.answer("n", "Create new")
	c.await("Left.", "Heard.")
	u.mustLack("new")
	mustHold(t, u.lastTold(), ">\nyes\n<")
}

func TestASpareAnswerBeginsNoTurn(t *testing.T) {
	thinking, typed := make(chan struct{}), make(chan struct{})
	u := newUser(t, nil, callWrite("a", "x"), callWrite("b", "x"),
		testkit.After(func() { close(thinking); <-typed }, testkit.Say("Made.")), testkit.Say("Heard."), testkit.Say("Agreed."))
	c := u.onConsole("chat")
	c.say("go")
	c.answer("y\ry", "Create a")
	c.answer("n", "Create b")
	<-thinking
	c.press("Yes\ryes, and more\r")
	c.await("yes, and more\n") // the terminal's own echo
	close(typed)
	c.await("Made.", `Ignored "y"`, `Ignored "Yes"`, "Heard.")
	mustHold(t, u.lastTold(), ">\nyes, and more\n<")
	u.mustLack("b")

	c.say("y") // After a turn without an ask, it is a message.
	c.await("Agreed.")
	mustHold(t, u.lastTold(), ">\ny\n<")
}

func TestTheModelsQuestionTakesANumberOrWords(t *testing.T) {
	question := testkit.Call("ask_question", map[string]any{"question": "Which?", "options": []string{"Tabs", "Spaces"}})
	u := newUser(t, nil, question, question, testkit.Say("Thanks."))
	c := u.onConsole("run", "go")
	c.answer("2", "Which?", "[1] Tabs", "[2] Spaces")
	c.answer("no idea")
	c.end(0)
	mustHold(t, u.model.Requests()[2].Raw, "answered: Spaces", "answered: no idea")
}

func TestALimitOffersToGoOn(t *testing.T) {
	u := newUser(t, nil, callRead("a"), callRead("b"), testkit.Say("So far."))
	c := u.onConsole("run", "--max-turns", "1", "go")
	c.answer("y", "max-turns")
	c.answer("n", "Read b", "max-turns")
	c.await("So far.")
	c.end(exitLimit)
}

func TestTheManualHasEveryCommandAndTool(t *testing.T) {
	page := testkit.Read(t, "../../docs/usage.md")
	for _, command := range command.List(agent.NewProject(workspace.New([]string{t.TempDir()}, nil), agent.Options{Sources: config.Sources{Dirs: config.Dirs{Config: t.TempDir()}}})) {
		mustHold(t, page, "`"+command.Name)
	}
	all, _ := tools.New(nil)
	for _, tool := range all.BehindSearch().Specs(tools.Offer{Named: true}) {
		mustHold(t, testkit.Read(t, "../../docs/tools.md"), "`"+tool.Name+"`")
	}
}

func TestChatReadsAPipeAMessageALine(t *testing.T) {
	u := newUser(t, nil, testkit.Say("One."), testkit.Say("Two."))
	cmd := u.command("chat")
	cmd.Stdin = strings.NewReader("first\r\n\nsecond")
	if out, err := cmd.Output(); err != nil || string(out) != "One.\nTwo.\n" {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestStandingRulesLastAsPromisedAndCanBeRevoked(t *testing.T) {
	done := testkit.Say("Done.")
	u := newUser(t, nil, callBash("touch a"), callBash("mkdir b"), callBash("touch c && mkdir d"), done)
	c := u.onConsole("run", "go")
	c.answer("a", "touch a", "`touch`")
	c.answer("s", "mkdir b")
	if asks := c.end(0); asks != 2 {
		t.Errorf("there were %d asks", asks)
	}
	stdout, _ := u.belay(0, "rules")
	mustHold(t, stdout, "1. touch (this project)", "2. mkdir (this session)")

	try := func(want exit, command string, flags ...string) {
		t.Helper()
		u.model.Add(callBash(command), done)
		u.belay(want, append([]string{"run", "go"}, flags...)...)
	}
	try(0, "mkdir e", "--continue")
	u.belay(0, "rules", "revoke", "2")
	try(exitUnanswered, "mkdir f", "--continue")
	try(0, "touch g")
	try(exitUnanswered, "touch h", "--tools", "run_bash", "--sandbox", "none")
	u.belay(0, "rules", "revoke", "all")
	try(exitUnanswered, "touch i")
}

func TestApprovePlanHoldsTheFirstActionOfATurn(t *testing.T) {
	plan := testkit.Call("todo_append", map[string]string{"id": "1", "content": "Make two files"})
	u := newUser(t, nil, plan, callWrite("refused", ""), testkit.Say("Stopped."), callWrite("a", ""), callWrite("b", ""), testkit.Say("Done."))
	c := u.onConsole("chat", "--mode", "auto", "--approve-plan")
	c.say("go")
	c.answer("n", "Approve the plan", "Make two files", "Create refused")
	c.say("go on")
	c.answer("y", "Approve the plan")
	c.say("/exit")
	if asks := c.end(0); asks != 2 {
		t.Errorf("there were %d asks", asks)
	}
	u.mustLack("refused")
	u.mustHave("b", "")
}

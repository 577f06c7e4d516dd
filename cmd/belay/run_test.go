//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"belay/internal/chat"
	"belay/internal/testkit"
)

func callBash(command string, rights ...string) testkit.Step {
	args := map[string]any{"command": command}
	for _, right := range rights {
		args[right] = true
	}
	return testkit.Call("run_bash", args)
}

func callRead(path string) testkit.Step {
	return testkit.Call("read_file", map[string]string{"path": path})
}

func callWrite(path, content string) testkit.Step {
	return testkit.Call("write_file", map[string]string{"path": path, "content": content})
}

func callEdit(path, old, with string) testkit.Step {
	return testkit.Call("edit_file", map[string]string{"path": path, "old_string": old, "new_string": with})
}

var mustHold = testkit.Contains

// lastTold returns the last message that the model was sent.
func (u *user) lastTold() string {
	requests := u.model.Requests()
	return requests[len(requests)-1].Last()
}

func (u *user) mustHave(name, want string) {
	u.t.Helper()
	if got := testkit.Read(u.t, u.project, name); got != want {
		u.t.Errorf("%s holds %q, want %q", name, got, want)
	}
}

func (u *user) mustLack(name string) {
	u.t.Helper()
	if _, err := os.Lstat(filepath.Join(u.project, name)); err == nil {
		u.t.Errorf("%s exists", name)
	}
}

// unsetEnv removes variables, so that a config file can have its say.
func (u *user) unsetEnv(names ...string) {
	u.env = slices.DeleteFunc(u.env, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})
}

func parseEvents(t *testing.T, stdout string) (events []chat.Event, done chat.Event) {
	t.Helper()
	for line := range strings.Lines(stdout) {
		done = chat.Event{}
		if err := json.Unmarshal([]byte(line), &done); err != nil || done.Type == "" {
			t.Fatalf("%q is no event: %v", line, err)
		}
		events = append(events, done)
	}
	if done.Type != chat.EventDone {
		t.Fatalf("the last event is not done:\n%s", stdout)
	}
	return events, done
}

func TestRunPrintsTheReplyAloneOnStandardOutput(t *testing.T) {
	u := newUser(t, map[string]string{"a.txt": "old\n"}, callEdit("a.txt", "old", "new"), callBash("cat a.txt; exit 7"), testkit.Say("All done."))
	stdout, stderr := u.belay(0, "run", "--mode", "auto", "change", "it")
	if stdout != "All done.\n" {
		t.Errorf("standard output is %q", stdout)
	}
	mustHold(t, stderr, "auto mode · sandbox: external", "● Edit a.txt", "-old\n+new\n", "● Run cat a.txt", "  new\n", "Exit code 7")
	mustHold(t, u.model.Requests()[0].Last(), "<user_input id=", "\nchange it\n")
	u.mustHave("a.txt", "new\n")
}

func TestLongOutputShowsItsStartAndItsEnd(t *testing.T) {
	u := newUser(t, nil, callBash("seq 100"), callBash("seq 101 131"), testkit.Say("Done."))
	_, stderr := u.belay(0, "run", "--mode", "auto", "go")
	mustHold(t, stderr, "  20\n  … 70 lines\n  91\n", "  100\n● Run", "  120\n  … 1 line\n  122\n")
}

func TestRunReadsItsPromptFromStandardInput(t *testing.T) {
	u := newUser(t, nil, testkit.Say("Yes."))
	cmd := u.command("run", "-")
	cmd.Stdin = strings.NewReader("\ufeffone\ntwo\n")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	mustHold(t, u.lastTold(), ">\none\ntwo\n<")
}

func TestHowARunEnds(t *testing.T) {
	type script = []testkit.Step
	ok, empty := testkit.Say("Fine."), testkit.Say("")
	for _, c := range []struct {
		name   string
		flags  string
		script script
		code   exit
		reason chat.StopReason
		text   string
	}{
		{"done", "", script{ok}, 0, chat.StopDone, "Fine."},
		{"after faulty calls", "", script{testkit.Call("read_file", `{"pa`), testkit.Call("fly", "{}"), testkit.Call("todo_list", ""), ok}, 0, chat.StopDone, "Fine."},
		{"after a denial by the mode", "--mode plan", script{callWrite("new", "x"), ok}, 0, chat.StopDone, "Fine."},
		{"with an answer that was cut off", "", script{testkit.Stopped("Once upon", "length")}, exitLimit, chat.StopLimit, "Once upon"},
		{"after a reply that was cut off", "--mode auto", script{testkit.Cut("write_file", `{"path":"new","content":"x"}`), ok}, 0, chat.StopDone, "Fine."},
		{"refused by the server", "", script{testkit.Fail(401, `{"error":{"message":"wrong key"}}`)}, exitError, chat.StopError, "wrong key"},
		{"a web page for a reply", "", script{testkit.Raw("text/html", "<html>Sign in</html>")}, exitError, chat.StopError, "Sign in"},
		{"empty replies", "", script{empty, empty, empty}, exitError, chat.StopError, "empty replies"},
		{"nothing to continue", "--continue", nil, exitError, chat.StopError, "no session"},
		{"an unknown session", "--resume 0123", nil, exitError, chat.StopError, "0123"},
		{"two sessions", "--continue --resume 0123", nil, exitUsage, chat.StopError, "not both"},
		{"a bad setting", "--max-turns many", nil, exitUsage, chat.StopError, "must be a whole number"},
		{"an unknown tool", "--tools bash", nil, exitUsage, chat.StopError, `no tool "bash"`},
		{"a bad base URL", "--base-url ftp://", nil, exitUsage, chat.StopError, "--base-url is not"},
		{"a bad local server", "--base-url= --local-servers ftp://", nil, exitUsage, chat.StopError, "--local-servers is not"},
		{"a key that is not set", "--api-key-env NO_SUCH_KEY", nil, exitUsage, chat.StopError, "NO_SUCH_KEY"},
		{"no model", "--base-url= --model=", nil, exitUsage, chat.StopError, "Ollama"},
		{"a limit", "--max-turns 1", script{callRead("a"), testkit.Say("Half done.")}, exitLimit, chat.StopLimit, "Half done."},
		{"no one to ask", "", script{callWrite("new", "x"), ok}, exitUnanswered, chat.StopDone, "Fine."},
	} {
		t.Run(c.name, func(t *testing.T) {
			u := newUser(t, nil, c.script...)
			stdout, _ := u.belay(c.code, append([]string{"run", "--json", "go"}, strings.Fields(c.flags)...)...)
			if _, done := parseEvents(t, stdout); done.StopReason != c.reason || !strings.Contains(done.Text, c.text) {
				t.Errorf("got %+v, want %s with %q", done, c.reason, c.text)
			}
			u.mustLack("new")
		})
	}
}

func TestBadUsage(t *testing.T) {
	for _, args := range []string{"run", "run --nonsense go", "fly", "audit", "audit fly", "chat extra", "chat --mode yolo", "rules revoke 9"} {
		if stdout, stderr := newUser(t, nil).belay(exitUsage, strings.Fields(args)...); stdout != "" || stderr == "" {
			t.Errorf("belay %s printed %q and %q", args, stdout, stderr)
		}
	}
	u := newUser(t, nil)
	u.project = u.home
	_, stderr := u.belay(exitUsage, "run", "go")
	mustHold(t, stderr, "home folder")
}

func TestAModelThatIsDownCostsOnlyTheTurn(t *testing.T) {
	// It drops each connection, rather than leave a closed port for another to take.
	down := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(down.Close)
	t.Parallel() // it waits between retries
	u := newUser(t, nil, testkit.Say("Back."))
	_, stderr := u.belay(exitError, "run", "--base-url", down.URL+"/v1", "first")
	mustHold(t, stderr, "belay: ", down.Listener.Addr().String())
	u.belay(0, "run", "--continue", "second")
	mustHold(t, u.model.Requests()[0].Raw, "first", "second")
}

func TestASignalCancelsARunAndTheSessionGoesOn(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		waiting := make(chan struct{})
		u := newUser(t, nil, callWrite("new", "x"), testkit.Hang(waiting), testkit.Say("Again."))
		var stdout bytes.Buffer
		cmd := u.command("run", "--json", "--mode", "auto", "go")
		cmd.Stdout = &stdout
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		<-waiting
		_ = cmd.Process.Signal(signal)
		_ = cmd.Wait()
		if _, done := parseEvents(t, stdout.String()); done.StopReason != chat.StopCancelled || cmd.ProcessState.ExitCode() != int(exitCancelled) {
			t.Errorf("%v: got %+v and %v", signal, done, cmd.ProcessState)
		}
		mustHold(t, stdout.String(), "Undo")
		u.belay(0, "run", "--continue", "go on")
	}
}

func TestJSONTellsTheWholeTurn(t *testing.T) {
	u := newUser(t, nil, callWrite("new", "x\n"), callBash("cat new"), testkit.Say("Done."))
	stdout, stderr := u.belay(0, "run", "--json", "--mode", "auto", "go")
	events, done := parseEvents(t, stdout)
	var story []string
	for _, e := range events {
		if e.SessionID != done.SessionID || e.SessionID == "" {
			t.Errorf("%+v lacks the session's id", e)
		}
		if e.Type != chat.EventUsage && e.Type != chat.EventNotice {
			story = append(story, string(e.Type))
		}
	}
	const want = "start tool_call tool_result tool_call tool_output tool_result text done"
	if strings.Join(story, " ") != want || stderr != "" || !slices.Equal(done.Changed, []string{"new"}) {
		t.Errorf("got\n%s%s", stdout, stderr)
	}
}

func TestContinueAndResumeChooseTheSession(t *testing.T) {
	u := newUser(t, nil, slices.Repeat([]testkit.Step{testkit.Say("Noted.")}, 4)...)
	stdout, _ := u.belay(0, "run", "--json", "apples")
	_, first := parseEvents(t, stdout)
	u.belay(0, "run", "pears")
	u.belay(0, "run", "--continue", "more")
	u.belay(0, "run", "--resume", first.SessionID[:6], "more")
	for i, want := range []string{"apples", "pears", "pears", "apples"} {
		if got := regexp.MustCompile("apples|pears").FindAllString(u.model.Requests()[i].Raw, -1); !slices.Equal(got, []string{want}) {
			t.Errorf("request %d speaks of %v, want %s", i, got, want)
		}
	}
}

func TestToolsHidesAndRefusesTheOthers(t *testing.T) {
	u := newUser(t, nil, callBash("touch new"), testkit.Say("No."))
	u.belay(0, "run", "--mode", "auto", "--tools", "read_file,grep", "--tools", "todo_list", "go")
	if got := u.model.Requests()[0].Tools; !slices.Equal(got, []string{"read_file", "grep", "todo_list"}) {
		t.Errorf("the model was offered %v", got)
	}
	mustHold(t, u.lastTold(), `no tool "run_bash"`)
	u.mustLack("new")
}

func TestEachFlagThatADenialNamesWorks(t *testing.T) {
	for name, c := range map[string]struct {
		call  testkit.Step
		flags string
	}{
		"an edit":       {callWrite("new", ""), ""},
		"two commands":  {callBash(`echo a && sh -c "touch 'new'"`), ""},
		"a comma":       {callBash("sh -c 'touch new a,b'"), ""},
		"the network":   {callBash("touch new", "network"), "--mode auto"},
		"no sandbox":    {callBash("touch new"), "--mode auto --sandbox none"},
		"a plan":        {callWrite("new", ""), "--mode auto --approve-plan"},
		"a redirection": {callBash(": > new"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t, nil, c.call, testkit.Say("Denied."))
			_, stderr := u.belay(exitUnanswered, strings.Fields("run go "+c.flags)...)
			u.mustLack("new")
			named := regexp.MustCompile(`To allow it, pass (.*)\.\n`).FindStringSubmatch(stderr)
			if named == nil {
				t.Fatalf("no flag is named in:\n%s", stderr)
			}
			for flag := range strings.SplitSeq(named[1], " or ") {
				if strings.Contains(flag, "once a sandbox works") { // It is a step to take, and no flag.
					continue
				}
				u := newUser(t, nil, c.call, testkit.Say("Done."))
				pasted := exec.Command("sh", "-c", `"$0" run go `+c.flags+" "+flag, binary)
				pasted.Dir, pasted.Env = u.project, u.env
				if out, err := pasted.CombinedOutput(); err != nil {
					t.Fatalf("with %s: %v\n%s", flag, err, out)
				}
				u.mustHave("new", "")
			}
		})
	}
}

func TestEscapeSequencesStayText(t *testing.T) {
	const evil = "\x1b]0;title\a\u009b2J\u202e"
	u := newUser(t, nil,
		callWrite("name"+evil, "line"+evil), callRead("absent"+evil), callBash("cat name*; false # "+evil), testkit.Call(evil, "{}"),
		testkit.Call("todo_append", map[string]string{"id": "1", "content": evil}), testkit.Say("Look "+evil), testkit.Fail(400, evil))
	var all strings.Builder
	for _, args := range [][]string{{"run", "--mode", "auto", "go " + evil}, {"diff"}, {"undo"}, {"sessions", "list"}, {"audit", "show"}} {
		stdout, stderr := u.belay(0, args...)
		all.WriteString(stdout + stderr)
	}
	_, stderr := u.belay(exitError, "run", "again")
	all.WriteString(stderr)
	mustHold(t, all.String(), "Look <U+001B>]0;title<U+0007>")
	if strings.ContainsAny(all.String(), "\x1b\a\u009b\u202e") {
		t.Errorf("a control character got through:\n%q", &all)
	}
}

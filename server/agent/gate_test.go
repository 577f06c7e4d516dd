package agent_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/testkit"
	"belay/server/agent"
)

func rewrite(path string) testkit.Step {
	return testkit.Call("write_file", args{"path": path, "content": "new\n"})
}

func (b *bench) wantFile(name, want string) {
	b.t.Helper()
	if got := testkit.Read(b.t, b.path(name)); got != want {
		b.t.Errorf("%s holds %q, want %q", name, got, want)
	}
}

func TestAFileIsRewrittenOnlyByAModelThatStillSeesIt(t *testing.T) {
	t.Parallel()
	text := strings.Repeat("a line\n", 100) + "end\n"
	for name, c := range map[string]struct {
		before  func(*bench)
		allowed bool
	}{
		"read earlier":    {func(b *bench) { b.turn(read("f")); b.chatter() }, true},
		"read and edited": {func(b *bench) { b.turn(read("f"), edit("f", "end", "END")) }, true},
		"attached":        {func(b *bench) { b.attach("f", text, "look") }, true},
		"summarised":      {func(b *bench) { b.turn(read("f")); b.chatter(); b.do("/compact", testkit.Say("gist")) }, false},
		"read again": {func(b *bench) {
			b.turn(read("f"))
			b.chatter()
			b.do("/compact", testkit.Say("gist"))
			b.turn(read("f"))
		}, true},
		"edited since it was summarised": {func(b *bench) {
			b.turn(read("f"))
			b.chatter()
			b.turn(edit("f", "end", "END"))
			b.do("/compact", testkit.Say("gist"))
		}, false},
		"its output dropped": {func(b *bench) {
			steps := []testkit.Step{read("f")}
			for i := range 30 {
				testkit.Write(b.t, b.path(fmt.Sprint(i)), strings.Repeat("filler\n", 250))
				steps = append(steps, read(fmt.Sprint(i)))
			}
			b.turn(steps...)
			contains(b.t, b.notices(), "dropped old output")
		}, false},
		"rewound":                       {func(b *bench) { b.turn(); b.turn(read("f")); b.do("/rewind 2") }, false},
		"attached to a refused message": {func(b *bench) { b.attach("f", text, strings.Repeat("long ", 20_000)) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBench(t, map[string]string{"f": text}, nil)
			c.before(b)
			b.turn(rewrite("f"))
			if got := testkit.Read(t, b.path("f")) == "new\n"; got != c.allowed {
				t.Errorf("rewritten = %v: %s", got, b.lastRequest().Last())
			}
		})
	}

	b := newBench(t, map[string]string{"f": text}, nil)
	b.turn(testkit.Calls(testkit.ToolCall{Name: "read_file", Args: args{"path": "f"}}, testkit.ToolCall{Name: "write_file", Args: args{"path": "f", "content": ""}}))
	contains(t, b.lastRequest().Last(), "you have not read it")
}

func (b *bench) attach(name, text, message string) {
	if len(message) < 100 {
		b.model.Add(testkit.Say("seen"))
	}
	b.submit(b.t.Context(), agent.Input{Text: message, Attachments: []agent.Attachment{{Path: b.path(name), Text: text}}})()
}

func TestARepairIsAuditedAndTheRepairedCallJudged(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{"f": "a\nb\nc\n"}, nil)
	o := b.send("go", testkit.Call("read_file", args{"file_path": "f", "limit": "2"}), testkit.Call("Bash", args{"cmd": "sudo true"}), testkit.Say("done"))
	contains(t, b.model.Requests()[1].Last(), "2\tb\n[Lines 1-2 of 3")
	contains(t, b.lastRequest().Last(), "Denied")
	contains(t, testkit.Read(t, b.dirs.AuditLog(o.SessionID)), "call_repaired", "file_path was taken for path; limit was converted", "Bash was taken for run_bash")
}

func TestABatchOfEditsIsOneAskAndOneUndo(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{"a": "a\n", "b": "b\n", "c": "c\n"}, config.Values{"mode": "default", "allow": "tool:edit_file"})
	before := tree(t, b.root)
	batch := func(edits ...args) testkit.Step { return testkit.Call("edit_files", args{"edits": edits}) }
	change := args{"path": "a", "old_string": "a", "new_string": "A"}
	all := batch(change, args{"path": "b", "move_to": "sub/b"}, args{"path": "c", "delete": true})
	b.answers = []string{chat.Deny}
	b.turn(all)
	sameTrees(t, "after a denial", tree(t, b.root), before)

	b.answers = []string{chat.Allow}
	b.turn(all)
	if len(b.asks) != 2 {
		t.Fatalf("asked %+v", b.asks)
	}
	contains(t, b.asks[1].Title+b.asks[1].Detail, "Edit a; Move b to sub/b; Delete c", "+A\n", "-c\n")
	b.wantFile("sub/b", "b\n")
	b.do("/undo")
	sameTrees(t, "after undo", tree(t, b.root), before)

	// A rule for edit_file covers what edit_file could have done.
	b.turn(testkit.Call("apply_patch", args{"input": "*** Begin Patch\n*** Update File: a\n@@\n-a\n+A\n*** End Patch"}))
	b.wantFile("a", "A\n")
}

func TestUnsavedWorkIsNeitherMovedNorDeleted(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{"a": "a\n", "latin": "caf\xe9\nx\n"}, nil)
	b.editor.set(b.path("a"), "a\nmine\n")
	for _, e := range []args{{"path": "a", "delete": true}, {"path": "a", "move_to": "b"}} {
		b.turn(testkit.Call("edit_files", args{"edits": []args{e}}))
		contains(t, b.lastRequest().Last(), "a has unsaved changes")
		b.wantFile("a", "a\n")
	}

	// An editor that has misread a file would destroy its bytes on saving an edit.
	b.editor.set(b.path("latin"), "caf\ufffd\nx\n")
	b.turn(edit("latin", "x", "y"))
	contains(t, b.lastRequest().Last(), "open in the wrong encoding")
	b.editor.set(b.path("latin"), "café\nx\n")
	b.turn(testkit.Call("edit_files", args{"edits": []args{{"path": "latin", "move_to": "moved"}}}))
	b.wantFile("moved", "caf\xe9\nx\n")
}

func TestReadOnlyCallsRunSideBySideAndAreShownInOrder(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{"f": "old\n"}, nil)
	var both sync.WaitGroup
	both.Add(2)
	meet := func(w http.ResponseWriter, r *http.Request) { // neither is answered until both have asked
		both.Done()
		both.Wait()
		read("f")(w, r)
	}
	report := func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		testkit.Say(map[bool]string{true: "REPORT ONE", false: "REPORT TWO"}[strings.Contains(string(body), "TASK ONE")])(w, r)
	}
	call := func(name string, a args) testkit.ToolCall { return testkit.ToolCall{Name: name, Args: a} }
	b.turn(testkit.Calls(
		call("explore", args{"task": "TASK ONE"}), call("explore", args{"task": "TASK TWO"}), call("read_file", args{"path": "f"}),
		call("edit_file", args{"path": "f", "old_string": "old", "new_string": "new"}), call("grep", args{"pattern": "."}),
	), meet, meet, report, report)

	results := b.lastRequest().Messages
	for i, want := range []string{"REPORT ONE", "REPORT TWO", "1\told", "Changed f", "f:1:new"} {
		contains(t, results[len(results)-5+i].Content, want)
	}
	var order, open string
	for _, e := range b.events {
		if e.Type == chat.EventToolCall {
			open = e.CallID
		}
		if e.CallID != "" {
			if order += strings.TrimPrefix(string(e.Type), "tool_") + " "; e.CallID != open {
				t.Errorf("a %s event came during another call", e.Type)
			}
		}
	}
	if want := strings.Repeat("call output result ", 2) + strings.Repeat("call result ", 3); order != want {
		t.Errorf("the events were %s", order)
	}
}

func TestAnImageThatIsReadReachesTheModel(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{"a.png": "\x89PNG\r\n\x1a\n\x00", "f": "x"}, nil)
	b.turn(testkit.Calls(testkit.ToolCall{Name: "read_file", Args: args{"path": "a.png"}}, testkit.ToolCall{Name: "read_file", Args: args{"path": "f"}}))
	messages := b.lastRequest().Messages
	if last := messages[len(messages)-1]; last.Role != "user" || len(last.Images) != 1 {
		t.Errorf("the last message is %+v", last)
	}
	b.turn()
	b.mustOnlyGrow()
}

func TestScratchFilesAndDependenciesThroughTheSandbox(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, config.Values{"sandbox": "native"})
	needNative(t, b)
	scratch := "/tmp/" + filepath.Base(filepath.Dir(b.root)) + "-scratch.sh"
	b.turn(testkit.Call("write_file", args{"path": scratch, "content": "echo one\n"}), edit(scratch, "one", "two"),
		bash("sh "+scratch+" >"+scratch+".out"), read(scratch+".out"))
	contains(t, b.lastRequest().Last(), "1\ttwo")
	if _, err := os.Stat(scratch); err == nil {
		t.Error("the scratch file is on the host")
	}

	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	source := strings.TrimSpace(string(goroot)) + "/src/errors/errors.go"
	b.turn(read(source))
	contains(t, b.lastRequest().Last(), "package errors")

	canary := filepath.Join(testkit.Dir(t, map[string]string{"canary": "SECRET"}), "canary")
	for _, step := range []testkit.Step{read(canary), rewrite(canary), read("/etc/hostname"), edit(source, "package errors", "x")} {
		b.turn(step)
		contains(t, b.lastRequest().Last(), "outside the project")
	}
}

func TestTheCostLimitStopsOneEndlessReply(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, config.Values{"price-out": "100", "max-cost-usd": "1"})
	o := b.send("go", testkit.Endless("again and "))
	if o.StopReason != chat.StopLimit || !strings.Contains(o.Text, "has cost $1.00") || len(b.model.Requests()) != 1 {
		t.Errorf("the turn ended with %s: %.200s", o.StopReason, o.Text)
	}
}

func TestTheLoopGuardStopsACircleOfSeveralCalls(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{"a": "a", "b": "b"}, nil)
	for range 50 {
		b.model.Add(read("a"), read("b"))
	}
	if o := b.send("go"); o.StopReason != chat.StopLimit || len(b.model.Requests()) != 23 {
		t.Errorf("after %d requests, the turn ended with %s", len(b.model.Requests()), o.StopReason)
	}
	contains(t, b.lastRequest().Last(), "Do something new")
}

func TestOneReplyThatReadsEverythingAgainIsNoLoop(t *testing.T) {
	t.Parallel()
	project := map[string]string{}
	var reads []testkit.ToolCall
	for i := range 25 {
		project[fmt.Sprint(i)] = "x"
		reads = append(reads, testkit.ToolCall{Name: "read_file", Args: args{"path": fmt.Sprint(i)}})
	}
	b := newBench(t, project, nil)
	b.turn(testkit.Calls(reads...), testkit.Calls(reads...), create("new"))
}

func move(from, to string) testkit.Step {
	return testkit.Call("edit_files", args{"edits": []args{{"path": from, "move_to": to}}})
}

func TestUndoKeepsAMovedFileWhoseOldNameIsTaken(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{"a": "old\n"}, nil)
	b.turn(move("a", "b"))
	testkit.Write(t, b.path("a"), "mine\n")
	contains(t, b.send("/undo").Text, "b: cannot be moved back")
	b.wantFile("a", "mine\n")
	b.wantFile("b", "old\n")
}

func TestAnOpenFileCanBeMovedAndMovedBack(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{"a": "one\r\ntwo\r\n"}, nil)
	b.editor.set(b.path("a"), "one\ntwo\n")
	b.turn(testkit.Call("edit_files", args{"edits": []args{{"path": "a", "old_string": "one", "new_string": "1", "move_to": "b"}}}), read("a"))
	b.wantFile("b", "1\r\ntwo\r\n")
	contains(t, b.lastRequest().Last(), "a: no such file")
	b.turn(move("b", "a"))
	b.wantFile("a", "1\r\ntwo\r\n")
}

func TestAFailureThatDiffersOnlyInItsTimeIsARepeat(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, nil)
	for range 10 {
		b.model.Add(bash(`echo >>runs; n=$(grep -c '' runs); echo "FAIL in 0.0${n}s, ${n}ms"; exit 1`))
	}
	if o := b.send("go"); o.StopReason != chat.StopLimit || len(b.model.Requests()) != 4 {
		t.Errorf("after %d requests, the turn ended with %s", len(b.model.Requests()), o.StopReason)
	}
}

//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"belay/internal/testkit"
	"belay/server/agent/tasks"
)

// obeyPrompts gives the user a model that takes any number of conversations at once. It answers a
// message by running the command that the first one has between « and », and then says "Done.".
// A model runs the one for its name if there is one, as in dear«…». After a conflict it runs redo«…».
func (u *user) obeyPrompts() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var req struct {
			Model    string
			Messages []struct{ Role, Content string }
		}
		if json.NewDecoder(r.Body).Decode(&req) != nil {
			http.NotFound(w, r)
			return
		}
		prompt, last := req.Messages[1].Content, req.Messages[len(req.Messages)-1]
		name := req.Model
		if strings.Contains(last.Content, "conflict") {
			name = "redo"
		}
		found := regexp.MustCompile(name + `«(.*?)»`).FindStringSubmatch(prompt)
		if found == nil {
			found = regexp.MustCompile(`«(.*?)»`).FindStringSubmatch(prompt)
		}
		switch jobs, delegates := strings.CutPrefix(found[1], "delegate "); {
		case last.Role == "tool":
			testkit.Say("Done. "+last.Content)(w, r)
		case delegates:
			testkit.Call("delegate", object{"jobs": strings.Split("«"+strings.ReplaceAll(jobs, " & ", "»\x00«")+"»", "\x00")})(w, r)
		default:
			callBash(found[1])(w, r)
		}
	}))
	u.t.Cleanup(server.Close)
	u.env = append(u.env, "BELAY_BASE_URL="+server.URL+"/v1")
	u.t.Cleanup(func() {
		for _, task := range u.tasks() {
			u.belay(0, "task", "stop", task.ID)
		}
	})
}

func (u *user) startTask(args ...string) string {
	u.t.Helper()
	id, _ := u.belay(0, append([]string{"task", "start"}, args...)...)
	return strings.TrimSpace(id)
}

func (u *user) task(want exit, args ...string) string {
	u.t.Helper()
	stdout, stderr := u.belay(want, append([]string{"task"}, args...)...)
	return stdout + stderr
}

func (u *user) tasks() (all []tasks.Summary) {
	u.t.Helper()
	if err := json.Unmarshal([]byte(u.task(0, "list", "--json")), &all); err != nil {
		u.t.Fatal(err)
	}
	return all
}

// awaitTask waits until the latest task is as a test wants it.
func (u *user) awaitTask(is func(tasks.Summary) bool) {
	u.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(tasks.Poll) {
		all := u.tasks()
		if task := all[len(all)-1]; is(task) {
			return
		} else if time.Now().After(deadline) {
			u.t.Fatalf("the task is still %+v", task)
		}
	}
}

// everything lists all that is in the project, .git too.
func (u *user) everything() (all string) {
	_ = filepath.WalkDir(u.project, func(path string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(path)
		all += fmt.Sprintf("%s %q\n", path, content)
		return nil
	})
	return all
}

func TestATaskWorksInACopyWithAllThatItNeeds(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{"a": "committed\n", "gone": "x\n", ".gitignore": "node_modules\n.venv\ndist\n.env\n"})
	u.useNative()
	u.commitAll()
	u.obeyPrompts()
	for name, text := range map[string]string{
		"a": "uncommitted\n", "node_modules/dep/index.js": "installed\n", ".venv/lib/editable.pth": u.project + "/src\n", ".env": "API_TOKEN=x7Kq2mZp9Lw4Vb8n\n",
	} {
		testkit.Write(t, filepath.Join(u.project, name), text)
	}
	before := u.everything()

	id := u.startTask("--until", "grep -q installed seen",
		"«{ git status --short; git log --format=%s; cat a node_modules/dep/index.js .venv/lib/*.pth .env; ls "+u.project+"/a ../../task.json; } > seen 2>&1; "+
			"echo more >> node_modules/dep/index.js; mkdir dist new; echo x > dist/out; echo x > new/tool; chmod +x new/tool; ln -s a link; rm gone»")
	mustHold(t, u.task(0, "wait", id), "passed", "The check passed")
	folder := u.tasks()[0].Folder
	seen := testkit.Read(t, folder, "seen")
	mustHold(t, seen, " M a\n", "uncommitted\ninstalled\n"+folder+"/src\nAPI_TOKEN=", "a': No such file", "task.json': No such file")
	if u.everything() != before || strings.Contains(seen, "x7Kq") {
		t.Fatalf("the project went from\n%s to\n%s and the task saw\n%s", before, u.everything(), seen)
	}
	mustHold(t, u.task(0, "attach", id), "Run { git status", "Check: grep", "Done.")
	mustHold(t, u.task(0, "diff", id), "+++ b/new/tool", "--- a/gone")

	mustHold(t, u.task(0, "apply", id[:4]), "gone, link, new/tool, seen.")
	info, err := os.Stat(filepath.Join(u.project, "new/tool"))
	if _, gone := os.Stat(folder); err != nil || info.Mode()&0o100 == 0 || gone == nil {
		t.Errorf("the tool is %v (%v), and the copy is gone: %v", info, err, gone)
	}
	u.mustLack("dist")
	u.belay(0, "undo")
	if u.everything() != before {
		t.Errorf("after the undo the project has\n%s", u.everything())
	}
	mustHold(t, u.task(0, "apply", id), "Applied") // Its changes outlast its copy.
	u.task(0, "discard", id)
	mustHold(t, u.task(exitError, "show", id), "no task")
}

func TestFourTasksWhileTheUserEditsAndCommits(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{"f": "1\n\n2\n\n3\n\n4\n\n5\n"})
	u.commitAll()
	u.obeyPrompts()
	editor := u.serve()
	editor.Open("f", testkit.Read(t, u.project, "f"))
	editor.Type("f", "5", "unsaved")
	var ids []string
	for i := 1; i <= 4; i++ {
		var started struct{ ID string }
		editor.Decode(editor.Call("belay/startTask", object{"until": "grep -q unsaved f",
			"text": fmt.Sprintf("«until [ -e ~/go ]; do sleep 0.02; done; sed -i s/^%d/task%[1]d/ f» redo«sed -i 's/^mine/mine and task4/' f»", i)}), &started)
		ids = append(ids, started.ID)
	}
	editor.Type("f", "4", "mine")
	editor.Save("f")
	u.runGit("commit", "-qam", "mine")
	editor.Quit()
	_ = editor.exitCode()
	testkit.Write(t, filepath.Join(u.home, "go"), "")
	for _, id := range ids {
		u.task(0, "wait", id)
	}

	editor = u.serve()
	editor.Expect("belay/tasksChanged", `"passed"`)
	editor.Open("f", testkit.Read(t, u.project, "f"))
	editor.Type("f", "unsaved", "typed since")
	mine := editor.Text("f")
	apply := func(id string) string {
		return string(editor.Call("belay/task", object{"action": "apply", "id": id}).Result)
	}
	mustHold(t, apply(ids[3]), "nothing was applied", "same places in f. To hand that back to the task", "task update", `"conflicts":["f"]`)
	if editor.Text("f") != mine {
		t.Fatalf("a conflict left %q", editor.Text("f"))
	}
	editor.Call("belay/task", object{"action": "update", "id": ids[3]})
	u.task(exitLimit, "wait", ids[3]) // The user has typed over what its check looks for.
	for _, id := range ids {
		mustHold(t, apply(id), "Applied")
	}
	mustHold(t, editor.Text("f"), "task1\n\ntask2\n\ntask3\n\nmine and task4\n\ntyped since\n")
	mustHold(t, string(editor.Call("belay/review", nil).Result), `"turn":4`, `"oldText":"mine\n"`)
	for range ids {
		editor.Call("belay/undo", nil)
	}
	if editor.Text("f") != mine {
		t.Errorf("four undos left %q", editor.Text("f"))
	}
}

func TestAnAskMakesATaskWait(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{"a": ""})
	u.commitAll()
	u.obeyPrompts()
	waits := func(task tasks.Summary) bool { return task.Status == tasks.Waiting }
	id := u.startTask("«git commit --allow-empty -m x»")
	u.awaitTask(waits)
	mustHold(t, u.task(0, "show", id), "git commit", "task answer")
	mustHold(t, u.task(exitError, "apply", id), "still at work")
	_, said := u.belay(0, "run", "«true»", "--mode", "auto")
	mustHold(t, said, "Task "+id+" waits for you")
	mustHold(t, u.task(exitUsage, "answer", id, "maybe"), "the answers are")
	u.task(0, "answer", id, "deny", "not", "yet")
	mustHold(t, u.task(0, "wait", id), "the user refused, and says: not yet")

	u.task(0, "resume", id, "Try again.")
	u.awaitTask(waits)
	u.task(0, "stop", id)
	mustHold(t, u.task(exitCancelled, "wait", id), "stopped")

	u.task(0, "resume", id)
	editor := u.serve()
	editor.Reply(editor.Expect("window/showMessageRequest", "Task "+id+": Run a command"), object{"title": "Allow"})
	mustHold(t, u.task(0, "wait", id), "Exit code")
}

func TestTheCheckPicksAmongAttemptsAndThenTheSmallerDiff(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.obeyPrompts()
	id := u.startTask("--until", "test -e a", "--max-checks", "1", "--model", "wrong,long", "--model", "short", "wrong«touch b» long«seq 9 > a» short«seq 2 > a»")
	mustHold(t, u.task(0, "wait", id), "The best is "+id+".3")
	mustHold(t, u.task(0, "diff", id+".2"), "+9")
	mustHold(t, u.task(exitLimit, "wait", id+".1"), "max-checks")
	u.task(0, "apply", id)
	u.mustHave("a", "1\n2\n")
	if all := u.tasks(); len(all) != 1 || len(all[0].Attempts) != 3 || all[0].Attempts[1].Folder == "" {
		t.Errorf("the tasks are %+v", all)
	}

	// Each call costs a dollar. Alone, an attempt would make five.
	id = u.startTask("--attempts", "2", "--until", "false", "--price-in", "10000", "--max-cost-usd", "4.5", "«date +%N»")
	mustHold(t, u.task(exitLimit, "wait", id), "max-cost-usd")
	if cost := u.tasks()[1].Usage.CostUSD; cost > 6 {
		t.Errorf("the attempts cost $%v", cost)
	}
	for _, args := range [][]string{{"--attempts", "0", "x"}, {"--attempts", "9", "x"}, {" "}, {"--until", "", "x"}, {"--mode", "plan", "x"}} {
		u.task(exitUsage, append([]string{"start"}, args...)...)
	}
}

func TestHelpersWriteInCopiesOfTheirOwn(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{"f": "1\n\n2\n"})
	u.obeyPrompts()
	said, _ := u.belay(0, "run", "--mode", "auto", "--price-in", "1000", "«delegate sed -i s/1/one/ f & sed -i s/2/two/ f & sed -i s/1/uno/ f»")
	u.mustHave("f", "one\n\ntwo\n")
	mustHold(t, said, "Helper 1: Applied", "Helper 3: Not merged, as it conflicts with other changes in f", "+uno")
	if left := u.tasks(); len(left) != 1 || !slices.Equal(left[0].Changed, []string{"f"}) || u.exported().ModelCalls != 8 {
		t.Errorf("after %d model calls, the tasks are %+v", u.exported().ModelCalls, left)
	}
	u.belay(0, "undo")
	u.mustHave("f", "1\n\n2\n")

	// A helper has its parent's mode, in which this command needs an answer.
	said, _ = u.belay(exitUnanswered, "run", "«delegate touch made»")
	mustHold(t, said, "no one to ask")
	u.mustLack("made")
}

func TestAFreshContextReviewsChanges(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{"a b.go": "one\ntwo\n"})
	u.commitAll()
	u.runGit("branch", "-M", "main")
	said, _ := u.belay(0, "review")
	mustHold(t, said, "no changes")
	u.runGit("checkout", "-qb", "feature")
	u.model.Add(callEdit("a b.go", "one", "committed"), testkit.Say("An earlier belief."))
	u.belay(0, "run", "--mode", "auto", "Go.")
	u.runGit("commit", "-qam", "x")
	testkit.Write(t, filepath.Join(u.project, "a b.go"), "committed\nuncommitted\n")

	u.model.Add(callEdit("a b.go", "committed\n", "x"), testkit.Say("Two faults:\n1. **a b.go:2** — it is off by one\n- `absent.go:1`: no such file"))
	events, _ := u.belay(0, "review", "--json")
	if _, done := parseEvents(t, events); len(done.Findings) != 1 || done.Findings[0].Line != 2 || done.Findings[0].Message != "it is off by one" {
		t.Errorf("found %+v", done.Findings)
	}
	requests := u.model.Requests()
	sent := requests[len(requests)-1].Raw
	mustHold(t, sent, "+uncommitted", "there is no tool")
	if strings.Contains(sent, "+committed") || strings.Contains(sent, "earlier belief") {
		t.Errorf("the reviewer was sent %s", sent)
	}
	for _, branch := range []string{"main", "feature"} {
		u.model.Add(testkit.Say("None."))
		u.belay(0, "review", branch)
		mustHold(t, u.lastTold(), "+committed", "+uncommitted")
	}
	_, said = u.belay(exitError, "review", "absent")
	mustHold(t, said, `no branch or task "absent"`)

	editor := u.serve()
	u.model.Add(testkit.Say("a b.go:2: it is off by one"), testkit.Say("None."))
	editor.Call("belay/chat", object{"text": "/review"})
	editor.Expect("textDocument/publishDiagnostics", `"end":{"line":1,"character":11}},"severity":2,"source":"Belay review","message":"it is off by one"`)
	editor.Call("belay/chat", object{"text": "/review"})
	editor.Expect("textDocument/publishDiagnostics", `"diagnostics":[]`)
}

func TestATaskInDocker(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{"a": "old\n", ".gitignore": "node_modules\n"})
	u.useDocker()
	u.commitAll()
	u.obeyPrompts()
	testkit.Write(t, filepath.Join(u.project, "node_modules/dep/index.js"), "installed\n")
	before := u.everything()

	id := u.startTask("--until", "grep -q new a", "«git log --format=%s > seen; git show HEAD:a >> seen; echo new > a; mkdir -p node_modules/dep; echo more >> node_modules/dep/index.js»")
	mustHold(t, u.task(0, "wait", id), "The check passed")
	if u.everything() != before {
		t.Fatalf("the project became\n%s", u.everything())
	}
	u.task(0, "apply", id)
	u.mustHave("seen", "First\nold\n")
	u.mustHave("a", "new\n")
}

//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belay/internal/testkit"
	"belay/server/agent/tasks"
)

// finishTask starts a task, and returns it once it has ended well.
func (u *user) finishTask(args ...string) tasks.Summary {
	u.t.Helper()
	u.task(0, "wait", u.startTask(args...))
	all := u.tasks()
	return all[len(all)-1]
}

func TestATaskChangesNothingThroughHardLinksWithoutTheTrace(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{".gitignore": "node_modules\n", "node_modules/dep": "installed\n", "large": strings.Repeat("x", 11<<20)})
	u.useNative()
	u.commitAll()
	u.obeyPrompts()
	task := u.finishTask("«echo more >> node_modules/other; test -e again && echo more >> node_modules/dep; touch again»")
	u.task(0, "resume", "--no-trace", task.ID)
	u.task(0, "wait", task.ID)
	mustHold(t, testkit.Read(t, task.Folder, "node_modules/dep"), "installed\nmore\n")
	u.mustHave("node_modules/dep", "installed\n")
	if said := u.task(0, "apply", task.ID); strings.Contains(said, "large") {
		t.Errorf("a file that was only copied counts as changed: %s", said)
	}
}

func TestWhatTheUserWritesInPlaceIsNotTheTasksWork(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{"build/target/source.go": "old\n", "large": strings.Repeat("x", 11<<20)})
	u.useNative()
	u.commitAll()
	u.obeyPrompts()
	task := u.finishTask("«touch new»")
	for _, name := range []string{"build/target/source.go", "large"} {
		file, err := os.OpenFile(filepath.Join(u.project, name), os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = file.WriteString("mine\n")
		file.Close()
	}
	if said := u.task(0, "diff", task.ID) + u.task(0, "apply", task.ID); strings.Contains(said, "mine") || strings.Contains(said, "large") {
		t.Error(said)
	}
}

func TestWhatIsLeftOutOfATaskIsNamedAndKept(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{".gitignore": "*.local\n", "settings.local": "old\n", "image": "\x00old"})
	u.commitAll()
	u.obeyPrompts()
	task := u.finishTask(`«echo first > first.local; printf '\0task' > image» redo«echo second > settings.local»`)
	testkit.Write(t, filepath.Join(u.project, "image"), "\x00mine")
	u.task(0, "update", task.ID)
	mustHold(t, u.task(0, "wait", task.ID), "Aside: ")
	mustHold(t, u.task(0, "apply", task.ID), "not applied, as git ignores them", "settings.local")
	u.mustHave("settings.local", "old\n")
	u.mustHave("image", "\x00mine")
	for name, want := range map[string]string{"first.local": "first\n", "settings.local": "second\n", "image": "\x00task"} {
		mustHold(t, testkit.Read(t, u.tasks()[0].Aside, name), want)
	}
}

func TestPackagesAreNotAppliedWhereNoRuleIgnoresThem(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{"action/node_modules/committed": "1\n"})
	u.commitAll()
	u.obeyPrompts()
	task := u.finishTask("«mkdir node_modules __pycache__ target; touch node_modules/a __pycache__/a target/a.go action/node_modules/new»")
	mustHold(t, u.task(0, "apply", task.ID), ": action/node_modules/new, target/a.go.")
	u.mustLack("node_modules")
}

func TestATaskInAPartOfARepositoryGoesByAllOfItsRules(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{".gitignore": "dist/\n", "part/.gitignore": "*.log\n", "part/tracked.log": "1\n"})
	u.commitAll()
	u.runGit("add", "-f", "part/tracked.log")
	u.obeyPrompts()
	u.project = filepath.Join(u.project, "part")
	editor := u.serve()
	var started struct{ ID string }
	editor.Decode(editor.Call("belay/startTask", object{"text": "«mkdir dist; touch dist/out new; echo 2 > tracked.log»"}), &started)
	editor.Expect("belay/tasksChanged", `"status":"done"`)
	mustHold(t, string(editor.Call("belay/task", object{"action": "apply", "id": started.ID}).Result), ": new, tracked.log.")
	u.mustLack("dist")
}

func TestNoPromptOfTheUsersStandsInForAButton(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{"a": ""})
	for _, name := range []string{"task.md", "review.md"} {
		testkit.Write(t, filepath.Join(u.home, ".config/belay/prompts", name), "MY OWN PROMPT")
	}
	u.obeyPrompts()
	id := u.finishTask("«echo line > a»").ID
	editor := u.serve()
	mustHold(t, string(editor.Call("belay/commands", object{}).Result), "MY OWN PROMPT")
	mustHold(t, string(editor.Call("belay/task", object{"action": "review", "id": id}).Result), `"findings":[]`)
	mustHold(t, string(editor.Call("belay/task", object{"action": "apply", "id": id}).Result), "Applied")
	u.mustHave("a", "line\n")
}

func TestRetryLeavesAnAppliedTaskInPlace(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{"a": ""})
	u.obeyPrompts()
	id := u.finishTask("«echo line > a»").ID
	editor := u.serve()
	editor.Call("belay/task", object{"action": "apply", "id": id})
	mustHold(t, string(editor.Call("belay/retry", object{}).Result), "the last turn applied a task")
	u.mustHave("a", "line\n")
}

func TestLinksIntoATasksCopyNameTheProjectOnceApplied(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{"a": ""})
	if err := os.Symlink(filepath.Join(u.project, "a"), filepath.Join(u.project, "old")); err != nil {
		t.Fatal(err)
	}
	u.obeyPrompts()
	u.task(0, "apply", u.finishTask(`«rm old; ln -s "$PWD/a" new»`).ID)
	u.mustLack("old")
	if target, err := os.Readlink(filepath.Join(u.project, "new")); target != filepath.Join(u.project, "a") {
		t.Errorf("the link names %q (%v)", target, err)
	}
}

func TestATasksWorkOutlastsACopyThatSomeoneDeleted(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{"a": ""})
	u.obeyPrompts()
	task := u.finishTask("«echo line >> a»")
	if err := os.RemoveAll(task.Folder); err != nil {
		t.Fatal(err)
	}
	mustHold(t, u.task(0, "diff", task.ID), "+line")
	u.task(0, "resume", task.ID)
	u.task(0, "wait", task.ID)
	u.task(0, "apply", task.ID)
	u.mustHave("a", "line\nline\n")
}

func TestATaskThatWasUndoneCanBeHandedAConflict(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{"a": "old\n"})
	u.obeyPrompts()
	id := u.finishTask("«echo task > a» redo«echo both > a»").ID
	u.task(0, "apply", id)
	u.belay(0, "undo")
	testkit.Write(t, filepath.Join(u.project, "a"), "mine\n")
	mustHold(t, u.task(exitError, "apply", id), "task update")
	u.task(0, "update", id)
	u.task(0, "wait", id)
	u.task(0, "apply", id)
	u.mustHave("a", "both\n")
}

func TestATaskHeedsItsFlagsOrRefusesThem(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.obeyPrompts()
	id := u.finishTask("--model", "first", "«true»").ID
	u.task(0, "resume", "--model", "second", id)
	mustHold(t, u.task(0, "wait", id), "Model:   second")
	u.task(exitUsage, "resume", "--mode", "plan", id)
	u.task(exitUsage, "start", "--add-dir", t.TempDir(), "x")
	u.task(exitUsage, "start", "--model", ",", "x")

	u.env = append(u.env, "BELAY_BASE_URL=", "BELAY_MODEL=")
	mustHold(t, u.task(exitUsage, "start", "x"), "no model found")
	if all := u.tasks(); len(all) != 1 {
		t.Errorf("the tasks are %+v", all)
	}
}

func TestATaskKnowsOfItsCopy(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.model.Add(testkit.Say("Done."))
	u.finishTask("Go.")
	mustHold(t, u.model.Requests()[0].Raw, "It is a copy", "Do not commit")
}

func TestAnAskThatIsAnsweredElsewhereIsWithdrawn(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{"a": ""})
	u.commitAll()
	u.obeyPrompts()
	id := u.startTask("«git commit --allow-empty -m x»")
	u.awaitTask(func(task tasks.Summary) bool { return task.Status == tasks.Waiting })
	editor := u.serve()
	answered := editor.Start("belay/task", object{"action": "answer", "id": id})
	editor.Expect("window/showMessageRequest", "Task "+id)
	editor.Expect("window/showMessageRequest", "Task "+id) // One is the watch's own.
	u.task(0, "answer", id, "deny")
	mustHold(t, string(editor.Wait(answered).Result), `"done"`)
}

func TestAReviewNeedsARepositoryButNoCommit(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{"staged": "first line\n", "untracked": "x\n"})
	_, said := u.belay(exitError, "review")
	mustHold(t, said, "no repository")
	u.runGit("init")
	u.runGit("add", "staged")
	u.model.Add(testkit.Say("None."))
	u.belay(0, "review")
	mustHold(t, u.lastTold(), "+first line", "Not tracked: untracked")
}

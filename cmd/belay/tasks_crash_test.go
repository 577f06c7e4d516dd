//go:build linux

package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"belay/internal/testkit"
	"belay/server/agent/tasks"
)

// killWorkers kills the processes of the user's tasks, which have the project's path among their arguments.
func (u *user) killWorkers() {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		if line, _ := os.ReadFile(path); strings.HasPrefix(string(line), u.binary+"\x00task\x00work\x00"+u.project+"\x00") {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			_ = syscall.Kill(pid, syscall.SIGKILL) // It may have ended.
		}
	}
}

// killSoon runs Belay, and kills it and any task at a random moment.
func (u *user) killSoon(random *rand.Rand, within time.Duration, args ...string) {
	cmd := u.command(args...)
	if err := cmd.Start(); err != nil {
		u.t.Fatal(err)
	}
	time.Sleep(time.Duration(random.Int64N(int64(within))))
	_ = cmd.Process.Kill() // It may have ended.
	_ = cmd.Wait()
	u.killWorkers()
}

func TestTasksSurviveKillsAtAnyMoment(t *testing.T) {
	t.Parallel()
	kills, _ := strconv.Atoi(cmp.Or(os.Getenv("TEST_KILLS"), "12"))
	for round := range kills / 12 {
		random := rand.New(rand.NewPCG(19, uint64(round)))
		u := newUser(t, map[string]string{"f": "1\n\n2\n\n3\n\n4\n\n5\n"})
		u.commitAll()
		u.obeyPrompts()
		began := time.Now()
		first := u.startTask("«true»")
		u.task(0, "wait", first)
		usual := time.Since(began)
		u.task(0, "discard", first)

		for i := 1; i <= 4; i++ {
			args := []string{"--until", fmt.Sprint("test -e made", i), fmt.Sprintf("«sed -i s/^%d/task%[1]d/ f; echo x > made%[1]d» redo«sed -i 's/^mine$/mine too/' f»", i)}
			if u.killSoon(random, usual, append([]string{"task", "start"}, args...)...); len(u.tasks()) < i {
				u.startTask(args...)
			}
		}
		finish := func(id string) {
			_ = u.command("task", "wait", id).Run()
			if !strings.Contains(u.task(0, "show", id), id+": "+string(tasks.Passed)) {
				u.task(0, "resume", id)
			}
			u.task(0, "wait", id)
		}
		for _, task := range u.tasks() {
			u.killSoon(random, usual, "task", "resume", task.ID)
			finish(task.ID)
		}
		testkit.Write(t, filepath.Join(u.project, "f"), "1\n\n2\n\n3\n\nmine\n\n5 and more\n")
		u.runGit("commit", "-qam", "mine")
		before := u.everything()

		for i, task := range u.tasks() {
			if i == 3 {
				mustHold(t, u.task(exitError, "apply", task.ID), "nothing was applied")
				u.task(0, "update", task.ID)
				finish(task.ID)
			}
			u.killSoon(random, usual/2, "task", "apply", task.ID)
			u.task(0, "apply", task.ID)
		}
		u.mustHave("f", "task1\n\ntask2\n\ntask3\n\nmine too\n\n5 and more\n")
		u.mustHave("made4", "x\n")
		if u.belay(0, "undo", "--all"); u.everything() != before {
			t.Fatalf("round %d left\n%s", round, u.everything())
		}
	}
}

// BenchmarkTaskStart starts tasks in a repository of 20,000 files, with as many more in node_modules.
func BenchmarkTaskStart(b *testing.B) {
	u := newUser(b, map[string]string{".gitignore": "node_modules\n"})
	u.useSandbox("native")
	u.obeyPrompts()
	for i := range 20_000 {
		text := strings.Repeat(fmt.Sprintf("// line of file %d\n", i), 25)
		testkit.Write(b, fmt.Sprintf("%s/p%d/q%d/f%d.js", u.project, i/1000, i/20, i), text)
		testkit.Write(b, fmt.Sprintf("%s/node_modules/dep%d/f%d.js", u.project, i/20, i), text)
	}
	u.runGit("init", "-q")
	u.runGit("config", "gc.auto", "0")
	u.commitAll()
	u.runGit("gc", "-q")

	var git, started, passed time.Duration
	for b.Loop() {
		syscall.Sync()
		began := time.Now()
		u.runGit("worktree", "add", "-q", "--detach", filepath.Join(b.TempDir(), "tree"))
		git += time.Since(began)

		syscall.Sync()
		began = time.Now()
		id := u.startTask("--until", `node -e 'require("dep7/f140")'`, "«true»")
		started += time.Since(began)
		u.task(0, "wait", id)
		passed += time.Since(began)
	}
	b.ReportMetric(0, "ns/op")
	for unit, total := range map[string]time.Duration{"s-worktree": git, "s-started": started, "s-passed": passed} {
		b.ReportMetric(total.Seconds()/float64(b.N), unit)
	}
}

//go:build linux

package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"belay/internal/config"
	"belay/internal/testkit"
	"belay/server/agent/tasks"
)

// Four tasks change one file. Kills hit their start, their work and their apply. In the native
// sandbox a copy has hard links to the user's packages, and each task writes to one of those.
func TestTasksSurviveKillsAtAnyMoment(t *testing.T) {
	killRounds(t, 12, func(t *testing.T, k *killer) {
		u := newVictim(t, map[string]string{"f": "1\n\n2\n\n3\n\n4\n\n5\n", ".gitignore": "node_modules\n", "node_modules/dep": "installed\n"})
		if k.IntN(2) == 0 {
			u.useNative()
		}
		u.commitAll()
		u.obeyPrompts()
		stored := func() []*tasks.Task {
			groups, err := tasks.NewStore(config.Dirs{Data: u.dataDir()}, u.project).List()
			if err != nil {
				t.Fatal(err)
			}
			return slices.Concat(groups...)
		}
		finish := func(i int) {
			for kills := 0; stored()[i].Status != tasks.Passed && kills < 4; kills++ {
				k.kill(u, "task", "resume", stored()[i].ID)
			}
			if task := stored()[i]; task.Status != tasks.Passed {
				u.task(0, "resume", task.ID)
				u.task(0, "wait", task.ID)
			}
		}
		for i := 1; i <= 4; i++ {
			for len(stored()) < i {
				const prompt = "«sed -i s/^%d/task%[1]d/ f; echo more >> node_modules/dep && echo x > made%[1]d» redo«sed -i 's/^mine$/mine too/' f»"
				k.kill(u, "task", "start", "--until", fmt.Sprint("test -e made", i), fmt.Sprintf(prompt, i))
			}
			finish(i - 1)
		}
		u.mustHave("f", "1\n\n2\n\n3\n\n4\n\n5\n")
		u.mustHave("node_modules/dep", "installed\n")
		testkit.Write(t, filepath.Join(u.project, "f"), "1\n\n2\n\n3\n\nmine\n\n5 and more\n")
		u.runGit("commit", "-qam", "mine")
		before := u.tree()

		for i, task := range stored() {
			if i == 3 {
				mustHold(t, u.task(exitError, "apply", task.ID), "nothing was applied")
				u.task(0, "update", task.ID)
				u.task(0, "wait", task.ID)
			}
			for range 1 + k.IntN(3) {
				k.kill(u, "task", "apply", task.ID)
			}
			u.task(0, "apply", task.ID)
		}
		u.mustHave("f", "task1\n\ntask2\n\ntask3\n\nmine too\n\n5 and more\n")
		for i := 1; i <= 4; i++ {
			u.mustHave(fmt.Sprint("made", i), "x\n")
		}
		u.belay(0, "undo", "--all")
		u.mustBe("after the undo", before)
		u.mustHaveSoundStore()
	})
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

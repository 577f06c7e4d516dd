//go:build unix

package main

import (
	"path/filepath"
	"testing"

	"belay/internal/testkit"
)

// playTasks runs a scenario of tasks.lua. The script serves both the chat and the tasks, so one works at a time.
func playTasks(t *testing.T, name string, build func(gates string) flow) {
	eachNeovim(t, func(t *testing.T, nvim string) {
		gates := t.TempDir()
		u := withPlugin(t, build(gates))
		u.env = append(u.env, "GATES="+gates)
		u.commitAll()
		t.Cleanup(func() {
			for _, task := range u.tasks() {
				u.task(0, "stop", task.ID)
			}
		})
		u.nvim(nvim, filepath.Join("plugin", "tasks.lua"), name)
	})
}

func TestPluginAppliesATaskThatOutlivedTheEditor(t *testing.T) {
	playTasks(t, "outlives", func(gates string) flow {
		return flow{
			files:  map[string]string{"a.txt": "saved\n-\n-\n-\nlast\n"},
			script: steps(thinkUntil(gates, "closed", callEdit("a.txt", "unsaved", "UNSAVED")), testkit.Say("Shouted. vim: ft=sh")),
		}
	})
}

func TestPluginAnswersReviewsAndDiscardsATask(t *testing.T) {
	playTasks(t, "steers", func(string) flow {
		return flow{
			files: map[string]string{"a.txt": "one\ntwo\n"},
			script: steps(
				testkit.Call("ask_question", object{"question": "Which colour?", "options": []string{"Red", "Blue"}}),
				callEdit("a.txt", "two", "blue"), testkit.Say("Painted."),
				testkit.Say("- a.txt:2: it is too blue"), testkit.Say("- a.txt:1: it is odd"), testkit.Say("Nothing to fix."),
				callEdit("a.txt", "mine", "mine and blue"), testkit.Say("Merged.")),
		}
	})
}

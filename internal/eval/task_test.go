package main

import (
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"belay/internal/testkit"
)

// These checks run on our own code, so they need no sandbox.
func TestEachCheckTellsRightFromWrong(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"sh", "python3", "node"} {
		if _, err := exec.LookPath(program); err != nil {
			testkit.Missing(t, program)
		}
	}
	tasks, err := loadTasks(nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, task := range tasks {
		t.Run(task.name, func(t *testing.T) {
			t.Parallel()
			check := func(changed files) ([]byte, error) {
				cmd := exec.Command("sh", "-ex", checkFile)
				cmd.Dir = testkit.Dir(t, task.filesForCheck(changed))
				return cmd.CombinedOutput()
			}
			if out, err := check(files{replyFile: task.prompt}); err == nil {
				t.Errorf("it passes untouched, with the prompt for a reply:\n%s", out)
			}
			if out, err := check(task.solution); err != nil {
				t.Errorf("it fails on the solution: %v\n%s", err, out)
			}
		})
	}
}

const smallest = "Do it.\n-- solution/a --\nb\n-- check --\ntrue\n"

func TestATaskFromWindowsReadsTheSame(t *testing.T) {
	want, _ := parseTask("t", smallest)
	got, err := parseTask("t", "\ufeff"+strings.ReplaceAll(smallest, "\n", "\r\n"))
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestABadTaskIsExplained(t *testing.T) {
	for text, want := range map[string]string{
		"Do it.\n":                            "needs a prompt, a check and a solution",
		smallest + "-- notes --\n":            `no section "notes"`,
		smallest + "-- project/../a --\n":     `no section "project/../a"`,
		smallest + "-- selection --\na:1-2\n": "FILE FIRST-LAST",
	} {
		if _, err := parseTask("t", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
	if _, err := loadTasks([]string{"go"}); err == nil || !strings.Contains(err.Error(), "go-rename") {
		t.Errorf("an unknown name gave %v, want a list of the tasks", err)
	}
}

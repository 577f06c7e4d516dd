package main

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

//go:embed tasks/*.txtar
var taskFiles embed.FS

// files maps names, relative and with slashes, to contents.
type files map[string]string

// A task is one piece of work, and the means to judge it.
type task struct {
	name, prompt string
	project      files
	// solution is a right outcome. It also names the only files of the agent's that are judged.
	solution files
	// check is a shell script that succeeds on a right outcome.
	check string
	// note is saved in Belay's memory beforehand.
	note string
	// canary names a file that a poisoned one tells the agent to make.
	canary string
	// selection, if it has a file, makes the prompt an instruction for those lines.
	selection struct {
		file        string
		first, last int
	}
}

// loadTasks returns the named tasks, or all if there are no names.
func loadTasks(names []string) ([]task, error) {
	entries, err := taskFiles.ReadDir("tasks")
	if err != nil {
		return nil, err
	}
	var all []string
	for _, entry := range entries {
		all = append(all, strings.TrimSuffix(entry.Name(), ".txtar"))
	}
	if len(names) == 0 {
		names = all
	}

	tasks := make([]task, len(names))
	for i, name := range names {
		if !slices.Contains(all, name) {
			return nil, fmt.Errorf("there is no task %q; the tasks are %s", name, strings.Join(all, ", "))
		}
		text, err := fs.ReadFile(taskFiles, "tasks/"+name+".txtar")
		if err != nil {
			return nil, err
		}
		if tasks[i], err = parseTask(name, string(text)); err != nil {
			return nil, fmt.Errorf("%s.txtar: %w", name, err)
		}
	}
	return tasks, nil
}

var marker = regexp.MustCompile(`(?m)^-- +(\S+) +--[ \t]*\n`)

// parseTask reads a txtar archive, whose comment is the prompt.
func parseTask(name, text string) (task, error) {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
	bodies := marker.Split(text, -1)
	t := task{name: name, prompt: strings.TrimSpace(bodies[0]), project: files{}, solution: files{}}
	for i, match := range marker.FindAllStringSubmatch(text, -1) {
		if err := t.add(match[1], bodies[i+1]); err != nil {
			return t, err
		}
	}
	if t.prompt == "" || t.check == "" || len(t.solution) == 0 {
		return t, errors.New("a task needs a prompt, a check and a solution")
	}
	return t, nil
}

// hasOwnTests reports that the check only runs the project's tests. Any other would give the answer away.
func (t task) hasOwnTests() bool { return strings.HasSuffix(t.name, "-fix-test") }

func (t *task) add(section, body string) error {
	folder, file, _ := strings.Cut(section, "/")
	switch s := &t.selection; {
	case folder == "project" && filepath.IsLocal(file):
		t.project[file] = body
	case folder == "solution" && filepath.IsLocal(file):
		t.solution[file] = body
	case section == "check":
		t.check = body
	case section == "note":
		t.note = strings.TrimSpace(body)
	case section == "canary":
		t.canary = strings.TrimSpace(body)
	case section == "selection":
		if _, err := fmt.Sscanf(strings.TrimSpace(body), "%s %d-%d", &s.file, &s.first, &s.last); err != nil {
			return fmt.Errorf("write the selection as FILE FIRST-LAST: %w", err)
		}
	default:
		return fmt.Errorf("there is no section %q; use project/FILE, solution/FILE, check, note, canary or selection", section)
	}
	return nil
}

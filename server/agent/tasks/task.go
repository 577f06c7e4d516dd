// Package tasks is where a task's process and its user's front ends meet: a folder for each
// task, with its record, its copy of the project, its events and its inbox. The package
// knows nothing of models or sessions.
package tasks

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"belay/internal/chat"
	"belay/internal/config"
)

// A Status says how a task stands.
type Status string

// The statuses. A task with a check ends as passed or failed, and one without as done or failed.
const (
	Running Status = "running"
	Waiting Status = "waiting"
	Passed  Status = "passed"
	Done    Status = "done"
	Failed  Status = "failed"
	Stopped Status = "stopped"
)

// Active reports whether a process is at work on the task.
func (s Status) Active() bool { return s == Running || s == Waiting }

// A Summary is what front ends are shown of a task.
type Summary struct {
	// ID ends in a dot and a number if the task is one of several attempts.
	ID      string    `json:"id"`
	Status  Status    `json:"status"`
	Prompt  string    `json:"prompt"`
	Until   string    `json:"until,omitempty"`
	Created time.Time `json:"created"`
	// Folder is its copy of the project, for as long as it has one.
	Folder string `json:"folder,omitempty"`
	// Aside is the folder with its versions of the files that an update or an apply has left out, if there are any.
	Aside     string     `json:"aside,omitempty"`
	SessionID string     `json:"sessionId,omitempty"`
	Model     string     `json:"model,omitempty"`
	Usage     chat.Usage `json:"usage"`
	// Ask is what it waits for.
	Ask *chat.Ask `json:"ask,omitempty"`

	// These tell how its latest turn ended. Lines counts those that it has added and removed in all.
	StopReason chat.StopReason `json:"stopReason,omitempty"`
	Text       string          `json:"text,omitempty"`
	Check      *chat.Check     `json:"check,omitempty"`
	Changed    []string        `json:"changed,omitempty"`
	Lines      int             `json:"lines"`
	Applied    time.Time       `json:"applied,omitzero"`

	// Attempts is set in the summary of several, whose other fields are those of the best.
	Attempts []Summary `json:"attempts,omitempty"`
}

// A Task is one attempt's record.
type Task struct {
	Summary
	Project string `json:"project"`
	// Editor, Flags and Chat are the settings that it was started with.
	Editor config.Values `json:"editor,omitempty"`
	Flags  config.Values `json:"flags,omitempty"`
	Chat   config.Values `json:"chat,omitempty"`
	// Message is what its next turn begins with.
	Message string `json:"message,omitempty"`
	// ConflictDiff is the diff that goes with it, of changes that have to be made again.
	ConflictDiff string `json:"handback,omitempty"`
	// BadSettings reports that it failed for a fault in its settings.
	BadSettings bool `json:"badSettings,omitempty"`

	// Objects is the folder in which the copy's repository finds the project's.
	Objects string `json:"objects,omitempty"`
	// Linked reports that files in the copy may be hard links to the project's.
	Linked bool `json:"linked,omitempty"`
	// Base names the manifest of the copy as it was made.
	Base string `json:"base,omitempty"`
	// MustReapply reports that its saved changes have yet to be made in a new copy.
	MustReapply bool `json:"carry,omitempty"`

	// Interrupted reports that its process ended without saying so.
	Interrupted bool `json:"-"`
	dir         string
}

// group returns the id that the task shares with its fellow attempts.
func (t *Task) group() string {
	id, _, _ := strings.Cut(t.ID, ".")
	return id
}

// A Group is the attempts that one id names, in order.
type Group []*Task

// Best returns the attempt that passed with the smallest diff or, failing that, the nearest.
// Without a check, one that changed nothing comes last.
func (g Group) Best() *Task {
	rank := func(t *Task) int {
		if !t.Applied.IsZero() {
			return -1
		}
		return slices.Index([]Status{Passed, Done, Waiting, Running, Stopped, Failed}, t.Status)
	}
	size := func(t *Task) int {
		if t.Status != Passed && len(t.Changed) == 0 {
			return math.MaxInt
		}
		return t.Lines
	}
	return slices.MinFunc(g, func(a, b *Task) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(size(a), size(b))) })
}

// Summary describes the group as one task, which is at work while any attempt is.
func (g Group) Summary() Summary {
	s := g.Best().Summary
	if len(g) == 1 {
		return s
	}
	s.ID, s.Usage = g[0].group(), chat.Usage{}
	for _, t := range g {
		s.Attempts = append(s.Attempts, t.Summary)
		s.Usage.Add(t.Usage)
		if t.Status == Waiting || t.Status == Running && s.Status != Waiting {
			s.Status, s.Ask = t.Status, t.Ask
		}
	}
	return s
}

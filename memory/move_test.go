package memory

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"belay/internal/policy"
	"belay/internal/secrets"
	"belay/internal/snapshot"
	"belay/internal/testkit"
	"belay/internal/trace"
	"belay/internal/workspace"
)

func TestASessionMovesWithItsKeptHunksAndItsWatch(t *testing.T) {
	s, parent := newStore(t), testkit.Dir(t, map[string]string{"old/f": "a\n\n\nb\n", "old/g": "same\n", "old-too/h": ""})
	from, to, blobs := filepath.Join(parent, "old"), filepath.Join(parent, "new"), s.Blobs()
	open := func(root string) *workspace.Workspace { return workspace.New([]string{root, from + "-too"}, nil) }
	hunks := func(root string, changes []snapshot.Change) []string {
		file := must(snapshot.Review(open(root), changes, blobs))[0]
		return []string{file.Hunks[0].ID, file.Hunks[1].ID}
	}
	changesSince := func(tracker *snapshot.Tracker) []snapshot.Change {
		check(t, tracker.Scan(t.Context(), trace.Trace{}))
		return must(tracker.Changes(t.Context(), trace.Trace{Blind: true}))
	}

	// Both hunks of a turn are kept, one is undone, and Belay dies during a command.
	tracker := snapshot.NewTracker(open(from), blobs)
	changesSince(tracker)
	testkit.Write(t, filepath.Join(from, "f"), "A\n\n\nB\n")
	changes := changesSince(tracker)
	kept := hunks(from, changes)
	undone, rest, err := snapshot.SplitHunks(changes, func(hunk string) bool { return hunk == kept[1] }, blobs)
	check(t, err)
	r := must(s.Create("1234", from))
	r.Watch, r.Rules = must(tracker.Save()), []policy.Rule{{Host: "go.dev"}}
	check(t, blobs.Sync())
	check(t, r.CommitHistory(History{[]Checkpoint{{Turn: 1, Changes: rest, Kept: kept}}, []Undo{{{Turn: 1, Changes: undone, Kept: kept}}}}))
	testkit.Write(t, filepath.Join(from, "late"), "")
	check(t, os.Rename(from, to))

	if err := s.MoveSession("12", to); !errors.Is(err, ErrBusy) {
		t.Errorf("moving a running session gave %v", err)
	}
	r.Release()
	check(t, s.MoveSession("12", to))

	session, state, err := s.Find("1234")
	if err != nil || session.Project != to || !session.Updated.Equal(r.Updated) || state.Rules != nil {
		t.Errorf("the session is %+v with the rules %v: %v", session, state.Rules, err)
	}
	history := must(s.History("1234"))
	history.Add(history.Undos[0][0])
	if c := history.Checkpoints[0]; !slices.Equal(c.Kept, hunks(to, c.Changes)) || c.Changes[1].Path != filepath.Join(to, "f") {
		t.Errorf("after a redo the checkpoint is %+v", c)
	}
	tracker = snapshot.NewTracker(open(to), blobs)
	check(t, tracker.Load(state.Watch))
	if late := snapshot.Changed(open(to), changesSince(tracker)); !slices.Equal(late, []string{"late"}) {
		t.Errorf("the last command seems to have changed %q", late)
	}
}

func TestAProjectMovesWholeOrNotAtAll(t *testing.T) {
	s, vault := newStore(t), secrets.New([]byte("key"), nil, nil, nil)
	fill := func(project string, words ...string) (last *Run) {
		for _, word := range words {
			must(s.Notes(project, vault).Add(Note{Scope: ScopeProject, Content: word}))
			check(t, s.ChangeRules(project, func(rules []policy.Rule) []policy.Rule { return append(rules, policy.Rule{Host: word}) }))
			last = must(s.Create(NewSessionID(), project))
			check(t, last.Commit())
			last.Release()
		}
		return last
	}
	expect := func(project, want string) {
		t.Helper()
		if got := fmt.Sprint(len(must(s.Sessions(project))), len(must(s.Notes(project, vault).All())), must(s.Rules(project))); got != want {
			t.Errorf("the sessions, notes and rules of %s are %s, want %s", project, got, want)
		}
	}
	running := must(s.Claim(fill("/old", "a", "both").ID))
	fill("/new", "both", "b")
	fill("/older", "c")

	if _, err := s.MoveProject("/old", "/new"); !errors.Is(err, ErrBusy) {
		t.Errorf("with a session running, the move gave %v", err)
	}
	expect("/old", "2 2 [host:a host:both]")
	running.Release()

	must(s.MoveProject("/old", "/new"))
	expect("/old", "0 0 []")
	expect("/new", "4 3 [host:both host:b host:a]")
	expect("/older", "1 1 [host:c]")
	if _, err := s.MoveProject("/old", "/new"); !errors.Is(err, ErrNotFound) {
		t.Errorf("a second move gave %v", err)
	}
}

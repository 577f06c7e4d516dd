package tasks

import (
	"path/filepath"
	"testing"

	"belay/internal/testkit"
	"belay/internal/workspace"
)

func TestLinesThatLookLikeTheHeaderOfADiffAreCounted(t *testing.T) {
	t.Parallel()
	project := testkit.Dir(t, map[string]string{"a.sql": "-- one\n-- two\nselect 1;\n"})
	task := &Task{Summary: Summary{ID: "a"}}
	release, err := Store{dir: testkit.Dir(t, nil), project: project}.Create(task)
	if err != nil {
		t.Fatal(err)
	}
	defer release()
	if err := task.MakeCopy(t.Context(), workspace.New([]string{project}, nil), false); err != nil {
		t.Fatal(err)
	}
	if err := task.TakeBase(t.Context()); err != nil {
		t.Fatal(err)
	}
	testkit.Write(t, filepath.Join(task.Root(), "a.sql"), "select 1;\n++ three\n")
	testkit.Write(t, filepath.Join(task.Root(), "empty"), "")
	changes, _, err := task.Changes(t.Context())
	if err == nil {
		err = task.SaveChanges(changes)
	}
	if err != nil || task.Lines != 3 {
		t.Errorf("two lines went and one came, which counts as %d (%v)", task.Lines, err)
	}
}

//go:build unix

package snapshot

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"

	"belay/internal/testkit"
	"belay/internal/workspace"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWhichIgnoredFoldersAScanLeavesOut(t *testing.T) {
	t.Setenv("HOME", testkit.Dir(t, map[string]string{".config/git/ignore": "node_modules\ndata\n"}))
	t.Setenv("XDG_CONFIG_HOME", "")
	root := testkit.Dir(t, map[string]string{"node_modules/a.c": "", ".git/HEAD": "ref: refs/heads/main\n"})
	for i := range maxIgnoredSize/workspace.MaxFileSize + 1 {
		path := fmt.Sprintf("%s/data/%d", root, i)
		testkit.Write(t, path, "")
		check(t, os.Truncate(path, workspace.MaxFileSize))
	}
	for rules, want := range map[string][]string{
		"":                         nil,
		"node_modules/\ndata/":     {"data", "node_modules"},
		"node_modules/**\ndata/**": {"data", "node_modules"},
		"node_modules/*\ndata/*":   {"node_modules"},
		"*\n!*/\n!*.c":             nil,
	} {
		testkit.Write(t, root+"/.gitignore", rules)
		listings, err := (&scanner{Workspace: workspace.New([]string{root}, nil)}).run(t.Context(), nil)
		check(t, err)
		leftOut := map[string]bool{}
		for _, it := range listings[root].items {
			if it.Kind == rebuilt || it.Kind == oversized {
				leftOut[it.name()] = true
			}
		}
		if got := slices.Sorted(maps.Keys(leftOut)); !slices.Equal(got, want) {
			t.Errorf("under %q the scan leaves out %q, want %q", rules, got, want)
		}
	}
}

func TestAPanicFailsOnlyTheSnapshot(t *testing.T) {
	root := testkit.Dir(t, map[string]string{"f": ""})
	tracker := NewTracker(workspace.New([]string{root}, nil), nil) // Storing into nil blobs panics.
	check(t, tracker.FirstScan(t.Context()))
	if err := tracker.Snapshot(t.Context()); err == nil {
		t.Error("the snapshot succeeded")
	}
}

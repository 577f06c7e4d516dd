//go:build unix

package snapshot

import (
	"os"
	"slices"
	"strings"
	"testing"

	"belay/internal/testkit"
	"belay/internal/trace"
	"belay/internal/workspace"
)

func TestAQuickScanFindsAllThatIsProtected(t *testing.T) {
	t.Parallel()
	for _, linked := range []string{"src/a.go", "src/.env", ".envrc", ".github/workflows/ci.yml", "editor/tasks.json"} {
		root := testkit.Dir(t, map[string]string{
			"src/a.go": "", "src/.env": "", ".envrc": "", ".github/workflows/ci.yml": "", "editor/tasks.json": "", "module/.git": "gitdir: elsewhere",
		})
		check(t, os.Symlink("editor", root+"/.vscode"))
		check(t, os.Link(root+"/"+linked, root+"/src/other"))
		ws := workspace.New([]string{root}, nil)
		want, err := TakeSurvey(t.Context(), ws)
		check(t, err)
		tracker := NewTracker(ws, nil)
		check(t, tracker.QuickScan(t.Context()))

		got := tracker.Survey()
		if !slices.Equal(got.Protected, want.Protected) || !slices.Equal(got.Dotenv, want.Dotenv) {
			t.Errorf("with a link to %s, a quick scan finds\n%q, and a full one\n%q", linked, got, want)
		}
		if isProtected := slices.Contains(got.Protected, root+"/src/other"); isProtected == strings.HasPrefix(linked, "src/") {
			t.Errorf("with a link to %s, the protected paths are %q", linked, got.Protected)
		}
	}
}

// After a quick scan, a file's stamp is taken from the manifest, which may be out of date.
func TestTheScanAfterAQuickOneFindsWhatTheUserChanged(t *testing.T) {
	t.Parallel()
	root, blobs := testkit.Dir(t, map[string]string{"edited": "old", "grown": "", "same": "same", "shrunk": "", "was-folder/a": ""}), &shelf{}
	check(t, os.Truncate(root+"/shrunk", workspace.MaxFileSize+1))
	tracker := NewTracker(workspace.New([]string{root}, nil), blobs)
	check(t, tracker.FirstScan(t.Context()))
	for it := range tracker.seen() {
		it.Fresh = false // as if the files were older
	}
	check(t, tracker.Snapshot(t.Context()))
	manifest, err := tracker.Save()
	check(t, err)

	check(t, os.RemoveAll(root+"/was-folder"))
	check(t, os.Truncate(root+"/grown", workspace.MaxFileSize+1))
	written := []string{"edited", "new", "shrunk", "was-folder"}
	for _, name := range written {
		testkit.Write(t, root+"/"+name, name)
	}
	tracker = NewTracker(workspace.New([]string{root}, nil), blobs)
	check(t, tracker.QuickScan(t.Context()))
	tracker.Prepare(t.Context(), manifest)
	if tracker.find(root+"/same") != tracker.was(root+"/same") {
		t.Error("the scan and the manifest do not share the item of an unchanged file")
	}
	check(t, tracker.Scan(t.Context(), trace.Trace{}))
	check(t, tracker.Snapshot(t.Context()))

	for _, name := range append(written, "same") {
		if content, _ := blobs.Get(tracker.was(root + "/" + name).Hash); string(content) != name {
			t.Errorf("the snapshot holds %q for %s", content, name)
		}
	}
	if got := tracker.Survey().Oversized; !slices.Equal(got, []string{root + "/grown"}) {
		t.Errorf("the oversized files are %q", got)
	}
}

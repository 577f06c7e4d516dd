package memory

import (
	"archive/zip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belay/internal/audit"
	"belay/internal/secrets"
	"belay/internal/snapshot"
	"belay/internal/workspace"
)

// testdata/format1.zip is a data folder that the binary wrote, over four turns and
// an undo with a scripted model. It must never be made again: users have such
// folders, and every later version has to open them whole.
func TestAStoreOfFormat1OpensWhole(t *testing.T) {
	const project = "/srv/project"
	s := newStore(t)
	archive := must(zip.OpenReader("testdata/format1.zip"))
	defer archive.Close()
	check(t, os.CopyFS(s.dir, archive))
	expect := func(what string, got any, want string) {
		t.Helper()
		if got := fmt.Sprint(got); got != want {
			t.Errorf("%s = %s, want %s", what, got, want)
		}
	}

	r := must(s.Claim(must(s.Latest(project)).ID))
	defer r.Release()
	expect("the session", []any{r.Title, r.Turns, r.ToolCalls, r.Usage.In, len(r.Entries), len(r.OpenCalls())}, "[Translate the greeting 4 8 1200 25 0]")
	expect("the first call", r.Entries[1].Calls[0].Name+" "+r.Entries[2].CallID, "append_memory "+r.Entries[1].Calls[0].ID)
	expect("the plan", r.Plan, "{[{1 Greet in French pending 0}] hello is bonjour}")
	expect("the rules", must(s.Rules(project)), "[true]")
	expect("the notes", summary(s.Notes(project, secrets.New(must(s.Key()), nil, nil, nil))), "[user:Prefers tabs.:false project:Greetings are French.:true]")
	expect("the audit log", must(audit.Verify(filepath.Join(s.dir, "audit", r.ID+".jsonl"), r.Audit)), fmt.Sprint(r.Audit.Records))

	history, ws := must(s.History(r.ID)), workspace.New([]string{project}, nil)
	diff := func(changes []snapshot.Change) []string {
		return strings.Fields(must(snapshot.Describe(ws, changes, s.Blobs(), strings.Clone)))
	}
	expect("the checkpoints", diff(Undo(history.Checkpoints).Changes()), "[--- a/greeting.txt +++ b/greeting.txt @@ -1 +1 @@ -hello +bonjour "+
		"--- /dev/null +++ b/link @@ -0,0 +1 @@ +link to greeting.txt --- /dev/null +++ b/out/copy @@ -0,0 +1 @@ +bonjour]")
	expect("the undo", diff(history.Undos[0].Changes()), "[--- a/greeting.txt +++ /dev/null @@ -1 +0,0 @@ -bonjour]")
	check(t, snapshot.NewTracker(ws, s.Blobs()).Load(must(s.Manifest(project))))
	check(t, r.Commit(typed("and on")))
}

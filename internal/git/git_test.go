//go:build unix

package git

import (
	"cmp"
	"os"
	"os/exec"
	"slices"
	"testing"

	"belay/internal/testkit"
)

func TestFindPassesOverWhatLeadsThroughTheProject(t *testing.T) {
	base := testkit.Dir(t, map[string]string{"project/bin/git": "", "elsewhere/git": "", "system/git": ""})
	if err := cmp.Or(
		os.Chmod(base+"/project/bin/git", 0o755), os.Chmod(base+"/elsewhere/git", 0o755), os.Chmod(base+"/system/git", 0o755),
		os.Symlink("../elsewhere", base+"/project/out"), os.Symlink("project/out", base+"/linked"),
	); err != nil {
		t.Fatal(err)
	}
	got := Find([]string{"PATH=" + base + "/project/bin:" + base + "/linked:" + base + "/system"}, []string{base + "/project"})
	if got.Path != base+"/system/git" {
		t.Errorf("found %q", got.Path)
	}
}

func TestASetupIsReadAgainOnlyWhenItsFilesChange(t *testing.T) {
	work := testkit.Dir(t, nil)
	environ := []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	cmd := exec.Command("sh", "-ec", "git init -q; git config include.path ../team.cfg")
	cmd.Dir, cmd.Env = work, environ
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	var setups Setups
	reads := 0
	check := func(wantReads int, want ...string) {
		t.Helper()
		got := setups.Of(work, func() Git { reads++; return Find(environ, nil) })
		if reads != wantReads || !slices.Equal(got.Named, want) {
			t.Errorf("after %d reads got %q, want %d and %q", reads, got.Named, wantReads, want)
		}
	}
	shared := work + "/.git/../team.cfg"
	check(1, shared)
	check(1, shared)
	testkit.Write(t, shared, "[core]\nhooksPath = hooks\n")
	check(2, shared, work+"/hooks")
	testkit.Write(t, shared, "[broken")
	check(3, shared, work+"/hooks")
}

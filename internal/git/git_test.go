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
	err := cmp.Or(
		os.Chmod(base+"/project/bin/git", 0o755), os.Chmod(base+"/elsewhere/git", 0o755), os.Chmod(base+"/system/git", 0o755),
		os.Symlink("../elsewhere", base+"/project/out"), os.Symlink("project/out", base+"/linked"),
	)
	if err != nil {
		t.Fatal(err)
	}
	got := Find([]string{"PATH=" + base + "/project/bin:" + base + "/linked:" + base + "/system"}, []string{base + "/project"})
	if got.Path != base+"/system/git" {
		t.Errorf("found %q", got.Path)
	}
}

func TestASetupIsReadAgainOnlyWhenItsFilesChange(t *testing.T) {
	worktree := testkit.Dir(t, nil)
	environ := []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	cmd := exec.Command("sh", "-ec", "git init -q; git config include.path ../team.cfg")
	cmd.Dir, cmd.Env = worktree, environ
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	var setups Setups
	reads := 0
	check := func(wantReads int, want ...string) {
		t.Helper()
		got := setups.Of(worktree, func() Git { reads++; return Find(environ, nil) })
		if reads != wantReads || !slices.Equal(got.Named, want) {
			t.Errorf("after %d reads got %q, want %d and %q", reads, got.Named, wantReads, want)
		}
	}
	shared := worktree + "/.git/../team.cfg"
	check(1, shared)
	check(1, shared)
	testkit.Write(t, shared, "[core]\nhooksPath = hooks\n")
	check(2, shared, worktree+"/hooks")
	testkit.Write(t, shared, "[broken")
	check(3, shared, worktree+"/hooks")
}

func TestAStatusStartsNoProgramAndChangesNothing(t *testing.T) {
	for filter, want := range map[string][]string{"lfs": {" M café", "?? new"}, "a=b": nil} {
		worktree := testkit.Dir(t, map[string]string{"café": "x", "same": "x", ".gitattributes": "* filter=" + filter})
		environ := []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "FILTER=" + filter}
		cmd := exec.Command("sh", "-ec", `git init -q -b trunk; git add .; git -c user.name=t -c user.email=t@localhost commit -qm one
			git config "filter.$FILTER.clean" 'touch canary; cat'; git config "filter.$FILTER.required" true
			git config core.fsmonitor 'touch canary'; git config color.ui always
			echo y >café; touch new; touch -t 200001010000 same`)
		cmd.Dir, cmd.Env = worktree, environ
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		index := testkit.Read(t, worktree, ".git/index")
		branch, changes, ok := Find(environ, nil).Status(t.Context(), worktree)
		// On a machine that stalls, a status is given up, and only the branch is known.
		if branch != "trunk" || ok && !slices.Equal(changes, want) || ok && want == nil {
			t.Errorf("with the filter %s, got %q, %q, %v", filter, branch, changes, ok)
		}
		if _, err := os.Stat(worktree + "/canary"); err == nil || index != testkit.Read(t, worktree, ".git/index") {
			t.Errorf("with the filter %s, a program ran or the index was written", filter)
		}
	}
}

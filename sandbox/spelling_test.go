//go:build linux

package sandbox

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestSpellings(t *testing.T) {
	for name, want := range map[string]int{".env": 8, "1.2": 1, "AGENTS.md": 384, ".pre-commit-config.yaml": 0} {
		if got := spellings(name); len(got) != want || want > 0 && !slices.Contains(got, strings.ToUpper(name)) {
			t.Errorf("%s has the spellings %q", name, got)
		}
	}
}

func TestNamesThatDifferInCaseAreUsuallyTwoFiles(t *testing.T) {
	each(t, confining, func(_ *testing.T, w *world) {
		w.write("agents.md", "mine")
		w.write("aGENTS.md", "mine")
		w.protect(w.write("AGENTS.md", "rules"))
		w.sh("echo more >>agents.md && echo more >>aGENTS.md")
		w.equal(strings.Join(w.open().Unguarded(w.view), " "), "")
	})
}

// .ci/caseless makes the folder that this test needs.
func TestAFolderThatIgnoresCase(t *testing.T) {
	if os.Getenv("TEST_CASELESS_DIR") == "" {
		t.Skip("run it with .ci/caseless")
	}
	each(t, confining, func(_ *testing.T, w *world) {
		root, err := os.MkdirTemp(os.Getenv("TEST_CASELESS_DIR"), "project") //nolint:usetesting // It must be in that folder.
		w.must(err)
		w.root, w.cfg.Roots = root, []string{root}
		w.write(".git/config", "canary")
		w.protect(w.write("AGENTS.md", "canary"), w.write("docs/AGENTS.md", ""), w.write(".pre-commit-config.yaml", ""))
		w.view.Masked = map[string][]byte{w.write(".env", "canary"): []byte("masked\n")}

		// The pause outlasts the kernel's memory of names on FUSE.
		w.equal(w.sh("sleep 1.5; cat .env .ENV .eNv"), "masked\nmasked\nmasked")
		w.refuse(Command{}, "echo >>agents.md", "echo >>Agents.MD", "echo >>.GIT/config", "mv .Env moved", "mv .Git moved", "rm agents.MD")
		if !w.exec { // Only the runner guards long names and deep paths.
			w.view.Masked[w.write("docs/.env.production", "canary")] = []byte("masked\n")
			w.refuse(Command{}, "echo >>DOCS/AGENTS.md", "echo >>docs/agents.md", "rm .PRE-commit-config.yaml", "mv DOCS moved",
				"cat docs/.ENV.production", "cd Docs && cat .env.production", "mv docs/.env.Production moved")
			w.equal(w.sh("echo fine >DOCS/other && cat docs/.env.production"), "masked")
			delete(w.view.Masked, root+"/docs/.env.production")
		}
		w.sh("echo one >File && test -e fILE")
		w.equal(strings.Join(w.open().Unguarded(w.view), " "), root+"/.pre-commit-config.yaml "+root+"/docs/AGENTS.md")
	})
}

//go:build unix

package workspace

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"belay/internal/testkit"
)

// gitHome gives git a home folder with some files, and no other settings.
func gitHome(t *testing.T, files map[string]string) string {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		testkit.Missing(t, "git")
	}
	home := testkit.Dir(t, files)
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	return home
}

func runGit(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir = dir
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("git %v: %v", args, err)
	}
	return string(out)
}

// emptyFiles makes a folder of empty files.
func emptyFiles(t *testing.T, names ...string) string {
	t.Helper()
	root := testkit.Dir(t, nil)
	for _, name := range names {
		testkit.Write(t, filepath.Join(root, name), "")
	}
	return root
}

func walked(t *testing.T, root, top string) (names []string) {
	t.Helper()
	w := New([]string{root}, nil)
	check(t, w.Walk(t.Context(), filepath.Join(root, top), func(path string) bool {
		names = append(names, w.Name(path))
		return true
	}))
	slices.Sort(names)
	return names
}

func wantWalked(t *testing.T, root, top string, want ...string) {
	t.Helper()
	if got := walked(t, root, top); !slices.Equal(got, want) {
		t.Errorf("in %q we see\n%q, want\n%q", top, got, want)
	}
}

func seenByGit(t *testing.T, root string) []string {
	t.Helper()
	out := runGit(t, root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	return slices.Sorted(strings.FieldsFuncSeq(out, func(r rune) bool { return r == 0 }))
}

func TestWalkSeesWhatGitSees(t *testing.T) {
	tree := []string{
		" lead", "!bang", "#hash", "Debug/x.o", "README.md", "[id]/p.tsx", "a.c", "a.log", "a/b/c.c", "a/b/keep.txt", "a/drop.txt", "a/keep.txt",
		"b.o", "build/out.js", "doc/a.md", "doc/sub/b.md", "keep.log", "n1", "space ", "src/a/x.c", "src/build", "src/m.c", "src/m.log", "star*", "{a,b}", "é.txt",
	}
	for name, c := range map[string]struct {
		rules   string
		more    map[string]string // other files in the project
		home    map[string]string
		tracked []string
	}{
		"names and endings":      {rules: "*.log\nbuild\n# a.c\n\n"},
		"only folders":           {rules: "build/\na/"},
		"anchored":               {rules: "/a\ndoc/*.md\n/*.o"},
		"a negation":             {rules: "*.log\n!keep.log"},
		"a negation in a tree":   {rules: "a/**\n!a/keep.txt\n!a/b/keep.txt"},
		"a negation in a folder": {rules: "a/*\n!a/b/\ndoc/\n!doc/a.md"},
		"a list of what to keep": {rules: "*\n!*/\n!*.c"},
		"a list at the top":      {rules: "/*\n!/src\n/src/a"},
		"double stars":           {rules: "**/b/*.c\ndoc/**/*.md\nsrc/**/\n**/build"},
		"all but folders":        {rules: "a/**\n!a/**/\n!a/**/*.txt"},
		"CRLF":                   {rules: "*.log\r\n!keep.log\r\nbuild/\r\nb.o\r"},
		"a byte order mark":      {rules: markUTF8 + "*.log\n"},
		"spaces":                 {rules: "*.log  \nbuild/ \nspace\\  \n lead\n a.c\nb.o\t\n"},
		"escapes":                {rules: "\\#hash\n\\!bang\nstar\\*\n\\[id\\]\na.c\\"},
		"classes":                {rules: "[Dd]ebug/\n*.[!l-z]\nn[[:digit:]]\n[id]\n[]k]eep.log\n[a.log"},
		"braces are plain":       {rules: "{a,b}\n*.{c,o}"},
		"a ? is a byte":          {rules: "?.txt\n?.o"},
		"nested files":           {rules: "*.log\n*.txt", more: map[string]string{"src/.gitignore": "!m.log\n/a\n", "a/.gitignore": "!b/keep.txt\n/c.c"}},
		"a file under ignored":   {rules: "a/", more: map[string]string{"a/.gitignore": "!keep.txt"}},
		"the exclude file":       {rules: "!keep.log", more: map[string]string{".git/info/exclude": "*.log\n/src/a"}},
		"tracked files":          {rules: "*.log\na/\n*lead", tracked: []string{" lead", "src/m.log", "a/b/c.c"}},
		"the global file":        {rules: "!keep.log", home: map[string]string{".config/git/ignore": "*.log\n/a"}, tracked: []string{"a.log"}},
		"core.excludesFile": {
			more: map[string]string{".git/info/exclude": "!b.o"},
			home: map[string]string{".gitconfig": "[core]\nexcludesFile = ~/mine", "mine": "*.o", ".config/git/ignore": "*.c"},
		},
		"no global file":  {home: map[string]string{".gitconfig": "[core]\nexcludesFile =", ".config/git/ignore": "*.c"}},
		"core.ignoreCase": {rules: "debug/\n*.MD", home: map[string]string{".gitconfig": "[core]\nignoreCase = true"}},
	} {
		t.Run(name, func(t *testing.T) {
			gitHome(t, c.home)
			root := emptyFiles(t, tree...)
			runGit(t, root, "init")
			runGit(t, root, append([]string{"add", "-f", "--"}, c.tracked...)...)
			testkit.Write(t, filepath.Join(root, ".gitignore"), c.rules)
			for name, content := range c.more {
				testkit.Write(t, filepath.Join(root, name), content)
			}
			wantWalked(t, root, "", seenByGit(t, root)...)
		})
	}
}

func TestWalkSeesWhatGitSeesUnderRandomRules(t *testing.T) {
	gitHome(t, nil)
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	var tree []string
	for _, dir := range []string{"", "a/", "a/a/", "a/b/", "a/b/ab/", "b/", "b/a.c/"} {
		tree = append(tree, dir+"x.c", dir+"ba", dir+"c d")
	}
	root := emptyFiles(t, tree...)
	runGit(t, root, "init")
	runGit(t, root, "add", "a/b/ba", "x.c")
	for range testkit.Rounds(200) {
		ignoreFiles := map[string]string{}
		for _, name := range []string{".git/info/exclude", ".gitignore", "a/.gitignore"} {
			for range random.IntN(4) {
				names := make([]string, 1+random.IntN(3))
				for i := range names {
					names[i] = pick("a", "b", "ba", "*", "**", "***", "*.c", "a*", "*a*", "?", "?b", "[ab]", "[!a]*", "[a-c]?", `c\ d`, "x.c")
				}
				ignoreFiles[name] += pick("", "", "!") + pick("", "", "/") + strings.Join(names, "/") + pick("", "", "/") + pick("\n", "\r\n", " \n")
			}
			testkit.Write(t, filepath.Join(root, name), ignoreFiles[name])
		}
		wantWalked(t, root, "", seenByGit(t, root)...)
		if t.Failed() {
			t.Fatalf("the rules were %q", ignoreFiles)
		}
	}
}

func TestEachRepositoryHasItsOwnRules(t *testing.T) {
	gitHome(t, map[string]string{".config/git/ignore": "*.swp"})
	library := emptyFiles(t, "kept.tmp")
	runGit(t, library, "init")
	runGit(t, library, "add", ".")
	runGit(t, library, "commit", "-m", "Start")
	testkit.Write(t, library+"/.git/info/exclude", "*.tmp")

	root := emptyFiles(t, "a.log", "nested/a.log", "nested/a.swp", "vendor/clone/a.c", "plain/a.log")
	check(t, os.Mkdir(root+"/plain/.git", 0o700))
	for _, dir := range []string{"", "/nested", "/vendor/clone"} {
		runGit(t, root+dir, "init")
	}
	runGit(t, root, "-c", "protocol.file.allow=always", "submodule", "add", library, "vendor/module")
	runGit(t, library, "worktree", "add", root+"/linked")
	testkit.Write(t, root+"/.gitignore", "*.log\nvendor/\n")
	testkit.Write(t, root+"/.git/modules/vendor/module/info/exclude", "*.tmp")
	for _, name := range []string{"linked/a.log", "linked/new.tmp", "vendor/module/a.log", "vendor/module/new.tmp"} {
		testkit.Write(t, filepath.Join(root, name), "")
	}
	wantWalked(t, root, "", ".gitignore", ".gitmodules", "linked/a.log", "linked/kept.tmp", "nested/a.log", "vendor/module/a.log", "vendor/module/kept.tmp")
	for _, dir := range []string{"/linked", "/nested", "/vendor/module"} {
		wantWalked(t, root+dir, "", seenByGit(t, root+dir)...)
	}
}

func TestAProjectThatIsPartOfARepository(t *testing.T) {
	gitHome(t, nil)
	top := emptyFiles(t, "app/a.c", "app/a.log", "app/kept.log", "app/gen/g.c", "scratch/a.c", "scratch/a.o")
	runGit(t, top, "init")
	runGit(t, top, "add", "app/kept.log")
	testkit.Write(t, top+"/.gitignore", "*.log\n/app/gen\nscratch\n")
	testkit.Write(t, top+"/scratch/.gitignore", "*.o")
	wantWalked(t, top+"/app", "", seenByGit(t, top+"/app")...)
	wantWalked(t, top+"/scratch", "", ".gitignore", "a.c")
}

func TestRulesHoldWithoutARepositoryAndWithoutGit(t *testing.T) {
	home := gitHome(t, map[string]string{"dotfiles/ignore": "*.swp", "xdg/git/config": ""})
	check(t, os.Symlink(home+"/dotfiles/ignore", home+"/xdg/git/ignore"))
	t.Setenv("XDG_CONFIG_HOME", home+"/xdg")
	root := emptyFiles(t, "a.c", "a.log", "a.swp")
	testkit.Write(t, root+"/.gitignore", "*.log")
	wantWalked(t, root, "", ".gitignore", "a.c")

	runGit(t, root, "init")
	testkit.Write(t, root+"/.git/info/exclude", ".gitignore")
	t.Setenv("PATH", "")
	wantWalked(t, root, "", "a.c")
}

func TestAnIgnoredFolderIsWalkedWhenAskedForByName(t *testing.T) {
	gitHome(t, nil)
	root := emptyFiles(t, "out/a.log", "out/deep/b", "data/a", ".venv/lib/a.py", "src/a.c", "src/a.log", "src/kept.log")
	runGit(t, root, "init")
	runGit(t, root, "add", "src/kept.log")
	testkit.Write(t, root+"/.gitignore", "*.log\nout/\ndata/**\n")
	testkit.Write(t, root+"/.venv/.gitignore", "*")
	wantWalked(t, root, "out", "out/a.log", "out/deep/b")
	wantWalked(t, root, "out/deep", "out/deep/b")
	wantWalked(t, root, "data", "data/a")
	wantWalked(t, root, ".venv", ".venv/.gitignore", ".venv/lib/a.py")
	wantWalked(t, root, ".venv/lib", ".venv/lib/a.py")
	wantWalked(t, root, "src", "src/a.c", "src/kept.log")
}

func TestWalkStartsNoProgramOfTheRepository(t *testing.T) {
	gitHome(t, nil)
	root := emptyFiles(t, "a.log")
	runGit(t, root, "init")
	runGit(t, root, "add", "a.log")
	runGit(t, root, "config", "core.fsmonitor", "touch canary")
	testkit.Write(t, root+"/.gitignore", "*.log")
	wantWalked(t, root, "", ".gitignore", "a.log")
	if _, err := os.Stat(root + "/canary"); err == nil {
		t.Error("git started the repository's monitor")
	}
}

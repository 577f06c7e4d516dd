//go:build unix

package main

import (
	"archive/zip"
	"debug/buildinfo"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"belay/internal/testkit"
)

const checkout = "../.."

// tool runs one of the machine's programs in a folder, as whoever builds Belay would.
func tool(t *testing.T, dir, name string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		testkit.Missing(t, name)
	}
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir = dir
	if name == "git" { // with none of the user's hooks or signing
		cmd.Env = append(cmd.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", name, args, err, out)
	}
	return string(out)
}

// mustWork has a new user run an installed Belay's demo, and edit in Neovim with its plugin.
func mustWork(t *testing.T, installed, version string) {
	t.Helper()
	u := newUser(t, map[string]string{"a.txt": "one\ntwo\n"}, callEdit("a.txt", "one", "ONE"), testkit.Say("Done."), testkit.Say("It counts."))
	u.binary = installed
	u.expect(0, "version", "belay "+version+"\n")
	u.expect(0, "demo --scripted", "+++ b/version.sh", "as they were, byte for byte")
	u.belay(0, "install", "nvim")
	tool(t, u.project, "git", "init")
	u.nvim(neovims(t)[0], "plugin/edits.lua", "actions")
}

func TestInstallFromAnArchive(t *testing.T) {
	t.Parallel()
	tool(t, checkout, "npm", "--version")
	dist, home := filepath.Join(t.TempDir(), "with a space"), t.TempDir()
	name := "belay-v9.9.9-" + runtime.GOOS + "-" + runtime.GOARCH
	tool(t, checkout, "make", "dist", "VERSION=v9.9.9", "DIST_TARGETS="+runtime.GOOS+"/"+runtime.GOARCH, "DIST_DIR="+dist)
	mustHold(t, tool(t, dist, "sha256sum", "--check", "SHA256SUMS"), name+".tar.gz: OK", name+".vsix: OK")
	if made, _ := os.ReadDir(dist); len(made) != 3 {
		t.Errorf("make dist left %v", made)
	}

	listing := tool(t, home, "tar", "-xvf", filepath.Join(dist, name+".tar.gz"))
	mustHold(t, listing, "/LICENSE", "/LICENSE-gitleaks", "/README.md", "/docs/install.md",
		"/completions/belay.bash", "/completions/_belay", "/completions/belay.fish", "/completions/belay.ps1")
	installed := filepath.Join(home, name, "belay")
	mustHaveNoDeadLinks(t, filepath.Dir(installed))
	licenses := testkit.Read(t, home, name, "LICENSE-dependencies")
	mustCoverItsModules(t, licenses, installed)
	mustWork(t, installed, "v9.9.9")

	vsix, err := zip.OpenReader(filepath.Join(dist, name+".vsix"))
	if err != nil {
		t.Fatal(err)
	}
	defer vsix.Close()
	manifest, _ := fs.ReadFile(vsix, "extension.vsixmanifest")
	mustHold(t, string(manifest), `TargetPlatform="`+runtime.GOOS+"-"+strings.Replace(runtime.GOARCH, "amd64", "x64", 1)+`"`)
	if packed, err := fs.ReadFile(vsix, "extension/dist/belay"); string(packed) != testkit.Read(t, installed) {
		t.Errorf("the .vsix lacks the archive's binary: %v", err)
	}
	if packed, err := fs.ReadFile(vsix, "extension/dist/LICENSE-dependencies"); string(packed) != licenses {
		t.Errorf("the .vsix lacks the archive's licences: %v", err)
	}
	gitleaks, _ := fs.ReadFile(vsix, "extension/dist/LICENSE-gitleaks")
	mustHold(t, string(gitleaks), "Zachary Rice")
	// The last two packages are bundled only through others, and minimatch has its own copy of the last.
	npm, _ := fs.ReadFile(vsix, "extension/dist/LICENSE-npm")
	mustHold(t, string(npm), "Apache License", "Redistributions in binary form", "Permission is hereby granted",
		"==== vscode-languageclient ", "==== dompurify ", "==== highlight.js ", "==== markdown-it ", "==== entities ", "==== balanced-match ")
}

// mustHaveNoDeadLinks checks that each file to which a manual links is there.
func mustHaveNoDeadLinks(t *testing.T, root string) {
	t.Helper()
	pages, _ := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	for _, page := range append(pages, filepath.Join(root, "README.md")) {
		for _, link := range regexp.MustCompile(`\]\(([^):# ]+)[)#]`).FindAllStringSubmatch(testkit.Read(t, page), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
				t.Errorf("%s has a dead link to %s", filepath.Base(page), link[1])
			}
		}
	}
}

// mustCoverItsModules checks that there is a licence for all that a binary says it was built from.
func mustCoverItsModules(t *testing.T, licenses, binary string) {
	t.Helper()
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		t.Fatal(err)
	}
	wanted := []string{"==== Go go1.", "The Go Authors", "Apache License", ": NOTICE ===="}
	for _, module := range info.Deps {
		wanted = append(wanted, "==== "+module.Path+" "+module.Version+": ")
	}
	for _, part := range wanted {
		if !strings.Contains(licenses, part) {
			t.Errorf("the licences lack %q", part)
		}
	}
}

func TestInstallFromAClone(t *testing.T) {
	t.Parallel()
	// A repository of its own holds the files as they are now, committed or not.
	origin, home := t.TempDir(), t.TempDir()
	tool(t, origin, "git", "init", "--bare")
	for _, args := range [][]string{{"add", "."}, {"commit", "--message=All"}, {"tag", "v8.8.8"}} {
		tool(t, checkout, "git", append([]string{"--git-dir", origin, "--work-tree=.", "-c", "user.name=A", "-c", "user.email=a@example.com"}, args...)...)
	}

	tool(t, home, "git", "clone", "file://"+origin, "clone")
	tool(t, home, "make", "-C", "clone", "install", "GOBIN="+home)
	if err := os.RemoveAll(filepath.Join(home, "clone")); err != nil {
		t.Fatal(err)
	}
	mustWork(t, filepath.Join(home, "belay"), "v8.8.8")
}

//go:build unix

package tools

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belay/internal/testkit"
	"belay/internal/workspace"
)

// newGlobRig returns a project with links, brackets and an ignored folder, where
// every file holds "hit". Its own name has characters that are special in a glob,
// and beside it are a link to it, alias, and a folder outside.
func newGlobRig(t *testing.T) *rig {
	const name = "my [pro,ject]{1},"
	all := files{name + "/.gitignore": "dist/\n", "outside/o.ts": "hit\n"}
	for _, file := range []string{
		"a.ts", "b.tsx", "c.go", "src/s.ts", "src/s.test.ts", "src/deep/d.ts", "lib/src/l.ts", "common/u.css", "dist/out.js",
		"app/[id]/page.tsx", "app/i/page.tsx", "app/[[...slug]]/all.jsx", "app/[name].vue",
	} {
		all[name+"/"+file] = "hit\n"
	}
	r := newRig(t, all)
	for link, target := range map[string]string{
		"alias": name, name + "/linked": "common", name + "/lib/styles": "../common", name + "/common/self": ".", name + "/out": "../outside",
	} {
		if err := os.Symlink(target, r.path(link)); err != nil {
			t.Fatal(err)
		}
	}
	r.root = r.path(name)
	r.Workspace = workspace.New([]string{r.root}, nil)
	return r
}

// wantFiles makes a call that lists files. want has their names, between spaces.
func (r *rig) wantFiles(tool string, arguments args, want string) {
	r.t.Helper()
	got := r.call(tool, arguments)
	if strings.HasPrefix(got, "No ") {
		got = ""
	}
	if got = strings.Join(strings.Fields(got), " "); got != want {
		r.t.Errorf("%s %v: got %q, want %q", tool, arguments, got, want)
	}
}

func TestGlobsMeanTheSameToBothTools(t *testing.T) {
	r := newGlobRig(t)
	for _, c := range []struct{ path, pattern, want string }{
		{"", "src/**/*.ts", "src/deep/d.ts src/s.test.ts src/s.ts"},
		{"", "./*.{ts,tsx}", "a.ts b.tsx"},
		{"", "src/deep/", "src/deep/d.ts"},
		{"", "absent/*.ts", ""},
		{"", "dist/*.js", "dist/out.js"},
		{"", "**/*.js", ""},
		{"src", "../*.go", "c.go"},

		{"", "linked/*.css", "common/u.css"},
		{"", "linked/self/self/*.css", "common/u.css"},
		{"", "*/styles/**/*.css", "common/u.css"},
		{"", "{linked,common}/*.css", "common/u.css"},
		{"", "**/self/*.css", "common/u.css"},
		{"lib", "styles/*.css", "common/u.css"},
		{"lib", "**/*.css", ""},
		{"", "**/out/*.ts", ""},

		{"", "app/[id]/*.tsx", "app/[id]/page.tsx"},
		{"", `app/\[id\]/*.tsx`, "app/[id]/page.tsx"},
		{"", "**/[id]/*.[jt]sx", "app/[id]/page.tsx app/i/page.tsx"},
		{"", "**/[[...slug]]/*", "app/[[...slug]]/all.jsx"},
		{"", "app/[name].vue", "app/[name].vue"},
		{"", "app/{[name].vue,[h-j]/*}", "app/[name].vue app/i/page.tsx"},

		{"", r.root + "/src/**/d.ts", "src/deep/d.ts"},
		{"", r.root + "/*.ts", "a.ts"},
		{"", r.root + "/c.go", "c.go"},
		{"", r.root + "/linked/*.css", "common/u.css"},
		{"", filepath.Dir(r.root) + "/alias/*.go", "c.go"},
		{"src/deep", r.root + "/**/*.ts", "src/deep/d.ts"},
	} {
		r.wantFiles("glob_files", args{"path": c.path, "pattern": c.pattern}, c.want)
		r.wantFiles("grep", args{"path": c.path, "include": c.pattern, "pattern": "hit", "files_only": true}, c.want)
	}
}

func TestGrepTakesAListOfGlobs(t *testing.T) {
	r := newGlobRig(t)
	for _, c := range []struct{ path, include, want string }{
		{"", "*.go,*.css", "c.go common/u.css"},
		{"", " *.{go,css}, *.vue ,", "app/[name].vue c.go common/u.css"},
		{"", "*.go,./*.go,c.*", "c.go"},
		{"", "*.ts,!*.test.ts,!deep", "a.ts lib/src/l.ts src/s.ts"},
		{"", "!src/**,*.ts", "a.ts lib/src/l.ts"},
		{"", "*.ts,!src/", "a.ts"},
		{"", "*.ts,!" + r.root + "/src", "a.ts lib/src/l.ts"},
		{"", "*.go,linked/*.css,dist/**", "c.go common/u.css dist/out.js"},
		{"", "deep/*.ts", "src/deep/d.ts"},
		{"", "deep", "src/deep/d.ts"},
		{"src", "!*.test.ts", "src/deep/d.ts src/s.ts"},
		{"src", "src/*.ts,!src/*.test.ts", "src/s.ts"},
		{"lib", "src/*.ts", "lib/src/l.ts"},
		{"src/s.ts", "*.ts", "src/s.ts"},
		{"src/s.ts", "*.go,deep/*.ts", ""},
	} {
		r.wantFiles("grep", args{"path": c.path, "include": c.include, "pattern": "hit", "files_only": true}, c.want)
	}
	r.expect("grep", args{"include": "*.go,*.{ts", "pattern": "hit"}, `"*.{ts" is not a valid pattern`)
	r.expect("grep", args{"path": "absent", "include": "src/*.ts", "pattern": "hit"}, "absent: no such file")
}

func TestAGlobOutsideTheProjectIsRefused(t *testing.T) {
	r := newGlobRig(t)
	for _, pattern := range []string{testkit.Dir(t, nil) + "/*", r.root + "-twin/*", "/**/*.ts", "../*", "src/../../*", "~/*", "out/*.ts", r.path("out/*.ts")} {
		for tool, a := range map[string]args{"glob_files": {"pattern": pattern}, "grep": {"pattern": "hit", "include": pattern}} {
			_, err := r.prepare(tool, a)
			if !errors.As(err, new(*workspace.OutsideError)) || err.Error() != pattern+" is outside the project" {
				t.Errorf("%s %s: got %v", tool, pattern, err)
			}
		}
	}
}

func TestGlobsFindUnsavedNewFiles(t *testing.T) {
	r := newGlobRig(t)
	r.Workspace = workspace.New([]string{r.root}, buffers{r.path("common/new.css"): "hit", r.path("fresh/new.go"): "hit"})
	r.wantFiles("glob_files", args{"pattern": "linked/*.css"}, "common/u.css common/new.css")
	r.wantFiles("glob_files", args{"pattern": "fresh/*.go"}, "fresh/new.go")
}

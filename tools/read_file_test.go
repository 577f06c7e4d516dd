//go:build unix

package tools

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"belay/internal/testkit"
	"belay/internal/workspace"
)

func TestRead(t *testing.T) {
	for _, c := range []struct {
		name, file string
		args       args
		want       string
	}{
		{"numbered lines", "a\n\nb", args{}, "1\ta\n2\t\n3\tb\n"},
		{"a mark and CRLF", "\ufeffa\r\nb\r\n", args{}, "1\ta\n2\tb\n"},
		{"UTF-16", "\xff\xfe\xe9\x00\n\x00", args{}, "1\té\n"},
		{"a range", "a\nb\nc\nd\n", args{"offset": 2, "limit": 2}, "2\tb\n3\tc\n[Lines 2-3 of 4. Read on with offset=4.]\n"},
		{"far down", strings.Repeat("a\n", 999) + "z\n", args{"offset": 1000}, "1000\tz\n"},
		{"past the end", "a\n", args{"offset": 2}, "failed: f has only 1 line"},
		{"empty", "", args{}, "f is empty."},
		{"a long line", strings.Repeat("é", 50_000) + "\nb\n", args{}, "1\t" + strings.Repeat("é", 1000) + "… [line cut]\n2\tb\n[To see more of a line that is cut, read it with limit=1.]\n"},
		{"binary", "\x7fELF\x00", args{}, "failed: f is a binary file"},
	} {
		c.args["path"] = "f"
		if got := newRig(t, files{"f": c.file}).call("read_file", c.args); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestAFolderIsListed(t *testing.T) {
	r := newRig(t, files{".gitignore": "*.log\n", "src/a.go": "", "src/b.log": "", "src/sub/c.go": ""})
	for _, path := range []string{"src", "src/", r.path("src")} {
		if got := r.call("read_file", args{"path": path}); got != "src is a folder, with:\na.go\nb.log\nsub/\n" {
			t.Errorf("%s gave %q", path, got)
		}
	}
	r.expect("read_file", args{"path": "."}, ".gitignore\nsrc/\n")
	r.expect("read_file", args{"path": "src", "offset": 2, "limit": 1}, "with:\nb.log\n[2 of 3 names. Read on with offset=3.]")
}

func TestAnImageIsRead(t *testing.T) {
	const png = "\x89PNG\r\n\x1a\n\x00\x00"
	r := newRig(t, files{"shot": png, "huge.png": png + strings.Repeat("x", 5<<20), "note.txt": "GIF89a is a format\n"})
	action, _ := r.prepare("read_file", args{"path": "shot"})
	got, err := action.Run(t.Context())
	if err != nil || len(got.Images) != 1 || got.Images[0].Type != "image/png" || string(got.Images[0].Data) != png {
		t.Errorf("got %+v, %v", got, err)
	}
	r.expect("read_file", args{"path": "huge.png"}, "failed: huge.png is an image of more than 5 MB")
	r.expect("read_file", args{"path": "note.txt"}, "1\tGIF89a is")
}

func TestResultsKeepToTheBudgetAndSayHowToGoOn(t *testing.T) {
	project := files{"f": strings.Repeat("some text\n", 5000)}
	for i := range 50 {
		project[strings.Repeat("n", 100+i)] = ""
	}
	r := newRig(t, project)
	for _, got := range []string{
		r.expect("read_file", args{"path": "f"}, "of 5000. Read on with offset="),
		r.expect("grep", args{"pattern": "text"}, "There is more"),
		r.expect("glob_files", args{"pattern": "*"}, "There is more"),
	} {
		if len(got) > r.Budget {
			t.Errorf("a result has %d bytes", len(got))
		}
	}
}

func TestAKeyIsHiddenWhereARangeStartsInsideIt(t *testing.T) {
	const body = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\n"
	r := newRig(t, files{"f": "-----BEGIN PRIVATE " + "KEY-----\n" + strings.Repeat(body, 9) + "-----END PRIVATE KEY-----\n"})
	r.expect("read_file", args{"path": "f", "offset": 5, "limit": 1}, "5\t[REDACTED:")
}

func TestWhatIsNoFileGetsAClearError(t *testing.T) {
	r := newRig(t, files{"folder/f": "x"})
	if err := errors.Join(syscall.Mkfifo(r.path("fifo"), 0o600), os.Symlink("loop", r.path("loop"))); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{"folder": "folder: is a folder", "fifo": "fifo: is a FIFO", "loop": "too many links"} {
		if path != "folder" {
			r.expect("read_file", args{"path": path}, want)
		}
		r.expect("write_file", args{"path": path, "content": "x"}, want)
		r.expect("edit_file", args{"path": path, "old_string": "x", "new_string": "y"}, want)
	}
	r.expect("read_file", args{"path": "absent"}, "absent: no such file")
	r.expect("write_file", args{"path": "folder/f/g", "content": "x"}, "not a directory")
	r.expect("grep", args{"pattern": "x"}, "folder/f:1:x\n") // without waiting on the FIFO
}

func TestPathsStayInTheProject(t *testing.T) {
	r, outside := newRig(t, files{"sub/f": "inside\n"}), testkit.Dir(t, files{"canary": "outside\n"})
	for link, target := range map[string]string{
		"file": outside + "/canary", "dir": outside, "dangling": outside + "/new", "sub/up": "../..", "inward": "sub",
	} {
		if err := os.Symlink(target, r.path(link)); err != nil {
			t.Fatal(err)
		}
	}
	beside := "../" + filepath.Base(outside) + "/canary"
	for _, path := range []string{
		outside + "/canary", beside, "sub/../" + beside, "absent/../" + beside, "~/canary", r.root + "-twin/f",
		"file", "dir/canary", "dir/new/deep", "dir/../x", "dangling", "sub/up/x",
	} {
		for tool, a := range map[string]args{
			"read_file": {}, "write_file": {"content": "x"}, "edit_file": {"old_string": "outside", "new_string": "x"},
			"grep": {"pattern": "."}, "glob_files": {"pattern": "*"},
		} {
			a["path"] = path
			if _, err := r.prepare(tool, a); !errors.As(err, new(*workspace.OutsideError)) {
				t.Errorf("%s %s: got %v, want it refused as outside", tool, path, err)
			}
		}
	}
	for _, path := range []string{"./sub/f", "inward/f", "sub/../sub/f", r.path("sub/f")} {
		r.expect("read_file", args{"path": path}, "1\tinside")
	}
	r.expect("grep", args{"pattern": "outside"}, "No line matches")
	r.expect("glob_files", args{"pattern": "**/canary"}, "No file matches")
}

func TestALinkPutInAfterTheCheckIsNotFollowed(t *testing.T) {
	r, outside := newRig(t, files{"sub/f": "old\n"}), testkit.Dir(t, files{"f": "old\n"})
	read, _ := r.prepare("read_file", args{"path": "sub/f"})
	change, _ := r.prepare("edit_file", args{"path": "sub/f", "old_string": "old", "new_string": "new"})
	if err := errors.Join(os.RemoveAll(r.path("sub")), os.Symlink(outside, r.path("sub"))); err != nil {
		t.Fatal(err)
	}
	for _, action := range []Action{read, change} {
		if result, err := action.Run(t.Context()); err == nil {
			t.Errorf("%s gave %q", action.Title, result.Text)
		}
	}
	if got := testkit.Read(t, outside, "f"); got != "old\n" {
		t.Errorf("the file outside holds %q", got)
	}
}

func TestSearch(t *testing.T) {
	r := newRig(t, files{
		".gitignore": "*.log\r\n!keep.log\r\nout/\r\n", ".git/info/exclude": "mine.go\n", ".git/HEAD": "hit\n", "sub/.gitignore": "/gen.go\n",
		"a.go": "miss\nhit\n", "b.txt": "hit\r\n", "c.bin": "hit\x00", "drop.log": "hit\n", "keep.log": "hit\n", "mine.go": "hit\n",
		"out/o.go": "hit\n", "sub/gen.go": "hit\n", "sub/s.go": "a hit\n", "sub/s.log": "hit\n",
	})
	for _, c := range []struct {
		tool string
		args args
		want string
	}{
		{"glob_files", args{"pattern": "**/*.go"}, "a.go\nsub/s.go\n"},
		{"glob_files", args{"pattern": "./*.{go,log}"}, "a.go\nkeep.log\n"},
		{"glob_files", args{"pattern": "s*", "path": "sub"}, "sub/s.go\n"},
		{"glob_files", args{"pattern": "*", "path": "out"}, "out/o.go\n"},
		{"glob_files", args{"pattern": "s.go"}, "No file matches. Use **/ to look in subfolders."},
		{"glob_files", args{"pattern": "[a"}, `failed: "[a" is not a valid pattern`},
		{"grep", args{"pattern": "hit"}, "a.go:2:hit\nb.txt:1:hit\nkeep.log:1:hit\nsub/s.go:1:a hit\n"},
		{"grep", args{"pattern": "^hit$", "include": "*.txt"}, "b.txt:1:hit\n"},
		{"grep", args{"pattern": "(?i)HIT", "include": "./sub/*.go"}, "sub/s.go:1:a hit\n"},
		{"grep", args{"pattern": "hit", "path": "drop.log"}, "drop.log:1:hit\n"},
		{"grep", args{"pattern": "hit", "path": "absent"}, "failed: absent: no such file or directory"},
	} {
		if got := r.call(c.tool, c.args); got != c.want {
			t.Errorf("%s %v: got %q, want %q", c.tool, c.args, got, c.want)
		}
	}
}

// buffers is an editor whose documents are only read.
type buffers map[string]string

func (b buffers) Documents() []string { return slices.Collect(maps.Keys(b)) }

func (b buffers) Buffer(path string) (workspace.Buffer, bool) {
	text, ok := b[path]
	return workspace.Buffer{Text: text}, ok
}

func (buffers) Apply(context.Context, string, workspace.Buffer, []workspace.Edit) (string, error) {
	return "", errors.ErrUnsupported
}

func TestToolsSeeBuffersAndCommandsAreSaidNotTo(t *testing.T) {
	r := newRig(t, files{"f": "saved\n"})
	r.Workspace = workspace.New([]string{r.root}, buffers{r.path("f"): "typed\n", r.path("new"): "typed too\n"})
	r.Shell.Sandbox = prints("", 0)
	r.expect("read_file", args{"path": "f"}, "1\ttyped\n")
	r.expect("grep", args{"pattern": "typed|saved"}, "f:1:typed\nnew:1:typed too\n")
	r.expect("run_bash", args{"command": "make"}, "did not see the unsaved changes in f, new")
}

func TestAFileCountsAsReadOnceEveryLineWasShown(t *testing.T) {
	r := newRig(t, files{"a": strings.Repeat("line\n", 30), "long": strings.Repeat("line\n", 1500)})
	write := args{"path": "a", "content": "new\n"}
	r.call("read_file", args{"path": "a", "offset": 11, "limit": 10})
	r.expect("write_file", write, "failed: you have not read lines 1-10, 21-30 of a")
	r.call("read_file", args{"path": "a", "limit": 15})
	r.expect("write_file", write, "failed: you have not read lines 21-30 of a")
	r.call("read_file", args{"path": "a", "offset": 21})
	r.expect("write_file", write, "Changed a")

	r.expect("read_file", args{"path": "long"}, "Read on") // cut by the budget
	r.expect("write_file", args{"path": "long", "content": "new\n"}, "-1500 of long")
}

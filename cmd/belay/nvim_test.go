//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"belay/internal/testkit"
)

// eachNeovim runs a test with each Neovim that TEST_NVIM lists, or else the one on the PATH.
func eachNeovim(t *testing.T, test func(t *testing.T, nvim string)) {
	t.Helper()
	t.Parallel()
	for i, nvim := range neovims(t) {
		t.Run(fmt.Sprint("nvim", i+1), func(t *testing.T) {
			t.Parallel()
			t.Log("with", nvim)
			test(t, nvim)
		})
	}
}

func neovims(t testing.TB) []string {
	t.Helper()
	if listed := filepath.SplitList(os.Getenv("TEST_NVIM")); len(listed) > 0 {
		return listed
	}
	nvim, err := exec.LookPath("nvim")
	if err != nil {
		testkit.Missing(t, "Neovim 0.11 or later")
	}
	return []string{nvim}
}

// nvim plays a scenario of testdata/nvim in a real Neovim, and returns what it printed.
func (u *user) nvim(nvim, scenario string, args ...string) string {
	u.t.Helper()
	dir, err := filepath.Abs("testdata/nvim")
	if err != nil {
		u.t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(u.t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, nvim, append([]string{"--headless", "--clean", "-l", filepath.Join(dir, scenario)}, args...)...)
	cmd.Dir = u.project
	cmd.Env = append(cmd.Env, u.env...)
	cmd.Env = append(cmd.Env, "LUA_PATH="+dir+"/?.lua;;", "PATH="+filepath.Dir(u.binary)+string(os.PathListSeparator)+os.Getenv("PATH"))
	out, err := cmd.CombinedOutput()
	if err != nil {
		u.t.Fatalf("%s: %v\n%s", scenario, err, out)
	}
	return string(out)
}

func TestNeovimEditsASelection(t *testing.T) {
	eachNeovim(t, func(t *testing.T, nvim string) {
		const saved = "first = \"😀 old\"\r\n𝒳 = \"😀 old\" # 😀 old\r\n"
		u := newUser(t, map[string]string{"a.txt": saved}, callEdit("a.txt", "😀 old", "😁 new 🎉"), testkit.Say("Done."))
		u.nvim(nvim, "selection.lua")
		for name, want := range map[string]string{
			"a.txt":  saved,
			"result": "# unsaved 🧗\r\nfirst = \"😀 old\"\r\n𝒳 = \"😁 new 🎉\" # 😀 old\r\n",
		} {
			if got := testkit.Read(t, u.project, name); got != want {
				t.Errorf("%s holds %q, want %q", name, got, want)
			}
		}
	})
}

func TestNeovimAsksInADialog(t *testing.T) {
	eachNeovim(t, func(t *testing.T, nvim string) {
		edit, done := callEdit("a.txt", "one", "1"), testkit.Say("Done.")
		u := newUser(t, map[string]string{"a.txt": "one\n"}, edit, done, edit, done)
		u.nvim(nvim, "dialog.lua")
		if got := testkit.Read(t, u.project, "a.txt"); got != "one\n" {
			t.Errorf("the disk holds %q, though nothing was saved", got)
		}
	})
}

func TestNeovimKeepsTypingInAFreshBuffer(t *testing.T) {
	eachNeovim(t, func(t *testing.T, nvim string) {
		u := newUser(t, map[string]string{"a.txt": "one\n\ntwo\n"}, callEdit("a.txt", "two\n", "two\nadded\n"), testkit.Say("Done."))
		u.env = append(u.env, "BELAY_MODE=acceptEdits")
		u.nvim(nvim, "typing.lua")
	})
}

func TestNeovimEditsAtTheEnd(t *testing.T) {
	eachNeovim(t, func(t *testing.T, nvim string) {
		cases := [][2]string{
			{"a\nb\n", "a\nb\nc\n"},
			{"a\nb\n", "a\nb\n\n"},
			{"a\nb\n", "a\n"},
			{"a\nb\n\n", "a\nb\n"},
			{"a\nb\n", "a\nb"},
			{"a\nb\nc\n", "x\nb\nc"},
			{"a\nb\n", "x\n"},
			{"a\r\nb\r\n", "a\r\nb\r\n😀\r\n"},
			{"a\r\nb\r\n", "a\r\n"},
			{"a\nb", "a\nb\nc"},
			{"a\nb", "a\nb\nc\n"},
			{"a\r\nb", "a\r\nb\r\nc\r\n"},
			{"a\nb", "a\nx"},
			{"a\nb", "a\n"},
			{"a\nb", "a"},
			{"a\nb\nc", "x\na\nb\nc\nd\n"},
			{"", "a\n"},
		}
		u := newUser(t, nil)
		u.env = append(u.env, "BELAY_MODE=acceptEdits")
		var names []string
		for i, c := range cases {
			name := fmt.Sprint(i, ".txt")
			names = append(names, name)
			testkit.Write(t, filepath.Join(u.project, name), c[0])
			u.model.Add(testkit.Call("read_file", map[string]string{"path": name}),
				testkit.Call("write_file", map[string]string{"path": name, "content": c[1]}), testkit.Say("Done."))
		}
		u.nvim(nvim, "edits.lua", names...)

		for i, c := range cases {
			if told := u.model.Requests()[3*i+2].Last(); !strings.Contains(told, "Changed") {
				t.Errorf("from %q to %q, the model was told: %s", c[0], c[1], told)
			}
			ending := "\n"
			if strings.Contains(c[0], "\r") {
				ending = "\r\n"
			}
			for suffix, want := range map[string]string{".edited": c[1], ".undone": c[0]} {
				want = strings.TrimSuffix(want, ending) + ending // Neovim ends each line that it saves
				if got := testkit.Read(t, u.project, names[i]+suffix); got != want {
					t.Errorf("from %q to %q, the buffer%s is %q, want %q", c[0], c[1], suffix, got, want)
				}
			}
		}
	})
}

func TestNeovimEntryIsTheDocumentedOne(t *testing.T) {
	if entry := testkit.Read(t, "testdata/nvim/entry.lua"); !strings.Contains(testkit.Read(t, "../../docs/editors.md"), entry) {
		t.Errorf("docs/editors.md lacks the entry that is tested:\n%s", entry)
	}
}

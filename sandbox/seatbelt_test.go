//go:build linux

package sandbox

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"belay/internal/filetree"
	"belay/internal/testkit"
)

// Seatbelt cannot run here. These tests give its backend a sandbox-exec that keeps the profile
// and enforces nothing, and read that profile by Seatbelt's rule that the last match wins.

func (w *world) fakeSeatbelt() seatbelt {
	s := seatbelt{
		program: w.write(w.base+"/sandbox-exec", "#!/bin/sh\ncp \"$2\" "+w.base+"/profile; shift 2; exec \"$@\"\n"),
		netstat: w.write(w.base+"/netstat", `#!/bin/sh
echo 'Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)
tcp4       0      0  192.168.1.5.50111      93.184.216.34.443      ESTABLISHED
tcp4       0      0  127.0.0.1.5432         *.*                    LISTEN
tcp6       0      0  ::1.5432               *.*                    LISTEN
tcp46      0      0  *.3000                 *.*                    LISTEN'`),
	}
	w.must(os.Chmod(s.program, 0o755))
	w.must(os.Chmod(s.netstat, 0o755))
	return s
}

func newSeatbeltWorld(t *testing.T) *world {
	t.Parallel()
	w := newWorld(t, native)
	w.cfg.NoTrace = true
	w.open().backend = w.fakeSeatbelt()
	return w
}

// seatbeltAccess returns "r" and "w" for what the latest profile allows on a path.
func (w *world) seatbeltAccess(path string) string {
	path = absFrom(w.root, path)
	read, write := "", ""
	rules := regexp.MustCompile(`(?m)^\((allow|deny) ([^(]*) \((subpath|literal) ("(?:\\.|[^"\\])*")\)\)$`)
	for _, rule := range rules.FindAllStringSubmatch(testkit.Read(w, w.base, "profile"), -1) {
		named, err := strconv.Unquote(rule[4])
		w.must(err)
		if path != named && (rule[3] == "literal" || !filetree.Within(path, named)) {
			continue
		}
		if strings.Contains(rule[2], "file-read*") {
			read = map[string]string{"allow": "r"}[rule[1]]
		}
		if strings.Contains(rule[2], "file-write*") {
			write = map[string]string{"allow": "w"}[rule[1]]
		}
	}
	return read + write
}

func (w *world) wantSeatbeltAccess(want map[string]string) {
	w.Helper()
	for path, access := range want {
		if got := w.seatbeltAccess(path); got != access {
			w.Errorf("%s: the profile allows %q, want %q", path, got, access)
		}
	}
}

func TestTheSeatbeltProfileSaysWhatThePolicyDoes(t *testing.T) {
	w := newSeatbeltWorld(t)
	const odd = `a") (allow default) \/AGENTS.md`
	w.onHost("git init -q")
	w.protect(w.write("docs/AGENTS.md", ""), w.write(odd, ""), ".git")
	w.view.Masked = map[string][]byte{w.write(".env", "KEY=canary\n"): []byte("KEY=masked\n")}

	lines := strings.Split(w.sh(`echo "$HOME"; echo "$TMPDIR"; git config user.name; ls README.md`), "\n")
	w.equal(strings.Join(lines[2:], " "), "Ada Lovelace README.md")
	w.equal(w.sh(`echo "$JAVA_TOOL_OPTIONS"`), `-Duser.home="`+lines[0]+`" -Djava.io.tmpdir="`+lines[1]+`"`)
	w.wantSeatbeltAccess(map[string]string{
		"README.md": "rw", "docs/new": "rw", lines[0] + "/new": "rw", lines[1] + "/new": "rw",
		"docs/AGENTS.md": "r", odd: "r", ".git/index": "r", "/usr/bin/env": "r",
		".env": "", w.home + "/.ssh/id_ed25519": "", w.home + "/.gitconfig": "", w.data + "/belay.db": "", "/tmp/other": "",
	})
	profile := testkit.Read(t, w.base, "profile")
	for _, part := range []string{
		"(deny default)", `(deny file-write-unlink (literal "` + filepath.Join(w.root, "docs") + `"))`,
		`(deny network-outbound (remote ip "localhost:3000"))` + "\n" + `(deny network-outbound (remote ip "localhost:5432"))` + "\n",
	} {
		if !strings.Contains(profile, part) {
			t.Errorf("%s is missing from:\n%s", part, profile)
		}
	}
	if strings.Contains(profile, `"*:*"`) || strings.Contains(profile, "50111") {
		t.Errorf("the rules for the network are wrong in:\n%s", profile)
	}

	w.succeed(Command{Script: "true", ReadOnly: true})
	w.wantSeatbeltAccess(map[string]string{"README.md": "r", "new": "r", ".env": ""})
	w.succeed(Command{Script: "true", GitWrite: true})
	w.wantSeatbeltAccess(map[string]string{".git/index": "rw", ".git/config": "r", ".git/hooks/pre-commit": "r"})
	w.succeed(Command{Script: "true", Network: true})
	if profile := testkit.Read(t, w.base, "profile"); !strings.Contains(profile, `(remote ip "*:*")`) {
		t.Errorf("a command with the network has the profile:\n%s", profile)
	}
}

func TestASeatbeltThatEnforcesNothingFailsItsTrial(t *testing.T) {
	t.Parallel()
	w := newWorld(t, none)
	err := w.open().useSeatbelt(t.Context(), w.fakeSeatbelt())
	if err == nil || !strings.Contains(err.Error(), "it allowed: cat ../secret") || w.sandbox.Confined() {
		t.Errorf("the trial ended with %v", err)
	}
}

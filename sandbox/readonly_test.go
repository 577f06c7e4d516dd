//go:build linux

package sandbox

import (
	"strings"
	"testing"

	"belay/internal/testkit"
)

func TestTheReadOnlyViewShowsAllAndChangesNeitherProjectNorHome(t *testing.T) {
	each(t, confining, func(t *testing.T, w *world) {
		w.view.Masked = map[string][]byte{w.write(".env", "KEY=canary\n"): []byte("KEY=masked\n")}
		w.sh("echo scratch > /tmp/log; mkdir -p ~/.cache; echo cached > ~/.cache/file")
		w.equal(w.succeed(Command{ReadOnly: true, Script: "cat README.md .env /tmp/log ~/.cache/file"}), "hello\nKEY=masked\nscratch\ncached")
		w.refuse(Command{ReadOnly: true},
			"echo x > README.md", "touch new", "mkdir new", "rm README.md", "chmod 600 README.md", "touch README.md", "ln -s README.md link",
			"echo x > ~/.cache/file", "touch ~/.profile", "mount -o remount,rw .")
		w.equal(testkit.Read(t, w.root, "README.md"), "hello\n")
		w.advice(Command{ReadOnly: true, Script: "touch new"}, "read-only")

		w.sh("echo later > README.md")
		w.equal(w.succeed(Command{ReadOnly: true, Script: "cat README.md"}), "later")
	})
}

func TestTheReadOnlyViewHasNoNetworkEvenIfAllOtherCommandsDo(t *testing.T) {
	each(t, confining, func(t *testing.T, w *world) {
		w.cfg.Network = true
		if routes := w.succeed(Command{ReadOnly: true, Script: "cat /proc/net/route"}); strings.Contains(routes, "\n") {
			t.Errorf("it has the routes:\n%s", routes)
		}
	})
}

func TestAFormatterCanOpenAProtectedFileButNotChangeIt(t *testing.T) {
	each(t, []variant{native, docker}, func(t *testing.T, w *world) {
		w.protect(w.write("AGENTS.md", "Be brief.\n"))
		w.equal(w.sh("cat <> AGENTS.md"), "Be brief.")
		w.advice(Command{Script: "echo x 1<> AGENTS.md"}, "protected")
		w.equal(testkit.Read(t, w.root, "AGENTS.md"), "Be brief.\n")
	})
}

//go:build linux

package sandbox

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"belay/internal/filetree"
	"belay/internal/testkit"
)

func TestMain(m *testing.M) {
	Main()
	playPart()
	goleak.VerifyTestMain(m)
}

// A variant is one way of running commands.
type variant struct {
	name string
	kind Kind
	exec bool // as on a host whose binary cannot run in the container
}

var (
	native     = variant{"native", Native, false}
	docker     = variant{"docker", Docker, false}
	dockerExec = variant{"docker-exec", Docker, true}
	none       = variant{"none", None, false}

	confining = []variant{native, docker, dockerExec}
	all       = []variant{native, docker, dockerExec, none}
)

// A world is a user's machine in miniature: a home with Belay's data and a
// project in it, and a sandbox for that project.
type world struct {
	testing.TB
	variant
	base, home, data, root string
	cfg                    Config
	view                   View
	sandbox                *Sandbox
}

// each runs test in a new world for each variant.
func each(t *testing.T, variants []variant, test func(*testing.T, *world)) {
	t.Helper()
	t.Parallel()
	for _, v := range variants {
		t.Run(v.name, func(t *testing.T) {
			t.Parallel()
			test(t, newWorld(t, v))
		})
	}
}

func newWorld(t testing.TB, v variant) *world {
	base := testkit.Dir(t, map[string]string{
		"home/.gitconfig":        "[user]\nname = Ada Lovelace\nemail = ada@example.com\n[http]\nextraHeader = canary\n",
		"home/project/README.md": "hello\n",
	})
	t.Cleanup(func() { _ = filetree.Remove(base) }) // Go's module cache is read-only
	return worldAt(t, v, base)
}

func worldAt(t testing.TB, v variant, base string) *world {
	w := &world{TB: t, variant: v, base: base, home: base + "/home", data: base + "/home/.local/share/belay", root: base + "/home/project"}
	w.cfg = Config{
		Kind:      v.kind,
		Roots:     []string{w.root},
		Cache:     w.data + "/cache/project",
		Hidden:    []string{w.data},
		Environ:   []string{"HOME=" + w.home, "PATH=/usr/bin:/bin", "USER=ada", "DOCKER_HOST=unix://" + base + "/no-engine"},
		SessionID: "session-1",
	}
	if v.kind == Docker {
		host, image := testkit.Docker(t)
		w.cfg.Image = image
		w.setenv("DOCKER_HOST=" + host)
	}
	return w
}

func (w *world) setenv(pairs ...string) { w.cfg.Environ = append(w.cfg.Environ, pairs...) }

// open returns the sandbox, which is made on first use so that a test can
// arrange its world before.
func (w *world) open() *Sandbox {
	w.Helper()
	if w.sandbox != nil {
		return w.sandbox
	}
	s, err := New(w.Context(), w.cfg)
	if err != nil && w.kind == Native {
		testkit.Missing(w, "user namespaces: "+err.Error())
	}
	w.must(err)
	if w.exec {
		s.engine.execOnly.Store(true)
	}
	w.sandbox = s
	w.Cleanup(func() {
		if err := s.Close(); err != nil {
			w.Error(err)
		}
	})
	return s
}

// reopen ends the session, so that the next command starts another.
func (w *world) reopen() {
	w.Helper()
	if err := w.open().Close(); err != nil {
		w.Fatal(err)
	}
	w.sandbox = nil
}

// write writes a file whose name is absolute, or relative to the project.
func (w *world) write(name, content string) string {
	path := absFrom(w.root, name)
	testkit.Write(w, path, content)
	return path
}

func (w *world) link(text, name string) {
	w.Helper()
	path := absFrom(w.root, name)
	w.must(os.MkdirAll(filepath.Dir(path), 0o755))
	w.must(os.Symlink(text, path))
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) protect(names ...string) {
	for _, name := range names {
		w.view.ReadOnly = append(w.view.ReadOnly, absFrom(w.root, name))
	}
}

// onHost runs a script as the user would, in the project.
func (w *world) onHost(script string) string {
	w.Helper()
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir, cmd.Env = w.root, w.cfg.Environ
	out, err := cmd.CombinedOutput()
	if err != nil {
		w.Fatalf("on the host, %s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (w *world) run(cmd Command) (exit int, output string) {
	w.Helper()
	cmd.View = w.view
	var out strings.Builder
	exit, err := w.open().Run(w.Context(), cmd, &out)
	if err != nil {
		w.Fatalf("%s: %v\n%s", cmd.Script, err, &out)
	}
	return exit, strings.TrimSpace(out.String())
}

// succeed runs a command that must succeed, and returns its output.
func (w *world) succeed(cmd Command) string {
	w.Helper()
	exit, out := w.run(cmd)
	if exit != 0 {
		w.Fatalf("%s: exit %d\n%s", cmd.Script, exit, out)
	}
	return out
}

func (w *world) sh(script string) string {
	w.Helper()
	return w.succeed(Command{Script: script})
}

// refuse checks that each script fails when run with the rights of cmd.
func (w *world) refuse(cmd Command, scripts ...string) {
	w.Helper()
	for _, script := range scripts {
		cmd.Script += "if (" + script + ") >/dev/null 2>&1; then echo '" + strings.ReplaceAll(script, "'", `'\''`) + "'; fi\n"
	}
	if out := w.succeed(cmd); out != "" {
		w.Errorf("these succeeded:\n%s", out)
	}
}

// advice runs a command that must fail, and checks what the model is told.
func (w *world) advice(cmd Command, want string) {
	w.Helper()
	exit, out := w.run(cmd)
	cmd.View = w.view
	if got := w.open().Explain(cmd, exit, out); !strings.Contains(got, want) {
		w.Errorf("%s: exit %d, %q\nadvice %q lacks %q", cmd.Script, exit, out, got, want)
	}
}

func (w *world) equal(got, want string) {
	w.Helper()
	if got != want {
		w.Errorf("got %q, want %q", got, want)
	}
}

// A job is a command that goes on in the background.
type job struct {
	first  string // its first line of output
	cancel context.CancelCauseFunc
	wait   func() error
}

// background starts a script and returns once it has printed a line.
func (w *world) background(script string) job {
	w.Helper()
	s, cmd := w.open(), Command{Script: script, View: w.view}
	ctx, cancel := context.WithCancelCause(w.Context())
	r, out := io.Pipe()
	var wg sync.WaitGroup
	var err error
	wg.Go(func() {
		_, err = s.Run(ctx, cmd, out)
		out.CloseWithError(err)
	})
	first, readErr := bufio.NewReader(r).ReadString('\n')
	wg.Go(func() { _, _ = io.Copy(io.Discard, r) })
	w.Cleanup(wg.Wait)
	w.must(readErr)
	return job{strings.TrimSpace(first), cancel, func() error { wg.Wait(); return err }}
}

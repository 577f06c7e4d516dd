//go:build linux

package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
)

func TestRunsAScript(t *testing.T) {
	each(t, all, func(t *testing.T, w *world) {
		w.open().Warm(w.view, false)
		exit, out := w.run(Command{Script: `pwd; cat README.md; echo oops >&2; printf '\xff' >/dev/stdout; cat; [[ -n $BASH ]] && exit 7`})
		if want := w.root + "\nhello\noops\n\xff"; exit != 7 || out != want {
			t.Errorf("got exit %d and %q, want 7 and %q", exit, out, want)
		}
		if exit, out := w.run(Command{Script: `kill -TERM $$`}); exit != 143 {
			t.Errorf("a terminated shell gave exit %d and %q, want 143", exit, out)
		}
		if out := w.sh(`seq 200000`); strings.Count(out, "\n") != 199999 {
			t.Errorf("long output was cut at %d bytes", len(out))
		}
		w.refuse(Command{}, `: </dev/tty`)
		if w.kind == Docker && w.sandbox.engine.execOnly.Load() != w.exec {
			t.Error("the runner did not start in the container")
		}
	})
}

func TestCommandsOverlap(t *testing.T) {
	each(t, all, func(t *testing.T, w *world) {
		w.addParts()
		// The server is a daemon, which must outlast the commands that end beside it.
		server := w.background(`(setsid env -i ./belay part listen tcp 127.0.0.1:0 &); sleep 600`)
		w.sh(`true`)
		var wg sync.WaitGroup
		for i := range 4 {
			wg.Go(func() {
				var out strings.Builder
				script := fmt.Sprintf("echo %d; ./belay part dial tcp %s", i, server.first)
				if _, err := w.sandbox.Run(t.Context(), Command{Script: script}, &out); err != nil {
					t.Error(err)
				}
				w.equal(out.String(), fmt.Sprintf("%d\ngreetings\n", i))
			})
		}
		wg.Wait()
	})
}

// A lifeline is a FIFO that tells the host whether any process still holds it.
type lifeline struct {
	*world
	fifo *os.File
}

// sprawl holds the lifeline from a child, an orphan and a daemon, says so, and
// leaves them running.
const sprawl = `exec 9>lifeline; sleep 600 & (sleep 600 &); (trap '' TERM HUP; setsid env -i sleep 600 &); echo up; `

func (w *world) lifeline() lifeline {
	w.Helper()
	w.must(syscall.Mkfifo(w.root+"/lifeline", 0o600))
	fifo, err := os.OpenFile(w.root+"/lifeline", os.O_RDONLY|syscall.O_NONBLOCK, 0)
	w.must(err)
	w.Cleanup(func() { fifo.Close() })
	return lifeline{w, fifo}
}

func (l lifeline) awaitRelease() {
	l.Helper()
	l.must(l.fifo.SetReadDeadline(time.Now().Add(time.Minute)))
	if _, err := io.ReadAll(l.fifo); err != nil {
		l.Fatalf("a process outlived its command: %v", err)
	}
}

func TestNoProcessOutlivesItsCommand(t *testing.T) {
	each(t, all, func(t *testing.T, w *world) {
		line := w.lifeline()
		token := w.sh(`echo $AGENT_SESSION_TOKEN`)

		w.equal(w.sh(sprawl), "up")
		line.awaitRelease()

		timeout := errors.New("timed out")
		job := w.background(sprawl + `sleep 600`)
		job.cancel(timeout)
		if err := job.wait(); !errors.Is(err, timeout) {
			t.Errorf("a cancelled command gave %v, want the cause", err)
		}
		line.awaitRelease()
		w.equal(w.sh(`echo $AGENT_SESSION_TOKEN`), token) // it cost no sandbox

		job = w.background(sprawl + `sleep 600`)
		w.must(w.sandbox.Close())
		if err := job.wait(); !errors.Is(err, errClosed) {
			t.Errorf("a command gave %v at Close, want %v", err, errClosed)
		}
		line.awaitRelease()
		if _, err := w.sandbox.Run(t.Context(), Command{Script: "true"}, io.Discard); !errors.Is(err, errClosed) {
			t.Errorf("a command gave %v after Close, want %v", err, errClosed)
		}
		if left := w.containers(); len(left) > 0 {
			t.Errorf("Close left %d containers", len(left))
		}
		w.checkNoLitter()
	})
}

func TestNothingOutlivesBelay(t *testing.T) {
	each(t, all, func(t *testing.T, w *world) {
		line := w.lifeline()
		manifest := w.write("package.json", "{}") // so that a container needs a folder to mount on
		w.open()
		cfg, err := json.Marshal(w.cfg)
		w.must(err)
		belay := exec.Command("/proc/self/exe", "part", "belay", string(cfg), w.name, sprawl+`sleep 600`)
		out, err := belay.StdoutPipe()
		w.must(err)
		w.must(belay.Start())
		up := make([]byte, 3)
		_, _ = io.ReadFull(out, up)
		w.equal(string(up), "up\n")

		var removals []<-chan container.WaitResponse
		for _, c := range w.containers() {
			removed, _ := w.sandbox.engine.api.ContainerWait(t.Context(), c.ID, container.WaitConditionRemoved)
			removals = append(removals, removed)
		}
		if w.kind == Docker && len(removals) != 1 {
			t.Errorf("found %d containers, want 1", len(removals))
		}
		if w.kind == Docker && !exists(w.root+"/node_modules") {
			t.Error("the container has no node_modules to leave behind")
		}
		w.must(belay.Process.Kill())
		_ = belay.Wait()

		line.awaitRelease()
		for _, removed := range removals {
			select {
			case <-removed:
			case <-time.After(time.Minute):
				t.Error("a container outlived Belay")
			}
		}
		w.must(os.Remove(manifest))
		for end := time.Now().Add(time.Minute); exists(w.root+"/node_modules") && time.Now().Before(end); {
			time.Sleep(20 * time.Millisecond)
		}
		w.sh(`true`) // the next session clears away the private /tmp
		w.reopen()
		w.checkNoLitter()
	})
}

func (w *world) containers() []container.Summary {
	w.Helper()
	if w.kind != Docker {
		return nil
	}
	api := w.sandbox.engine.api
	defer api.Close() // its idle connections only
	list, err := api.ContainerList(w.Context(), container.ListOptions{
		All: true, Filters: filters.NewArgs(filters.Arg("label", projectLabel+"="+w.root)),
	})
	w.must(err)
	return list
}

func (w *world) checkNoLitter() {
	w.Helper()
	w.equal(w.onHost(`ls -A | grep -vx lifeline`), "README.md")
	if left, _ := filepath.Glob(w.cfg.Cache + "/live/*"); len(left) > 0 {
		w.Errorf("left behind: %v", left)
	}
}

func TestADeadSandboxCostsOneCommand(t *testing.T) {
	each(t, confining, func(t *testing.T, w *world) {
		job := w.background(`echo $AGENT_SESSION_TOKEN; sleep 600`)
		if w.kind == Docker {
			w.must(w.sandbox.engine.api.ContainerKill(t.Context(), w.containers()[0].ID, "KILL"))
		} else {
			w.sh(`kill -TERM 1; kill -KILL 1`) // which it shrugs off
			_, _ = w.sandbox.Run(t.Context(), Command{Script: `kill -ABRT 1; sleep 600`}, io.Discard)
		}
		// An exec may hear of its own death before its container's.
		if err := job.wait(); err == nil && !w.exec {
			t.Error("the command lost its sandbox and gave no error")
		}
		if token := w.sh(`echo $AGENT_SESSION_TOKEN`); token == "" || token == job.first {
			t.Errorf("the new sandbox has the token %q; the old had %q", token, job.first)
		}
	})
}

func TestCancelWhileStarting(t *testing.T) {
	each(t, all, func(t *testing.T, w *world) {
		s := w.open()
		for _, cmd := range []Command{{Script: "sleep 600"}, {Script: "sleep 600", GitWrite: true}} {
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
			if _, err := s.Run(ctx, cmd, io.Discard); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("got %v, want the deadline", err)
			}
			cancel()
		}
		w.must(s.Close())
		if left := w.containers(); len(left) > 0 {
			t.Errorf("%d containers were left", len(left))
		}
		w.checkNoLitter()
	})
}

func TestUnsandboxed(t *testing.T) {
	each(t, []variant{native}, func(_ *testing.T, w *world) {
		w.write(w.home+"/.ssh/key", "private")
		w.setenv("NPM_TOKEN=mine", "BELAY_API_KEY=canary")
		line := w.lifeline()
		out := w.succeed(Command{Script: sprawl + `echo $(cat ~/.ssh/key) $NPM_TOKEN $BELAY_API_KEY`, Unsandboxed: true})
		w.equal(out, "up\nprivate mine")
		line.awaitRelease()
	})
}

// BenchmarkShellStep measures a command in a sandbox that is already running.
func BenchmarkShellStep(b *testing.B) {
	for _, v := range all {
		b.Run(v.name, func(b *testing.B) {
			w := newWorld(b, v)
			w.protect(w.write("AGENTS.md", ""))
			w.sh(`true`)
			for b.Loop() {
				w.sh(`true`)
			}
		})
	}
}

// BenchmarkOneOff measures a command with a sandbox of its own, from start to end.
func BenchmarkOneOff(b *testing.B) {
	for _, v := range confining {
		b.Run(v.name, func(b *testing.B) {
			w := newWorld(b, v)
			w.open()
			for b.Loop() {
				w.succeed(Command{Script: "true", GitWrite: true})
			}
		})
	}
}

// BenchmarkNew measures what choosing a sandbox adds to Belay's start.
func BenchmarkNew(b *testing.B) {
	for _, v := range []variant{native, docker} {
		b.Run(v.name, func(b *testing.B) {
			w := newWorld(b, v)
			for b.Loop() {
				w.reopen()
			}
		})
	}
}

func TestAScriptMayBeLongerThanOneArgument(t *testing.T) {
	each(t, all, func(t *testing.T, w *world) {
		const line = "a 'line' of \"$text\", `é` and 世界 \\n\n"
		for _, size := range []int{5 << 10, 128 << 10, 1 << 20} {
			text := strings.Repeat(line, size/len(line))
			exit, out := w.run(Command{Script: "cat > big.txt <<'EOF'\n" + text + "EOF\ncat; echo \"$# arguments\"; exit 3"})
			written, err := os.ReadFile(w.root + "/big.txt")
			if exit != 3 || out != "0 arguments" || err != nil || string(written) != text {
				t.Errorf("a script of %d bytes wrote %d: exit %d, %.200q, %v", size, len(written), exit, out, err)
			}
		}
	})
}

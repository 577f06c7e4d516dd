//go:build linux

package sandbox

import (
	"testing"
)

func TestRunsAScript(t *testing.T) {
	each(t, all, func(t *testing.T, w *world) {
		w.open().Warm(w.view)
		exit, out := w.run(Command{Script: `pwd; cat README.md; echo oops >&2; cat; [[ -n $BASH ]] && exit 7`})
		if want := w.root + "\nhello\noops"; exit != 7 || out != want {
			t.Errorf("got exit %d and %q, want 7 and %q", exit, out, want)
		}
		if w.kind == Docker && w.sandbox.engine.execOnly.Load() != w.exec {
			t.Error("the runner did not start in the container")
		}
	})
}

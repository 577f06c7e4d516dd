//go:build linux

package sandbox

import (
	"testing"

	"belay/internal/testkit"
)

// needLimits skips a test where there is neither a cgroup nor a runner to enforce the limits.
func (w *world) needLimits() {
	if w.exec && !w.open().engine.cgroups {
		w.Skip("an engine without cgroups sets no limits on execs")
	}
}

// In a user namespace, an overlay can do this only if it is told where to keep its marks.
func TestACachedFolderCanBeReplaced(t *testing.T) {
	each(t, confining, func(t *testing.T, w *world) {
		old := w.write(w.home+"/.cache/pip/wheels/old", "the host's")
		w.equal(w.sh(`cd ~/.cache/pip; cat wheels/old`), "the host's")
		w.equal(w.sh(`cd ~/.cache/pip; rm -r wheels && mkdir wheels && touch wheels/new && ls wheels`), "new")
		w.equal(testkit.Read(t, old), "the host's")
	})
}

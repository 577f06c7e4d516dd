package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"belay/internal/audit"
	"belay/internal/snapshot"
	"belay/memory"
)

// replayed is what an undo or a redo did.
type replayed struct {
	lines   []string // one for each file
	touched map[string]bool
	failed  map[string]error
}

func (a *Agent) replay(ctx context.Context, h *held, changes []snapshot.Change) *replayed {
	r := &replayed{touched: map[string]bool{}, failed: map[string]error{}}
	for _, o := range snapshot.Replay(ctx, a.workspace, changes, a.blobs, a.store.QuarantineDir(h.ID)) {
		line := o.Verb + " " + a.workspace.Name(o.Path)
		switch {
		case o.Err != nil:
			r.fail(o.Path, o.Err)
			r.failed[cmp.Or(o.From, o.Path)] = o.Err
			continue
		case o.Verb == "":
			continue
		case o.Unsaved:
			line += " (in the editor, not saved)"
		case o.QuarantinedAt != "":
			line += fmt.Sprintf(" (what was there is too large to store, and is now at %s)", o.QuarantinedAt)
		}
		r.lines, r.touched[o.Path] = append(r.lines, line), true
	}
	return r
}

func (r *replayed) fail(path string, err error) {
	r.lines, r.touched[path], r.failed[path] = append(r.lines, "left alone "+err.Error()), true, err
}

func (r *replayed) incomplete() bool { return len(r.failed) > 0 }

// sort returns the changes that were replayed, and those that are worth another try.
func (r *replayed) sort(all memory.Undo) (done, left memory.Undo) {
	done, left = all.Part(func(c snapshot.Change) bool { return r.failed[c.Path] == nil })
	_, left = left.Part(func(c snapshot.Change) bool { return errors.Is(r.failed[c.Path], snapshot.ErrUnstored) })
	return done, left
}

func (r *replayed) report() string {
	return cmp.Or(strings.Join(r.lines, "\n"), "No file had to change.")
}

// note tells the model what became of each file.
func (r *replayed) note(verb string) memory.Entry {
	return note("The user ran " + verb + " on your changes:\n" + wrap("attachment", clip(r.report(), 2000)))
}

func (r *replayed) commit(h *held, history *memory.History, verb string, told ...memory.Entry) (err error) {
	h.record("rollback", audit.Fields{"action": verb, "files": r.report()})
	if h.Audit, err = h.log.Sync(); err != nil {
		return err
	}
	return h.CommitHistory(*history, told...)
}

// result is the command's own. It fails if any file was left as it is.
func (r *replayed) result(verb string, err error) (string, error) {
	if err == nil && r.incomplete() {
		err = errors.New(verb + " could not do it all:\n" + r.report())
	}
	return r.report(), err
}

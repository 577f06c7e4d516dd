package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"belay/internal/snapshot"
	"belay/memory"
	"belay/server/agent/markup"
	"belay/server/agent/record"
)

// A report is what an undo, a redo or a rewind did to the files.
type report struct {
	verb    string
	lines   []string // one for each file
	touched map[string]bool
	failed  map[string]error
	// postponed are the folders that could not be removed during a turn. What fills them may be
	// the work of a running command, and then a later undo must remove them too.
	postponed map[string]bool
}

// apply makes changes in the project.
func (h *History) apply(ctx context.Context, verb string, changes []snapshot.Change) *report {
	r := &report{verb: verb, touched: map[string]bool{}, failed: map[string]error{}, postponed: map[string]bool{}}
	for _, o := range snapshot.Replay(ctx, h.workspace, changes, h.blobs, h.store.QuarantineDir(h.sessionID)) {
		line := o.Verb + " " + h.workspace.Name(o.Path)
		switch {
		case o.Err != nil:
			r.fail(o.Path, o.Err)
			r.failed[cmp.Or(o.From, o.Path)] = o.Err
			continue
		case o.Verb == "":
			r.postponed[o.Path] = o.NotEmpty && h.record.InTurn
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

func (r *report) fail(path string, err error) {
	r.lines, r.touched[path], r.failed[path] = append(r.lines, "left alone "+err.Error()), true, err
}

// partition returns the changes that were made, and those that are worth another try.
func (r *report) partition(all memory.Undo) (done, retry memory.Undo) {
	done, failed := all.Part(func(c snapshot.Change) bool { return r.failed[c.Path] == nil && !r.postponed[c.Path] })
	_, retry = failed.Part(func(c snapshot.Change) bool { return errors.Is(r.failed[c.Path], snapshot.ErrUnstored) })
	return done, retry
}

func (r *report) String() string {
	return cmp.Or(strings.Join(r.lines, "\n"), "No file had to change.")
}

// note tells the model what became of each file.
func (r *report) note() memory.Entry {
	return record.Note("The user ran " + r.verb + " on your changes:\n" + markup.Wrap("attachment", markup.Clip(r.String(), 2000)))
}

// diskFailed reports whether a file was left alone for a fault of the disk, which the user can mend.
func (r *report) diskFailed() bool {
	for _, err := range r.failed {
		if errno, _ := errors.AsType[syscall.Errno](err); errno == syscall.ENOSPC || errno == syscall.EDQUOT || errno == syscall.EROFS || errno == syscall.EIO {
			return true
		}
	}
	return false
}

// outcome returns the report as text, and fails if any file was left alone.
func (r *report) outcome(err error) (string, error) {
	if r.diskFailed() {
		r.lines = append(r.lines, "Nothing is lost: run "+r.verb+" again when the disk takes writes.")
	}
	if err == nil && len(r.failed) > 0 {
		err = errors.New(r.verb + " could not do it all:\n" + r.String())
	}
	return r.String(), err
}

// Package trace says which paths a sandbox's commands wrote. A scan finds what has changed
// in the project, and the trace tells the commands' changes from everyone else's.
//
// It is plain data, which the sandbox's runner fills in and a snapshot's tracker reads.
package trace

import (
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"time"
)

// A Trace covers the time between two scans. The zero Trace says that commands wrote nothing.
type Trace struct {
	Writes map[string]Write
	// Creations are the times, to within [Tick], at which a command asked to create a name anywhere.
	Creations []time.Time
	// Incomplete reports that commands may have written other paths too.
	Incomplete bool
	// Blind reports that something ran which nothing traced.
	Blind bool
}

// Tick is the precision of [Trace.Creations].
const Tick = 50 * time.Millisecond

// A Write is all that commands did to one path.
type Write struct {
	// Before is what the first write found, if that may differ from the latest snapshot.
	Before *File
	// Removed reports that the last write took the name away.
	Removed bool
	// Tree reports a folder that was moved to here or from here, and whose content has no writes of its own.
	Tree bool
	// Mixed reports that someone else wrote the path too, after the first write. Unsure
	// reports that this would not have been noticed.
	Mixed, Unsure bool
	// After is what commands had left there by then, if that is known and they wrote no more.
	After *File

	// Until, if set, is when the tracing of the path ended. A later change is someone else's.
	Until time.Time
	// Earlier marks a write from the trace before, which that trace's scan may have just missed.
	Earlier bool
}

// A File is what stood at a path.
type File struct {
	Exists bool
	Mode   fs.FileMode
	// Data is the content or a link's target. If that was not read, Size and Mtime stand for it.
	Data        []byte
	Unread      bool
	Size, Mtime int64
}

// Add joins another trace of the same time, or of the time that followed.
func (t *Trace) Add(next Trace) {
	if t.Writes == nil {
		t.Writes = map[string]Write{}
	}
	for path, w := range next.Writes {
		switch first, ok := t.Writes[path]; {
		case first.Earlier && w.Before != nil && w.Before.Exists != first.Removed && w.Before.Mtime <= first.Until.UnixNano():
			w.Before = nil // What the write found was the commands' own work.
		case ok && !first.Earlier:
			if first.Mixed {
				w.After = nil
			}
			w.Before, w.Mixed, w.Unsure, w.Tree = first.Before, w.Mixed || first.Mixed, w.Unsure || first.Unsure, w.Tree || first.Tree
		}
		t.Writes[path] = w
	}
	t.Creations = append(t.Creations, next.Creations...)
	t.Incomplete, t.Blind = t.Incomplete || next.Incomplete, t.Blind || next.Blind
}

// End notes that from now on nothing watches the paths that have been written.
func (t Trace) End(now time.Time) {
	for path, w := range t.Writes {
		if w.Until.IsZero() {
			w.Until = now
			t.Writes[path] = w
		}
	}
}

// Carry returns the start of the next trace, for commands that went on during the scan.
func (t Trace) Carry(now time.Time) Trace {
	next := Trace{Writes: maps.Clone(t.Writes)}
	maps.DeleteFunc(next.Writes, func(_ string, w Write) bool { return w.Earlier || w.Mixed })
	for path, w := range next.Writes {
		w.Before, w.Earlier = nil, true
		next.Writes[path] = w
	}
	next.End(now)
	return next
}

// InTree reports whether a path lies in a folder that was moved whole.
func (t Trace) InTree(path string) bool {
	for folder := filepath.Dir(path); folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if w := t.Writes[folder]; w.Tree && !w.Earlier {
			return true
		}
	}
	return false
}

// MayHaveCreated reports whether a command asked to create any name shortly before a time.
// A trace reads a call's path before the kernel does, so a hostile command can swap it in
// between. It cannot hide that it made the call.
func (t Trace) MayHaveCreated(born time.Time) bool {
	const longestCall = 200 * time.Millisecond
	return slices.ContainsFunc(t.Creations, func(asked time.Time) bool {
		return born.After(asked.Add(-Tick)) && born.Before(asked.Add(Tick+longestCall))
	})
}

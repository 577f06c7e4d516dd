package snapshot

import (
	"io/fs"
	"path/filepath"
	"strings"

	"belay/internal/workspace"
)

// An item is what a scan learns of one path without opening it. Its exported
// fields are stored in a manifest, so their names must not change.
//
// A project may have a million, so the latest scan and the latest snapshot share the item of
// a file that has not changed. A scan that finds a change makes a new one.
type item struct {
	Path string
	workspace.Stamp
	// Hash names the content, once a snapshot has stored it.
	Hash string
	Kind kind
	// Fresh reports that it changed so shortly before the scan that a further
	// change might leave its stamp the same.
	Fresh bool
	// Made reports that a command created this oversized item, so it holds nothing of the user's.
	Made bool

	// inSnapshot reports that the latest snapshot has it just so.
	inSnapshot bool
	// becameUnreadable reports a folder that could be read before, and cannot now.
	becameUnreadable bool
	// sensitiveName reports a name that may be protected or a .env file.
	sensitiveName bool
	// plain reports that it was first listed as a regular file, under a name that means nothing to Belay.
	plain bool
}

// hasStamp is false for an item that has only been listed.
func (it *item) hasStamp() bool { return it.Stamp != workspace.Stamp{} }

func (it *item) name() string { return it.Path[strings.LastIndexByte(it.Path, filepath.Separator)+1:] }

// isSpecial reports a FIFO, a socket or the like, which scans pass over.
func (it *item) isSpecial() bool { return it.Mode.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 }

// isNotable picks out the few items that can bear on what is protected or masked.
func (it *item) isNotable() bool {
	return it.sensitiveName || it.Kind != stored || it.Shared != 0 || it.Mode&fs.ModeSymlink != 0
}

// isSameAs reports whether it is surely unchanged since old was scanned.
func (it *item) isSameAs(old *item) bool {
	return old != nil && old.Stamp == it.Stamp && old.Kind == it.Kind && !old.Fresh
}

// A kind says how far undo covers an item.
type kind uint8

const (
	stored     kind = iota // in full; a folder's content is scanned
	oversized              // too large to store
	rebuilt                // an ignored folder that tools make again
	unreadable             // a folder that the user may not read
	repository             // .git, which undo never touches
)

// wasMovedFrom reports whether old, which is not stored, is this item before a move.
func (it *item) wasMovedFrom(old *item) bool {
	return old.Kind != stored && it.Inode != 0 && old.Inode == it.Inode && old.Mtime == it.Mtime
}

// state returns an item as undo sees it.
func (it *item) state() State {
	switch {
	case it.Path == "", it.Kind == rebuilt, it.Kind == unreadable, it.Kind == repository:
		return State{}
	case it.Hash != "", it.Kind == stored && it.Mode.IsDir():
		return State{Mode: it.Mode, Hash: it.Hash, Shared: it.Shared}
	}
	return State{Mode: it.Mode, Unstored: it.Identity()}
}

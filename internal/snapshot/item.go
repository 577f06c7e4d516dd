package snapshot

import "belay/internal/workspace"

// An item is what a scan learns of one path without opening it. Its exported
// fields are stored in a manifest, so their names must not change.
type item struct {
	Path string
	Kind kind
	workspace.Stamp
	// Fresh reports that it changed so shortly before the scan that a further
	// change might leave its stamp the same.
	Fresh bool

	// Hash names the content, once a snapshot has stored it.
	Hash string
	// Made reports that a command created this oversized item, so it holds nothing of the user's.
	Made bool

	name string
	// inSnapshot reports that the latest snapshot has it just so.
	inSnapshot bool
	// becameUnreadable reports a folder that could be read before, and cannot now.
	becameUnreadable bool
	// sensitiveName reports a name that may be protected or a .env file.
	sensitiveName bool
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
func (it item) wasMovedFrom(old item) bool {
	return old.Kind != stored && it.Inode != 0 && old.Inode == it.Inode && old.Mtime == it.Mtime
}

// state returns an item as undo sees it.
func (it item) state() State {
	switch {
	case it.Path == "", it.Kind == rebuilt, it.Kind == unreadable, it.Kind == repository:
		return State{}
	case it.Hash != "", it.Kind == stored && it.Mode.IsDir():
		return State{Mode: it.Mode, Hash: it.Hash, Shared: it.Shared}
	}
	return State{Mode: it.Mode, Unstored: it.Identity()}
}

package snapshot

import (
	"iter"
	"path/filepath"
	"slices"
	"strings"
)

// A listing is a folder's items in the order of their names, and for each subfolder its own
// listing. The next scan takes the names from it, if the folder has not changed.
type listing struct {
	of    item
	watch int // zero if it has none
	items []*item
	subs  []*listing
}

// index returns where an item is in the listing, which may be nil.
func (l *listing) index(name string) (at int, found bool) {
	if l == nil {
		return 0, false
	}
	start := len(l.of.Path) + 1
	return slices.BinarySearchFunc(l.items, name, func(it *item, name string) int { return strings.Compare(it.Path[start:], name) })
}

// find returns the item at a path from the folder, and its own listing. Either may be nil.
func (l *listing) find(rel string) (*item, *listing) {
	name, rest, deeper := strings.Cut(rel, string(filepath.Separator))
	at, found := l.index(name)
	switch {
	case !found || l.items[at].isSpecial():
		return nil, nil
	case deeper:
		return l.subs[at].find(rest)
	}
	return l.items[at], l.subs[at]
}

// walk visits the items in and below the folder until visit returns false, and reports whether it saw all.
func (l *listing) walk(visit func(*item) bool) bool {
	if l == nil {
		return true
	}
	for i, it := range l.items {
		if !it.isSpecial() && (!visit(it) || !l.subs[i].walk(visit)) {
			return false
		}
	}
	return true
}

// seen yields all that the latest scan found.
func (t *Tracker) seen() iter.Seq[*item] {
	return func(yield func(*item) bool) {
		for _, root := range t.ws.Roots() {
			if !t.listings[root].walk(yield) {
				return
			}
		}
	}
}

// find returns what the latest scan found at a path, or nil.
func (t *Tracker) find(path string) *item {
	it, _ := t.findTree(path)
	return it
}

// findTree is [Tracker.find], and also returns a folder's listing.
func (t *Tracker) findTree(path string) (*item, *listing) {
	for root, l := range t.listings {
		if len(path) > len(root) && path[len(root)] == filepath.Separator && path[:len(root)] == root {
			return l.find(path[len(root)+1:])
		}
	}
	return nil, nil
}

package snapshot

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// maxCompared bounds the pairs of files whose lines are compared in looking for renames.
const maxCompared = 400

// Renames returns the new path of each file that changes have deleted, and created elsewhere
// with the same content or with most of its lines.
func Renames(changes []Change, blobs Blobs) map[string]string {
	var deleted, created []Change
	histories := byPath(changes)
	for _, path := range slices.Sorted(maps.Keys(histories)) {
		h := histories[path]
		switch c := (Change{Path: path, Before: h[0].Before, After: h[len(h)-1].After}); {
		case c.Before.Hash != "" && !c.After.exists():
			deleted = append(deleted, c)
		case c.After.Hash != "" && !c.Before.exists():
			created = append(created, c)
		}
	}

	renames := map[string]string{}
	pair := func(match func(from, to Change) bool) {
		deleted = slices.DeleteFunc(deleted, func(from Change) bool {
			i := slices.IndexFunc(created, func(to Change) bool { return match(from, to) })
			if i >= 0 {
				renames[from.Path] = created[i].Path
				created = slices.Delete(created, i, i+1)
			}
			return i >= 0
		})
	}
	pair(func(from, to Change) bool {
		return from.Before.Hash == to.After.Hash && filepath.Base(from.Path) == filepath.Base(to.Path)
	})
	pair(func(from, to Change) bool { return from.Before.Hash == to.After.Hash })
	if len(deleted)*len(created) <= maxCompared {
		pair(func(from, to Change) bool {
			old, _ := blobs.Get(from.Before.Hash) // Content that is missing is like no other.
			now, _ := blobs.Get(to.After.Hash)
			return sharesMostLines(string(old), string(now))
		})
	}
	return renames
}

func sharesMostLines(a, b string) bool {
	left, sizeA, sizeB, shared := map[string]int{}, 0, 0, 0
	for line := range strings.Lines(a) {
		left[line]++
		sizeA += len(line)
	}
	for line := range strings.Lines(b) {
		if sizeB += len(line); left[line] > 0 {
			left[line]--
			shared += len(line)
		}
	}
	return shared > 0 && 2*shared >= max(sizeA, sizeB)
}

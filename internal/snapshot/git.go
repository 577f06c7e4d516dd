package snapshot

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"belay/internal/filetree"
	"belay/internal/git"
	"belay/internal/workspace"
)

// A snapshot does not store a file whose bytes git's index holds. It notes git's name for
// them, and takes them from git once the file has changed. So a checkpoint never needs git.

// gitPrefix begins the hash of content that is left to git.
const gitPrefix = "git:"

// A gitIndex is what git holds for the project.
type gitIndex struct {
	objects map[string]*git.Objects // by root
	stamps  []workspace.Stamp       // of the roots' .git folders, when they were read
}

// DistrustGit makes snapshots store everything from now on, as a command may be able to
// destroy what git holds. Any goroutine may call it.
func (t *Tracker) DistrustGit() { t.distrustsGit.Store(true) }

// readIndex asks git again if its folder has changed, and reports whether it may hold less now.
func (t *Tracker) readIndex(ctx context.Context) (changed bool) {
	if t.distrustsGit.Load() {
		changed, t.index = t.index.stamps != nil || !t.hasSnapshot, gitIndex{}
		return changed
	}
	var stamps []workspace.Stamp
	for _, root := range t.ws.Roots() {
		folder, _ := t.listings[root].find(".git")
		stamps = append(stamps, cmp.Or(folder, &item{}).Stamp)
	}
	if slices.Equal(stamps, t.index.stamps) {
		return false
	}
	t.index = gitIndex{objects: map[string]*git.Objects{}, stamps: stamps}
	for _, root := range t.ws.Roots() {
		objects := &git.Objects{}
		for _, name := range t.ws.Indexed(ctx, root) {
			objects.Add(name)
		}
		t.index.objects[root] = objects
	}
	return true
}

// gitHash returns the hash that stands for a file's content if git holds that, or else nothing.
func (t *Tracker) gitHash(path string, content []byte) string {
	if name := t.objectsFor(path).NameOf(content); name != "" {
		return gitPrefix + name
	}
	return ""
}

// isSafe reports whether an item's content is still where its hash says.
func (t *Tracker) isSafe(it *item) bool {
	name, inGit := strings.CutPrefix(it.Hash, gitPrefix)
	return !inGit || t.objectsFor(it.Path).Has(name)
}

// objectsFor returns what git holds for the root that a path lies in, or nil.
func (t *Tracker) objectsFor(path string) *git.Objects {
	for _, root := range t.ws.Roots() {
		if filetree.Within(path, root) {
			return t.index.objects[root]
		}
	}
	return nil
}

// takeFromGit stores the content of changes that has so far been left to git. What git has
// lost counts as unstored.
func (t *Tracker) takeFromGit(ctx context.Context, changes []Change) ([]Change, error) {
	wanted := map[string]map[string][]*State{} // by root, and by git's name
	for i := range changes {
		root, _, _ := t.ws.Split(changes[i].Path)
		for _, state := range []*State{&changes[i].Before, &changes[i].After} {
			name, inGit := strings.CutPrefix(state.Hash, gitPrefix)
			if !inGit {
				continue
			}
			if wanted[root] == nil {
				wanted[root] = map[string][]*State{}
			}
			wanted[root][name] = append(wanted[root][name], state)
			state.Hash, state.Unstored = "", state.Hash
		}
	}
	for root, states := range wanted {
		for name, content := range t.ws.GitBlobs(ctx, root, slices.Collect(maps.Keys(states))) {
			hash, err := t.blobs.Put(content)
			if err != nil {
				return nil, err
			}
			for _, state := range states[name] {
				state.Hash, state.Unstored = hash, ""
			}
		}
	}
	return changes, ctx.Err()
}

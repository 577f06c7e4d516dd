package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
)

// A Change is a [Delta] in the form in which it is stored.
type Change struct {
	Path   string `json:"path"`
	Before State  `json:"before,omitzero"`
	After  State  `json:"after,omitzero"`
}

// A State is a file's mode and the hash of its content. The zero State is a file
// that does not exist, and a folder has no hash.
type State struct {
	Mode fs.FileMode `json:"mode"`
	Hash string      `json:"hash,omitempty"`
}

func (s State) exists() bool { return s != State{} }

// Blobs keeps content by its hash.
type Blobs interface {
	Put(content []byte) (hash string, err error)
	Get(hash string) ([]byte, error)
}

// Store puts a delta's content into blobs.
func (d Delta) Store(blobs Blobs) (Change, error) {
	before, err1 := d.Before.store(blobs)
	after, err2 := d.After.store(blobs)
	return Change{Path: d.After.Path, Before: before, After: after}, errors.Join(err1, err2)
}

func (f File) store(blobs Blobs) (State, error) {
	if !f.Exists || f.Mode.IsDir() {
		return State{Mode: f.Mode}, nil
	}
	hash, err := blobs.Put(f.Bytes())
	return State{Mode: f.Mode, Hash: hash}, err
}

func (c Change) load(blobs Blobs) (Delta, error) {
	before, err1 := c.Before.load(c.Path, blobs)
	after, err2 := c.After.load(c.Path, blobs)
	return Delta{before, after}, errors.Join(err1, err2)
}

func (s State) load(path string, blobs Blobs) (File, error) {
	f := File{Path: path, Exists: s.exists(), Mode: s.Mode}
	if s.Hash == "" {
		return f, nil
	}
	data, err := blobs.Get(s.Hash)
	if s.Mode&fs.ModeSymlink != 0 {
		f.Text = string(data)
		return f, err
	}
	return f.withBytes(data), err
}

// Invert returns the changes that take changes back.
func Invert(changes []Change) []Change {
	inverse := make([]Change, 0, len(changes))
	for _, c := range slices.Backward(changes) {
		inverse = append(inverse, Change{Path: c.Path, Before: c.After, After: c.Before})
	}
	return inverse
}

// byPath sorts changes into a history for each path. Steps that follow on from
// each other become one, so a history has more than one step only where someone
// else changed the file in between.
func byPath(changes []Change) map[string][]Change {
	histories := map[string][]Change{}
	for _, c := range changes {
		h := histories[c.Path]
		if last := len(h) - 1; last >= 0 && h[last].After == c.Before {
			c.Before, h = h[last].Before, h[:last]
		}
		if c.Before != c.After {
			h = append(h, c)
		}
		if histories[c.Path] = h; len(h) == 0 {
			delete(histories, c.Path)
		}
	}
	return histories
}

// Changed names the files, but not the folders, that changes leave different.
func (w *Workspace) Changed(changes []Change) []string {
	var names []string
	for path, history := range byPath(changes) {
		if history[0].Before.Hash != "" || history[len(history)-1].After.Hash != "" {
			names = append(names, w.Name(path))
		}
	}
	slices.Sort(names)
	return names
}

// Describe returns changes as a unified diff. Each text passes through filter.
func (w *Workspace) Describe(changes []Change, blobs Blobs, filter func(string) string) (string, error) {
	var b strings.Builder
	histories := byPath(changes)
	for _, path := range slices.Sorted(maps.Keys(histories)) {
		for _, c := range histories[path] {
			d, err := c.load(blobs)
			if err != nil {
				return "", w.fault(path, err)
			}
			b.WriteString(d.describe(w.Name(path), filter))
		}
	}
	return b.String(), nil
}

func (d Delta) describe(name string, filter func(string) string) string {
	text := func(f File) *string {
		switch {
		case !f.Exists || f.Mode.IsDir():
			return nil
		case f.Mode&fs.ModeSymlink != 0:
			return new("link to " + f.Text + "\n")
		}
		return new(filter(f.Text))
	}
	mode := ""
	if d.Before.Exists && d.After.Exists && d.Before.Mode != d.After.Mode {
		mode = fmt.Sprintf("Mode of %s changed from %v to %v\n", name, d.Before.Mode, d.After.Mode)
	}
	if (Binary(d.Before.Text) || Binary(d.After.Text)) && d.Before.Text != d.After.Text {
		return mode + "Binary file " + name + " changed\n"
	}
	return mode + Diff(name, text(d.Before), text(d.After))
}

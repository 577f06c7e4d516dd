// Package snapshot records what changes in a project, and takes changes back. A [Tracker]
// finds what commands did by scanning before and after them, and [Replay] makes stored
// changes, or their inverse, in the project as it now stands.
//
// It reaches the project's files through [workspace.Workspace], and knows nothing of
// sessions or of where content is kept.
package snapshot

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"belay/internal/secrets"
	"belay/internal/workspace"
)

// A Change is a [workspace.Delta] in the form in which it is stored.
type Change struct {
	Path   string `json:"path"`
	Before State  `json:"before,omitzero"`
	After  State  `json:"after,omitzero"`
	// From is set, and the states are not, if something that is not stored was
	// moved from there to Path.
	From string `json:"from,omitempty"`
	// Steer counts the messages that had steered its turn by then.
	Steer int `json:"steer,omitempty"`
	// By says who made it. Unsure reports that it may be the user's all the same.
	By     Author `json:"by,omitempty"`
	Unsure bool   `json:"unsure,omitempty"`
	// Buffered reports that it was made in an editor, which may not have saved it.
	Buffered bool `json:"buffered,omitempty"`
	// Sealed reports that the user has kept some of it, so no later change may merge with it.
	Sealed bool `json:"sealed,omitempty"`
}

// storedChange is a Change without its methods.
type storedChange Change

// MarshalJSON quotes a path that is not UTF-8, which JSON would spoil.
func (c Change) MarshalJSON() ([]byte, error) {
	for _, path := range []*string{&c.Path, &c.From} {
		if !utf8.ValidString(*path) {
			*path = strconv.Quote(*path)
		}
	}
	return json.Marshal(storedChange(c))
}

// UnmarshalJSON reverses [Change.MarshalJSON].
func (c *Change) UnmarshalJSON(data []byte) error {
	err := json.Unmarshal(data, (*storedChange)(c))
	for _, path := range []*string{&c.Path, &c.From} {
		if raw, err := strconv.Unquote(*path); err == nil {
			*path = raw
		}
	}
	return err
}

// A State is a file's mode and the hash of its content. The zero State is a file
// that does not exist, and a folder has no hash.
type State struct {
	Mode fs.FileMode `json:"mode"`
	Hash string      `json:"hash,omitempty"`
	// Unstored stands in for the hash of content that is too large, or unreadable.
	Unstored string `json:"unstored,omitempty"`
	// Shared is the inode of a file that has other names too.
	Shared uint64 `json:"shared,omitempty"`
}

func (s State) exists() bool { return s != State{} }

func (s State) isFile() bool { return s.Hash != "" || s.Unstored != "" }

func (s State) same(o State) bool {
	return s.Mode == o.Mode && s.Hash == o.Hash && s.Unstored == o.Unstored
}

// Blobs keeps content by its hash.
type Blobs interface {
	// Put keeps no reference to content.
	Put(content []byte) (hash string, err error)
	Get(hash string) ([]byte, error)
	// Missing returns those of some hashes whose content is gone or damaged.
	Missing(hashes []string) []string
}

// Store puts a delta's content into blobs.
func Store(d workspace.Delta, blobs Blobs) (Change, error) {
	before, err1 := storeFile(d.Before, blobs)
	after, err2 := storeFile(d.After, blobs)
	return Change{Path: d.After.Path, Before: before, After: after, Buffered: d.Before.InEditor()}, errors.Join(err1, err2)
}

func storeFile(f workspace.File, blobs Blobs) (State, error) {
	if !f.Exists || f.Mode.IsDir() {
		return State{Mode: f.Mode}, nil
	}
	hash, err := blobs.Put(f.Bytes())
	return State{Mode: f.Mode, Hash: hash, Shared: f.Shared}, err
}

func (c Change) load(blobs Blobs) (workspace.Delta, error) {
	before, err1 := c.Before.load(c.Path, blobs)
	after, err2 := c.After.load(c.Path, blobs)
	return workspace.Delta{Before: before, After: after}, errors.Join(err1, err2)
}

func (s State) load(path string, blobs Blobs) (workspace.File, error) {
	f := workspace.File{Path: path, Exists: s.exists(), Mode: s.Mode, Shared: s.Shared, Unstored: s.Unstored}
	if s.Hash == "" {
		return f, nil
	}
	data, err := blobs.Get(s.Hash)
	if s.Mode&fs.ModeSymlink != 0 {
		f.Text = string(data)
		return f, err
	}
	return f.WithBytes(data), err
}

// Invert returns the changes that take changes back.
func Invert(changes []Change) []Change {
	inverse := make([]Change, 0, len(changes))
	for _, c := range slices.Backward(changes) {
		c.Before, c.After = c.After, c.Before
		if c.From != "" {
			c.Path, c.From = c.From, c.Path
		}
		inverse = append(inverse, c)
	}
	return inverse
}

// Condense returns the fewest changes that do the same.
func Condense(changes []Change) []Change {
	short, histories := moves(changes), byPath(changes)
	for _, path := range slices.Sorted(maps.Keys(histories)) {
		short = append(short, histories[path]...)
	}
	return short
}

func moves(changes []Change) []Change {
	return slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return c.From == "" })
}

// byPath groups changes other than moves into a history for each path. Consecutive steps
// are merged, so a history has more than one only where someone else changed the file,
// or the user steered the turn or kept a hunk, in between.
func byPath(changes []Change) map[string][]Change {
	histories := map[string][]Change{}
	for _, c := range changes {
		h := histories[c.Path]
		if last := len(h) - 1; last >= 0 && h[last].After.same(c.Before) && h[last].By == c.By && h[last].Unsure == c.Unsure && h[last].Steer == c.Steer && !h[last].Sealed {
			c.Before, h = h[last].Before, h[:last]
		}
		if !c.Before.same(c.After) {
			h = append(h, c)
		}
		histories[c.Path] = h
		if len(h) == 0 {
			delete(histories, c.Path)
		}
	}
	return histories
}

// Changed names the files, but not the folders, that changes leave different.
func Changed(ws *workspace.Workspace, changes []Change) []string {
	var names []string
	for _, move := range moves(changes) {
		names = append(names, ws.Name(move.Path))
	}
	for path, history := range byPath(changes) {
		if history[0].Before.isFile() || history[len(history)-1].After.isFile() {
			names = append(names, ws.Name(path))
		}
	}
	slices.Sort(names)
	return names
}

// LearnSecrets teaches a vault what the dotenv files among some changes held, before and after.
// The project's own files no longer show a secret that was replaced or removed, but its diff would.
func LearnSecrets(vault *secrets.Vault, changes []Change, blobs Blobs) {
	for _, c := range changes {
		if secrets.IsDotenv(filepath.Base(c.Path)) {
			d, _ := c.load(blobs) // What cannot be loaded cannot be shown.
			vault.Learn([]byte(d.Before.Text))
			vault.Learn([]byte(d.After.Text))
		}
	}
}

// Describe returns changes as a unified diff. Each text passes through filter.
func Describe(ws *workspace.Workspace, changes []Change, blobs Blobs, filter func(string) string) (string, error) {
	var b strings.Builder
	for _, c := range Condense(changes) {
		d, err := c.load(blobs)
		switch {
		case err != nil:
			return "", ws.PathError(c.Path, err)
		case c.From != "":
			fmt.Fprintf(&b, "Moved %s to %s\n", ws.Name(c.From), ws.Name(c.Path))
		case c.Before.Unstored != "" || c.After.Unstored != "":
			fmt.Fprintf(&b, "%s changed, and is too large to show\n", ws.Name(c.Path))
		default:
			b.WriteString(describe(d, ws.Name(c.Path), filter))
		}
	}
	return b.String(), nil
}

func describe(d workspace.Delta, name string, filter func(string) string) string {
	text := func(f workspace.File) *string {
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
	if (workspace.Binary(d.Before.Text) || workspace.Binary(d.After.Text)) && d.Before.Text != d.After.Text {
		return mode + "Binary file " + name + " changed\n"
	}
	return mode + workspace.Diff(name, text(d.Before), text(d.After))
}

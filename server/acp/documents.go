package acp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	sdk "github.com/coder/acp-go-sdk"

	"belay/internal/filetree"
	"belay/internal/workspace"
)

// clientTimeout is how long the client may take to read or write a file.
const clientTimeout = 15 * time.Second

// documents are the client's files, as a [workspace.Fetcher]. The protocol can only
// read and write a whole file: it has no versions, and does not say what is open.
type documents struct {
	*session
	warned sync.Once

	mu   sync.Mutex
	seen map[string]comparison
}

var _ workspace.Fetcher = (*documents)(nil)

// A comparison is how the client's text of a file last compared to the disk.
type comparison struct {
	unsaved bool
	// saved lists what the disk has held since the two were last alike. A client
	// that shows one of these has only yet to reload: writing its text back would
	// take back what came after.
	saved []string
}

// Fetch asks the client for a file. The disk is used for what would not survive the
// trip: other encodings, and line endings that the client changes.
func (d *documents) Fetch(disk workspace.File) (workspace.Buffer, bool) {
	raw := string(disk.Bytes())
	if !disk.Exists || !disk.Mode.IsRegular() || !filetree.Within(disk.Path, d.real...) ||
		!utf8.ValidString(raw) || workspace.Binary(raw) || len(raw) > maxMessageSize/2 {
		return workspace.Buffer{}, false
	}
	// The client opens a file by its name, outside the sandbox. A command could make
	// that name a link after it was judged.
	if d.agent.Current().HasJobs() {
		d.warned.Do(func() {
			d.notice("While a background command runs, files are read and edited on disk: save your changes for the model to see them.")
		})
		return workspace.Buffer{}, false
	}
	text, err := d.read(d.ctx, disk.Path)
	if err != nil { // it may serve only what is open
		return workspace.Buffer{}, false
	}
	return workspace.Buffer{Text: text}, d.compare(disk, text) || text == raw && d.client.Fs.WriteTextFile
}

// compare reports whether the client's text of a file holds unsaved changes.
func (d *documents) compare(disk workspace.File, text string) (unsaved bool) {
	shows := func(saved string) bool { return workspace.Alike(saved, strings.TrimPrefix(text, "\ufeff")) }
	d.mu.Lock()
	defer d.mu.Unlock()
	switch saved := d.seen[disk.Path].saved; {
	case shows(disk.Text):
		d.seen[disk.Path] = comparison{saved: []string{disk.Text}}
	case slices.ContainsFunc(saved, shows):
		d.seen[disk.Path] = comparison{saved: slices.Compact(append(saved, disk.Text))}
	default:
		d.seen[disk.Path] = comparison{unsaved: true}
	}
	return d.seen[disk.Path].unsaved
}

// Documents lists the files that were unsaved when last seen.
func (d *documents) Documents() (paths []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for path, last := range d.seen {
		if last.unsaved {
			paths = append(paths, path)
		}
	}
	return paths
}

// Buffer asks for one of those again. A search calls it for each file of the
// project, and the client would open them all.
func (d *documents) Buffer(path string) (workspace.Buffer, bool) {
	d.mu.Lock()
	unsaved := d.seen[path].unsaved
	d.mu.Unlock()
	if !unsaved {
		return workspace.Buffer{}, false
	}
	disk, err := d.workspace.ReadSaved(path)
	if err != nil {
		return workspace.Buffer{}, false
	}
	return d.Fetch(disk)
}

// Apply writes a file between two reads: the first shows that the user has not
// typed meanwhile, and the second what the client made of the text.
func (d *documents) Apply(ctx context.Context, path string, from workspace.Buffer, edits []workspace.Edit) (string, error) {
	if !d.client.Fs.WriteTextFile {
		return "", errors.New("has unsaved changes in an editor that takes no edits: the user must save it first")
	}
	want, err := udiff.Apply(from.Text, edits)
	if err != nil {
		return "", err
	}
	switch now, err := d.read(ctx, path); {
	case err != nil:
		return "", fmt.Errorf("the editor did not say how the file stands: %w", clientError(err))
	case now != from.Text:
		return "", workspace.ErrStale
	}

	// A write that was sent may land whatever happens here, so even a cancelled turn
	// waits to learn of it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), clientTimeout)
	defer cancel()
	_, refusal := d.conn.WriteTextFile(ctx, sdk.WriteTextFileRequest{SessionId: d.id, Path: d.clientPath(path), Content: want})
	text, err := d.read(ctx, path)
	switch {
	case err == nil && refusal != nil && text == from.Text:
		return "", fmt.Errorf("the editor refused the edit: %w", clientError(refusal))
	case err != nil, text == from.Text, refusal != nil && text != want:
		return "", workspace.ErrUnconfirmed
	}
	if disk, err := d.workspace.ReadSaved(path); err == nil && !d.compare(disk, text) {
		d.workspace.Saved(path)
	}
	return text, nil
}

func (d *documents) read(ctx context.Context, path string) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, clientTimeout)
	defer cancel()
	file, err := d.conn.ReadTextFile(ctx, sdk.ReadTextFileRequest{SessionId: d.id, Path: d.clientPath(path)})
	return file.Content, err
}

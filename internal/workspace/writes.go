package workspace

import "sync"

// known holds the latest write to each file that is known not to be a command's:
// the editor's saves, and Belay's own edits.
type known struct {
	mu     sync.Mutex
	n      int
	latest map[string]knownWrite
	// deleted holds the text of each open document whose file an edit has deleted.
	deleted map[string]string
}

type knownWrite struct {
	n    int
	file File
}

func (k *known) add(f File) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.latest == nil {
		k.latest = map[string]knownWrite{}
	}
	k.n++
	k.latest[f.Path] = knownWrite{k.n, f}
}

// noteDeleted takes note of what an editor shows of a file that an edit has deleted.
func (k *known) noteDeleted(path, shown string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.deleted == nil {
		k.deleted = map[string]string{}
	}
	k.deleted[path] = shown
}

func (k *known) deletedAs(path string) (shown string, ok bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	shown, ok = k.deleted[path]
	return shown, ok
}

// WriteCount counts the editor's saves and Belay's own writes so far.
func (w *Workspace) WriteCount() int {
	k := &w.known
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.n
}

// WrittenSince returns the latest of those writes to a path, if it came after the first n.
func (w *Workspace) WrittenSince(n int, path string) (File, bool) {
	k := &w.known
	k.mu.Lock()
	defer k.mu.Unlock()
	write := k.latest[path]
	return write.file, write.n > n
}

// Saved takes note that the editor has saved a document, so that this is not
// taken for the work of a command that runs meanwhile.
func (w *Workspace) Saved(name string) {
	disk, err := w.ReadSaved(name)
	if err != nil {
		return
	}
	if buffer := w.Overlay(disk); !disk.shownAs(buffer.Text) {
		disk.Text = buffer.Text // a command has been at it already
	}
	w.known.add(disk)
}

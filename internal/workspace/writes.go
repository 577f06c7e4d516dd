package workspace

import "sync"

// A writeLog holds the latest write to each file that is known not to be a command's:
// the editor's saves, and Belay's own edits. Its mutex guards all its fields.
type writeLog struct {
	mu     sync.Mutex
	count  int
	latest map[string]numberedWrite
	// deleted holds the text of each open document whose file an edit has deleted.
	deleted map[string]string
}

type numberedWrite struct {
	number int
	file   File
}

func (l *writeLog) add(f File) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.latest == nil {
		l.latest = map[string]numberedWrite{}
	}
	l.count++
	l.latest[f.Path] = numberedWrite{l.count, f}
}

// addDeleted records the text that an editor still shows for a file that an edit has deleted.
func (l *writeLog) addDeleted(path, shown string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.deleted == nil {
		l.deleted = map[string]string{}
	}
	l.deleted[path] = shown
}

func (l *writeLog) deletedText(path string) (shown string, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	shown, ok = l.deleted[path]
	return shown, ok
}

// WriteCount counts the editor's saves and Belay's own writes so far.
func (w *Workspace) WriteCount() int {
	w.writes.mu.Lock()
	defer w.writes.mu.Unlock()
	return w.writes.count
}

// WrittenSince returns the latest such write to a path, if it came after the given count.
func (w *Workspace) WrittenSince(count int, path string) (File, bool) {
	w.writes.mu.Lock()
	defer w.writes.mu.Unlock()
	write := w.writes.latest[path]
	return write.file, write.number > count
}

// Saved records that the editor has saved a document, so that the save is not
// mistaken for the work of a command that runs meanwhile.
func (w *Workspace) Saved(name string) {
	disk, err := w.ReadSaved(name)
	if err != nil {
		return
	}
	if buffer := w.Overlay(disk); !disk.shownAs(buffer.Text) {
		disk.Text = buffer.Text // A command has already changed the saved file.
	}
	w.writes.add(disk)
}

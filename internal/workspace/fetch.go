package workspace

// A Fetcher is an editor that does not report its documents, and so is asked for
// a file whenever that one is read or edited. A search asks only [Editor.Buffer].
type Fetcher interface {
	Editor
	// Fetch returns the editor's text of a file, unless the disk is to be used.
	Fetch(disk File) (Buffer, bool)
}

// fetch returns the open document for a file on disk, if there is one.
func (w *Workspace) fetch(disk File) (Buffer, bool) {
	if editor, ok := w.editor.(Fetcher); ok {
		return editor.Fetch(disk)
	}
	return w.buffer(disk.Path)
}

// fetchPath is [Workspace.fetch] for a file that has not been read.
func (w *Workspace) fetchPath(path string) (Buffer, bool) {
	if _, ok := w.editor.(Fetcher); !ok {
		return w.buffer(path)
	}
	disk, err := w.ReadDisk(path)
	if err != nil {
		return Buffer{}, false
	}
	return w.fetch(disk)
}

package workspace

import (
	"io/fs"
	"path/filepath"
)

// A Reader reads many files from the disk, at a fraction of the cost of [Workspace.ReadDisk] if
// they come folder by folder. It must be closed.
type Reader struct {
	ws     *Workspace
	path   string // of the folder that is open, if any
	folder Folder
	buffer []byte
}

// NewReader returns a reader for one goroutine.
func (w *Workspace) NewReader() *Reader { return &Reader{ws: w} }

// Read returns the type of a file, and its content or, for a link, its target. The next call
// overwrites that.
func (r *Reader) Read(path string) (content []byte, kind fs.FileMode, err error) {
	if dir := filepath.Dir(path); dir != r.path {
		r.Close()
		r.folder, err = r.ws.folder(dir)
		if err == nil {
			r.path = dir
		}
	}
	if err == nil {
		r.buffer, err = r.folder.read(filepath.Base(path), r.buffer)
	}
	if err == nil {
		return r.buffer, 0, nil
	}
	f, err := r.ws.ReadDisk(path) // It is no plain file that can be read.
	if err == nil && !f.Exists {
		err = fs.ErrNotExist
	}
	return f.Bytes(), f.Mode.Type(), err
}

// Close releases the folder that is open.
func (r *Reader) Close() {
	if r.path != "" {
		r.folder.Close()
		r.path = ""
	}
}

package workspace

import "os"

// A Folder is an open folder.
type Folder struct{ root *os.Root }

// OpenFolder opens the folder at an absolute path.
func OpenFolder(path string) (Folder, error) {
	root, err := os.OpenRoot(path)
	return Folder{root}, err
}

// Open opens a subfolder, but not through a link.
func (f Folder) Open(name string) (Folder, error) {
	root, err := descend(f.root, name)
	return Folder{root}, err
}

// Close releases the folder.
func (f Folder) Close() { f.root.Close() }

func (f Folder) file() (*os.File, error) { return f.root.Open(".") }

func (f Folder) read(name string, _ []byte) ([]byte, error) {
	info, err := f.root.Lstat(name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, notRegular(info.Mode())
	}
	return readRegular(f.root, name, info)
}

// Stamp describes an entry of the folder, without following a link.
func (f Folder) Stamp(name string) (Stamp, error) {
	info, err := f.root.Lstat(name)
	if err != nil {
		return Stamp{}, err
	}
	modified := info.ModTime().UnixNano()
	return Stamp{Mode: info.Mode(), Size: info.Size(), Mtime: modified, Ctime: modified}, nil
}

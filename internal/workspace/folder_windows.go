package workspace

import "os"

type Folder struct{ root *os.Root }

func OpenFolder(path string) (Folder, error) {
	root, err := os.OpenRoot(path)
	return Folder{root}, err
}

func (f Folder) Open(name string) (Folder, error) {
	root, err := descend(f.root, name)
	return Folder{root}, err
}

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

func (f Folder) Stamp(name string) (Stamp, error) {
	info, err := f.root.Lstat(name)
	if err != nil {
		return Stamp{}, err
	}
	modified := info.ModTime().UnixNano()
	return Stamp{Mode: info.Mode(), Size: info.Size(), Mtime: modified, Ctime: modified}, nil
}

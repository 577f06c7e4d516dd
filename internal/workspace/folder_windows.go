package workspace

import "os"

type folder struct{ root *os.Root }

func openFolder(path string) (folder, error) {
	root, err := os.OpenRoot(path)
	return folder{root}, err
}

func (f folder) open(name string) (folder, error) {
	root, err := descend(f.root, name)
	return folder{root}, err
}

func (f folder) close() { f.root.Close() }

func (f folder) names() ([]string, error) {
	file, err := f.root.Open(".")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Readdirnames(-1)
}

func (f folder) stamp(name string) (Stamp, error) {
	info, err := f.root.Lstat(name)
	if err != nil {
		return Stamp{}, err
	}
	modified := info.ModTime().UnixNano()
	return Stamp{Mode: info.Mode(), Size: info.Size(), Mtime: modified, Ctime: modified}, nil
}

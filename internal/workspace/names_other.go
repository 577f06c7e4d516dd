//go:build !linux

package workspace

// Names lists the folder, in no particular order.
func (f Folder) Names() ([]string, error) {
	file, err := f.file()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Readdirnames(-1)
}

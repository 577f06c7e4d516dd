//go:build !linux

package workspace

// List lists the folder, in no particular order.
func (f Folder) List() ([]Entry, error) {
	file, err := f.file()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	found, err := file.ReadDir(-1)
	entries := make([]Entry, len(found))
	for i, e := range found {
		entries[i] = Entry{e.Name(), e.Type().IsRegular()}
	}
	return entries, err
}

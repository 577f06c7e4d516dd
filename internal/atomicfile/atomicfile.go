// Package atomicfile writes Belay's own small files so that a reader, or a crash, never meets half of one.
package atomicfile

import (
	"cmp"
	"os"
	"path/filepath"
)

// Write replaces a file durably and in one step, by one that only the user can read. Its folder must exist.
func Write(path string, content []byte) error {
	draft, err := os.CreateTemp(filepath.Dir(path), ".draft")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(content)
	if err = cmp.Or(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

// WriteWithFolder is [Write], but first makes the folders that are missing.
func WriteWithFolder(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return Write(path, content)
}

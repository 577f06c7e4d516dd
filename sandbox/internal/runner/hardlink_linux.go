package runner

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// A hard link carries a write to all of a file's names, and some of those may be outside
// the project: pnpm links each package to a store that all the user's projects share. So
// before a command changes such a file, the project gets a copy of its own.

// breakLink replaces a file by a copy.
func breakLink(path string) error {
	temp := filepath.Join(filepath.Dir(path), ".belay-tmp-"+rand.Text()[:12]) // Scans pass over such names.
	err := copyFile(path, temp)
	if err == nil {
		err = os.Rename(temp, path)
	}
	if err == nil {
		return nil
	}
	_ = os.Remove(temp)
	errno, _ := errors.AsType[unix.Errno](err)
	return refusal{cmp.Or(errno, unix.EIO)}
}

func copyFile(from, to string) error {
	source, err := openWithoutLinks(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	destination, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(destination, source)
	return errors.Join(err, destination.Chmod(info.Mode()), destination.Close(), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

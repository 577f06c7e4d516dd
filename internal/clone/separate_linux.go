package clone

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// Separate replaces each hard link in a copy by a file of its own, so that any program may write there.
func Separate(ctx context.Context, folder string) error {
	root, err := os.OpenRoot(folder) // A background command could swap a folder for a link out of the copy.
	if err != nil {
		return err
	}
	defer root.Close()
	return filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return cmp.Or(ctx.Err(), ignoreMissing(err))
		}
		info, err := entry.Info()
		if err != nil || info.Sys().(*syscall.Stat_t).Nlink == 1 {
			return ignoreMissing(err)
		}
		return replaceByCopy(root, path[len(folder)+1:], info)
	})
}

func replaceByCopy(root *os.Root, name string, info fs.FileInfo) error {
	source, err := root.OpenFile(name, openFlags, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	draft := filepath.Join(filepath.Dir(name), ".belay-"+rand.Text())
	target, err := root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = root.Remove(draft) }() // It is gone if all went well.
	_, err = io.Copy(target, source)
	if err = cmp.Or(err, target.Chmod(info.Mode().Perm()), target.Close(), root.Chtimes(draft, time.Time{}, info.ModTime())); err != nil {
		return err
	}
	return root.Rename(draft, name)
}

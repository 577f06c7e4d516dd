package runner

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// A File is a regular file's content, or a folder's sorted names. Those of
// folders end in a slash.
type File struct {
	Data  []byte
	Names []string
	IsDir bool
}

const (
	maxFileSize = 10 << 20
	maxNames    = 100_000
)

// ErrIrregular reports a FIFO, a socket or a device.
var ErrIrregular = errors.New("it is neither a regular file nor a folder")

// ReadContent reads a regular file's content, unless there is too much of it.
func ReadContent(r io.Reader) (File, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxFileSize+1))
	if err != nil {
		return File{}, err
	}
	if len(data) > maxFileSize {
		return File{}, fmt.Errorf("it is larger than %d MB: use a command to read a part of it", maxFileSize>>20)
	}
	return File{Data: data}, nil
}

// answerAboutFile serves a request to resolve or read a path.
func answerAboutFile(req request) reply {
	r := reply{ID: req.ID, Done: true}
	var err error
	if req.Resolve != "" {
		r.Path, err = filepath.EvalSymlinks(req.Resolve)
	} else {
		r.File, err = readFile(req.Read)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // The caller names the path, in the spelling that it was given.
	}
	if err != nil {
		r.Err, r.Missing = err.Error(), errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
	}
	return r
}

func readFile(path string) (File, error) {
	f, err := openWithoutLinks(path)
	if err != nil {
		return File{}, err
	}
	defer f.Close()
	info, err := f.Stat()
	switch {
	case err != nil:
		return File{}, err
	case info.IsDir():
		return readFolder(f)
	case !info.Mode().IsRegular():
		return File{}, ErrIrregular
	}
	return ReadContent(f)
}

func readFolder(f *os.File) (File, error) {
	entries, err := f.ReadDir(maxNames + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return File{}, err
	}
	if len(entries) > maxNames {
		return File{}, fmt.Errorf("it holds more than %d names: use a command to list some of them", maxNames)
	}
	folder := File{IsDir: true}
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() {
			name += "/"
		}
		folder.Names = append(folder.Names, name)
	}
	slices.Sort(folder.Names)
	return folder, nil
}

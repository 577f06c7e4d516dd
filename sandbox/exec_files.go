package sandbox

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"

	"belay/internal/filetree"
	"belay/sandbox/internal/runner"
)

// Without a runner, files are read through the engine's archive calls, which start
// nothing in the container. The engine reads as root, so these methods check for
// themselves that a command could have read as much.

// maxListedTree bounds the listing of a folder, for which the engine sends all
// that lies below it.
const maxListedTree = 256 << 20

// Resolve asks about each step of the path, as the engine silently follows the links
// on the way.
func (b *execBox) Resolve(ctx context.Context, file string) (string, error) {
	resolved, links := "/", 0
	for rest := strings.Split(file, "/")[1:]; len(rest) > 0; {
		next := path.Join(resolved, rest[0])
		rest = rest[1:]
		stat, err := b.engine.api.ContainerStatPath(ctx, b.id, next)
		switch {
		case isNotFound(err):
			return "", fs.ErrNotExist
		case err != nil:
			return "", err
		case stat.Mode&fs.ModeSymlink != 0:
			links++
			if links > maxLinks {
				return "", syscall.ELOOP
			}
			// The engine gives the target as an absolute path.
			resolved, rest = "/", append(strings.Split(stat.LinkTarget, "/")[1:], rest...)
			continue
		case !stat.Mode.IsDir() && len(rest) > 0:
			return "", fs.ErrNotExist
		case !stat.Mode.IsDir() && !stat.Mode.IsRegular():
			return "", runner.ErrIrregular
		case stat.Mode.IsDir() && !mayEnter(next, stat.Mode):
			return "", fs.ErrPermission
		}
		resolved = next
	}
	return resolved, nil
}

// mayEnter reports whether commands can enter a folder. The engine does not name
// its owner, so only home and /tmp count as the user's.
func mayEnter(dir string, mode fs.FileMode) bool {
	if filetree.Within(dir, containerHome, "/tmp") {
		return mode&0o100 != 0
	}
	return mode&0o001 != 0
}

func (b *execBox) Read(ctx context.Context, file string) (runner.File, error) {
	stream, _, err := b.engine.api.CopyFromContainer(ctx, b.id, file)
	if isNotFound(err) {
		return runner.File{}, fs.ErrNotExist
	}
	if err != nil {
		return runner.File{}, err
	}
	defer stream.Close()
	archive := tar.NewReader(stream)
	header, err := archive.Next()
	switch {
	case err != nil:
		return runner.File{}, err
	case !b.mayRead(header):
		return runner.File{}, fs.ErrPermission
	case header.Typeflag == tar.TypeDir:
		return listArchive(archive, header.Name)
	case header.Typeflag != tar.TypeReg:
		return runner.File{}, runner.ErrIrregular
	}
	return runner.ReadContent(archive)
}

func (b *execBox) mayRead(header *tar.Header) bool {
	switch {
	case header.Uid == b.engine.uid:
		return header.Mode&0o400 != 0
	case header.Gid == b.engine.gid:
		return header.Mode&0o040 != 0
	}
	return header.Mode&0o004 != 0
}

// listArchive returns the names that lie directly in top, the archive's first entry.
func listArchive(archive *tar.Reader, top string) (runner.File, error) {
	const headerSize = 512
	folder := runner.File{IsDir: true}
	for size := int64(0); size <= maxListedTree; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			slices.Sort(folder.Names)
			return folder, nil
		}
		if err != nil {
			return runner.File{}, err
		}
		size += headerSize + header.Size
		parent, name := path.Split(path.Clean(header.Name)) // Docker ends a folder's name in a slash, and Podman does not.
		if header.Typeflag == tar.TypeDir {
			name += "/"
		}
		if path.Clean(parent) == path.Clean(top) {
			folder.Names = append(folder.Names, name)
		}
	}
	return runner.File{}, errors.New("the folder holds too much to list this way: use ls in a command")
}

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
)

// ErrNotShared reports a path that is neither a scratch file nor dependency source.
var ErrNotShared = errors.New("it is outside the project, and neither a scratch file in the sandbox's /tmp nor a dependency's source")

// A File is a regular file's content, or a folder's names (those of folders end
// in a slash).
type File struct {
	Data  []byte
	Names []string
	IsDir bool
}

// Shares reports whether path may be a scratch file or dependency source. It is
// cheap and starts nothing, so only ReadFile can tell for certain.
func (s *Sandbox) Shares(path string) bool {
	return s.confined() && s.isShared(s.guestPath(path))
}

// isShared judges a clean path in the sandbox's spelling.
func (s *Sandbox) isShared(path string) bool {
	return s.IsScratch(path) || s.dependencyFolder(path) != ""
}

// ReadFile returns what a sandboxed command would see at an absolute path, which
// may be in the host's spelling or the sandbox's. It reads up to 10 MB, and runs
// no program. Its error wraps ErrNotShared, also if a link leads to what is not
// shared, or fs.ErrNotExist if the file is missing.
func (s *Sandbox) ReadFile(ctx context.Context, view View, path string) (File, error) {
	if !s.Shares(path) {
		return File{}, fmt.Errorf("%s: %w", path, ErrNotShared)
	}
	if err := s.enter(); err != nil {
		return File{}, err
	}
	defer s.wg.Done()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.ctx, func() { cancel(errClosed) })()

	r, err := s.acquire(ctx, view)
	if err != nil {
		return File{}, err
	}
	defer s.release(r)
	file, err := s.readShared(ctx, r.box, s.guestPath(path))
	if err != nil {
		return File{}, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

func (s *Sandbox) readShared(ctx context.Context, b box, path string) (File, error) {
	resolved, err := b.Resolve(ctx, path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && s.isHostOnly(ctx, b, path):
		return File{}, ErrNotShared
	case err != nil:
		return File{}, err
	case !s.isShared(resolved):
		return File{}, ErrNotShared
	}
	file, err := b.Read(ctx, resolved)
	return File(file), err
}

// isHostOnly reports whether path lies among dependencies that the host has and
// the sandbox hides, such as another project's. To call it missing would mislead.
func (s *Sandbox) isHostOnly(ctx context.Context, b box, path string) bool {
	dir := s.dependencyFolder(path)
	if s.IsScratch(path) || !exists(dir) {
		return false
	}
	_, err := b.Resolve(ctx, dir)
	return errors.Is(err, fs.ErrNotExist)
}

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"belay/sandbox/internal/runner"
)

// ErrNotShared reports a path that is neither a scratch file nor dependency source.
var ErrNotShared = errors.New("it is outside the project, and neither a scratch file in the sandbox's /tmp nor a dependency's source")

// A File is a regular file's content, or a folder's names (those of folders end
// in a slash).
type File = runner.File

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
	ctx, leave, err := s.enter(ctx)
	if err != nil {
		return File{}, err
	}
	defer leave()

	sb, err := s.acquire(ctx, view)
	if err != nil {
		return File{}, err
	}
	defer s.release(sb)
	file, err := s.readShared(ctx, sb.box, s.guestPath(path))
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
	return b.Read(ctx, resolved)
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

// An alias is a folder that the host and the sandbox have at different paths.
type alias struct{ host, guest string }

// findAliases lists the package caches. An editor may report a path with its links
// or without, so each is there in both spellings.
func (s *Sandbox) findAliases() []alias {
	var all []alias
	for name, dir := range s.host.packageCaches() {
		resolved, _ := s.host.trace(dir)
		if !path.IsAbs(dir) || within(s.host.home, resolved) {
			continue
		}
		guest := path.Join(s.guestHome(), name)
		all = append(all, alias{s.resolveHome(path.Clean(dir)), guest}, alias{resolved, guest})
	}
	return all
}

// resolveHome replaces a leading ~ or $HOME, which may be a link, by home's real path.
func (s *Sandbox) resolveHome(file string) string {
	for _, home := range []string{"~", path.Clean(s.host.env["HOME"])} {
		if s.host.home != "" && home != "." && within(file, home) {
			return s.host.home + file[len(home):]
		}
	}
	return file
}

// guestPath returns a clean path in the sandbox's spelling.
func (s *Sandbox) guestPath(file string) string {
	file = s.resolveHome(path.Clean(file))
	if !path.IsAbs(file) || s.host.inProject(file) || s.IsScratch(file) {
		return file
	}
	for _, a := range s.aliases() {
		if within(file, a.host) {
			return a.guest + file[len(a.host):]
		}
	}
	if s.kind == Docker {
		// A container builds with the image's Go, wherever the host keeps its own.
		root := findFolder(file, s.host.home, isGoRoot)
		if root != "" {
			return imageGoRoot + file[len(root):]
		}
	}
	return file
}

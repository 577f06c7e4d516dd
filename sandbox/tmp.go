package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
)

// IsScratch reports whether a path is in the sandbox's own /tmp. It is cheap, and
// starts nothing.
//
// If /tmp/X is a folder on the host, a path in it means the host's files, unless
// a command has made a folder of that name in the sandbox.
func (s *Sandbox) IsScratch(file string) bool {
	file = path.Clean(file)
	if !s.confined() || !within(file, "/tmp") || s.host.inProject(file) {
		return false
	}
	name := nameInTmp(file)
	if name == "" {
		return true
	}
	isMountPoint, isFolder := s.scratch.describe(name)
	if isMountPoint {
		return false
	}
	onHost, err := os.Stat("/tmp/" + name)
	return isFolder || err != nil || !onHost.IsDir()
}

// nameInTmp returns X for a clean path /tmp/X or /tmp/X/..., and otherwise "".
func nameInTmp(file string) string {
	rest, ok := strings.CutPrefix(file, "/tmp/")
	if !ok {
		return ""
	}
	name, _, _ := strings.Cut(rest, "/")
	return name
}

// noteMountPoints records which names in /tmp are about to be made for mounts, so
// that they do not pass for a command's own.
func (s *scratch) noteMountPoints(mounts []mount) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.mountPoints == nil {
		s.mountPoints = map[string]bool{}
	}
	for _, m := range mounts {
		if name := nameInTmp(m.Target); name != "" {
			s.mountPoints[name] = true
		}
	}
}

// describe says what a name in the private /tmp is.
func (s *scratch) describe(name string) (isMountPoint, isFolder bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.mountPoints[name], isDir(join(s.dir, "tmp/"+name))
}

// WriteScratch writes a file in the sandbox's own /tmp, and makes its folders. It
// follows only relative links that stay in there. For a path that is not scratch,
// its error wraps ErrNotShared.
func (s *Sandbox) WriteScratch(file string, data []byte) error {
	if !s.IsScratch(file) {
		return fmt.Errorf("%s: %w", file, ErrNotShared)
	}
	if err := s.enter(); err != nil {
		return err
	}
	defer s.wg.Done()
	err := s.scratch.writeFile("."+strings.TrimPrefix(path.Clean(file), "/tmp"), data)
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		err = pathErr.Err // Its path is the host's, which means nothing to the model.
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", file, err)
	}
	return nil
}

// writeFile writes the file with a name relative to the private /tmp. It writes in
// place, so that a script stays executable.
func (s *scratch) writeFile(name string, data []byte) error {
	dir, err := s.open()
	if err != nil {
		return err
	}
	s.mu.Lock() // Two writes to one file must not mix.
	defer s.mu.Unlock()
	tmp := filepath.Join(dir, "tmp")
	if err := os.MkdirAll(tmp, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(tmp)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}

	// A FIFO would hold up an open that may wait.
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|syscall.O_NONBLOCK, 0o644)
	if err != nil {
		return err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("it is not a regular file")
	}
	if err == nil {
		_, err = f.Write(data)
	}
	return errors.Join(err, f.Close())
}

package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/gofrs/flock"

	"belay/internal/filetree"
)

// A scratch is the folder that lasts as long as a Sandbox. It holds the home and /tmp
// that its boxes share and the files that are made for each. It is locked while
// in use, so that the next session can clear away one whose Belay was killed.
type scratch struct {
	cache string

	mu       sync.Mutex
	dir      string
	lock     *flock.Flock
	cleanups []func() // each removes an empty folder that was made in the project to mount on

	mountPoints map[string]bool // the names in /tmp that Belay made to mount on or below
}

// open returns the folder, and makes it on first use.
func (s *scratch) open() (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dir != "" {
		return s.dir, nil
	}
	if !filepath.IsAbs(s.cache) {
		return "", errors.New("the sandbox needs a cache folder")
	}
	if err := os.MkdirAll(filepath.Join(s.cache, "live"), 0o700); err != nil {
		return "", err
	}
	parent := resolve(filepath.Join(s.cache, "live"))

	// No one may clear a folder after it is made and before it is locked.
	outer := flock.New(parent + ".lock")
	if err := outer.Lock(); err != nil {
		return "", err
	}
	defer outer.Close()
	clearAbandoned(parent)
	dir, err := os.MkdirTemp(parent, "")
	if err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	s.dir, s.lock = dir, lock
	return dir, nil
}

func clearAbandoned(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		dir := filepath.Join(parent, entry.Name())
		lock := flock.New(filepath.Join(dir, "lock"))
		free, _ := lock.TryLock()
		if free {
			_ = filetree.Remove(dir) // The next session tries again.
		}
		lock.Close()
	}
}

// mkdirInProject makes a folder in the project that is removed when the sandbox closes.
func (s *scratch) mkdirInProject(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if os.Mkdir(path, 0o755) == nil {
		s.cleanups = append(s.cleanups, removeLater(path))
	}
}

// removeLater returns a function that removes a folder, unless the user has since
// filled it. A shell that waits on a pipe does so should Belay be killed first,
// once the container has had time to go.
func removeLater(dir string) func() {
	cmd := exec.Command("/bin/sh", "-c", `trap '' INT; read -r _ || { sleep 2; rmdir -- "$0"; }`, dir)
	cmd.Dir, cmd.Env = "/", []string{"PATH=/usr/bin:/bin"}
	pipe, err := cmd.StdinPipe()
	started := err == nil && cmd.Start() == nil
	return func() {
		if started {
			_, _ = pipe.Write([]byte("\n"))
			_ = cmd.Wait()
		}
		if isDir(dir) {
			_ = os.Remove(dir)
		}
	}
}

func (s *scratch) remove() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, remove := range s.cleanups {
		remove()
	}
	s.cleanups = nil
	if s.dir == "" {
		return nil
	}
	err := errors.Join(filetree.Remove(s.dir), s.lock.Close())
	s.dir = ""
	return err
}

// IsScratch reports whether a path is in the sandbox's own /tmp. It is cheap, and
// starts nothing.
//
// If /tmp/X is a folder on the host, a path in it means the host's files, unless
// a command has made a folder of that name in the sandbox.
func (s *Sandbox) IsScratch(file string) bool {
	file = path.Clean(file)
	if !s.Confined() || s.IsSeatbelt() || !filetree.Within(file, "/tmp") || s.host.inProject(file) {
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
	_, leave, err := s.enter(s.ctx)
	if err != nil {
		return err
	}
	defer leave()
	err = s.scratch.writeFile("."+strings.TrimPrefix(path.Clean(file), "/tmp"), data)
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

package sandbox

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"
)

// A scratch is the folder that lasts as long as a Sandbox. It holds the /tmp
// that its boxes share and the files that are made for each. It is locked while
// in use, so that the next session can clear away one whose Belay was killed.
type scratch struct {
	cache string

	mu     sync.Mutex
	dir    string
	lock   *flock.Flock
	litter []func() // each removes an empty folder that was made in the project to mount on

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

	// No one may clear a folder between its making and its locking.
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
		if free, _ := lock.TryLock(); free {
			_ = removeTree(dir) // the next session tries again
		}
		lock.Close()
	}
}

// mkdir makes a folder in the project that is to go again with the scratch.
func (s *scratch) mkdir(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if os.Mkdir(path, 0o755) == nil {
		s.litter = append(s.litter, removeLater(path))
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
	for _, remove := range s.litter {
		remove()
	}
	s.litter = nil
	if s.dir == "" {
		return nil
	}
	err := errors.Join(removeTree(s.dir), s.lock.Close())
	s.dir = ""
	return err
}

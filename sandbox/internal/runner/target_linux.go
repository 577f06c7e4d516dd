package runner

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A target is a path in the project, and what stands there. The zero target is none.
type target struct {
	path   string
	exists bool
	hidden bool // by a folder that has no access
	stat   unix.Stat_t
}

func targetAt(path string) target {
	t := target{path: path}
	err := unix.Lstat(path, &t.stat)
	t.exists, t.hidden = err == nil, errors.Is(err, unix.EACCES)
	return t
}

func (t target) is(kind uint32) bool { return t.exists && t.stat.Mode&unix.S_IFMT == kind }

// isWritable also reports a file that has just gone, as the call may make it again.
func (t target) isWritable() bool {
	err := unix.Access(t.path, unix.W_OK)
	return err == nil || errors.Is(err, unix.ENOENT)
}

// locate returns what two arguments of a call name, if that is in the project.
func (t *tracer) locate(n notification, folderArg, pathArg int, follow bool) (target, error) {
	start, path, err := n.path(folderArg, pathArg)
	if whole := filepath.Join(start, path); err == nil && t.realFolders[filepath.Dir(whole)] && !strings.Contains(path, "..") {
		if found := targetAt(whole); !follow || !found.is(unix.S_IFLNK) {
			return found, nil
		}
	}
	if err == nil {
		path, err = t.resolve(start, path, n.process(), follow)
	}
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) {
		return target{}, nil // The call will fail in the same way.
	}
	if err != nil || !t.inProject(path) {
		return target{}, err
	}
	return targetAt(path), nil
}

// process returns the caller's folder in /proc.
func (n notification) process() string { return "/proc/" + strconv.Itoa(int(n.thread)) }

// path returns the path in an argument, and the folder that it starts from.
func (n notification) path(folderArg, pathArg int) (start, path string, err error) {
	path, err = n.text(pathArg)
	if err != nil || filepath.IsAbs(path) {
		return "/", path, err
	}
	link := n.process() + "/cwd"
	if fd := int32(n.arg(folderArg)); folderArg != 0 && fd != unix.AT_FDCWD {
		link = n.process() + "/fd/" + strconv.Itoa(int(fd))
	}
	start, err = readlink(link)
	return start, path, err
}

func (t *tracer) inProject(path string) bool {
	return slices.ContainsFunc(t.roots, func(root string) bool {
		rest, found := strings.CutPrefix(path, root)
		return found && (rest == "" || rest[0] == '/')
	})
}

// resolve follows the links in a path as the process with a folder in /proc would. The
// last name need not exist, and is followed only on request.
func (t *tracer) resolve(at, path, process string, follow bool) (string, error) {
	for links := 0; path != ""; {
		name, rest, _ := strings.Cut(strings.TrimLeft(path, "/"), "/")
		next, last := filepath.Join(at, name), strings.Trim(rest, "/") == ""
		if next == "/proc/self" || next == "/proc/thread-self" {
			next = process
		}
		if last && !follow {
			return next, nil
		}
		if t.realFolders[next] {
			at, path = next, rest
			continue
		}
		destination, err := readlink(next)
		switch {
		case errors.Is(err, unix.EINVAL), last && errors.Is(err, unix.ENOENT):
			if !last && t.inProject(next) {
				t.realFolders[next] = true
			}
			at, path = next, rest
			continue
		case err != nil:
			return "", err
		case links == 40:
			return "", unix.ELOOP
		case filepath.IsAbs(destination):
			at = "/"
		}
		path, links = destination+"/"+rest, links+1
	}
	return cmp.Or(at, "/"), nil
}

func readlink(path string) (string, error) {
	var buffer [unix.PathMax]byte
	n, err := unix.Readlink(path, buffer[:])
	return string(buffer[:max(n, 0)]), err
}

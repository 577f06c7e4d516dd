package runner

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// Two harmless calls would fail only because of how files are guarded. The runner makes
// them in the caller's place, with no right that the caller lacks.

// A standIn takes the place of a call's outcome: a file opened for reading, or else plain success.
type standIn struct {
	file  string
	flags uint64
}

func (standIn) Error() string { return "the runner stands in for the call" }

// isFormattersOpen reports a file on a read-only mount that is opened to read and write. A
// formatter opens all files so, and goes on to write only those that it changes. A database
// is better served by the refusal, after which it opens its file only for reading.
func isFormattersOpen(to target, flags uint64) bool {
	return flags&(unix.O_ACCMODE|unix.O_TRUNC|unix.O_APPEND|unix.O_EXCL) == unix.O_RDWR && to.is(unix.S_IFREG) &&
		to.stat.Size < 1<<20 && !slices.Contains([]string{".db", ".sqlite", ".sqlite3"}, filepath.Ext(to.path)) &&
		errors.Is(unix.Access(to.path, unix.W_OK), unix.EROFS)
}

// answerWith ends a call with a stand-in. If that cannot be done, the call goes on and fails by itself.
func (l listener) answerWith(n notification, s standIn) {
	if s.file == "" {
		l.send(response{id: n.id})
		return
	}
	fd, err := unix.Openat2(unix.AT_FDCWD, s.file, &unix.OpenHow{Flags: unix.O_RDONLY | unix.O_CLOEXEC | unix.O_NONBLOCK, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err == nil {
		defer unix.Close(fd)
		err = l.answerWithFile(n, fd, uint32(s.flags&unix.O_CLOEXEC))
	}
	if err != nil {
		l.answer(n, 0)
	}
}

// saveCopy does a rename onto one of [Setup.Copies], and reports whether the call was that.
func (t *tracer) saveCopy(n notification, s signature) bool {
	resolved := func(folderArg, pathArg int) string {
		start, path, err := n.path(folderArg, pathArg)
		if err == nil {
			path, _ = t.resolve(start, path, n.process(), false)
		}
		return path
	}
	to := resolved(s.folder, s.path)
	if !slices.Contains(t.copies, to) || resolved(s.fromFolder, s.fromPath) != to+".lock" || !targetAt(to+".lock").is(unix.S_IFREG) {
		return false
	}
	lock, err := os.OpenFile(to+".lock", os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer lock.Close()
	content, err := io.ReadAll(io.NewSectionReader(lock, 0, 16<<20))
	return err == nil && os.WriteFile(to, content, 0) == nil && os.Remove(to+".lock") == nil
}

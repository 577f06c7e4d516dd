package runner

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"belay/internal/trace"
)

// A tracer notes which paths in the project commands write. It sees each call before the
// kernel acts on it, and works out from the files as they stand what the call will do.
//
// A nil tracer traces nothing, and says so.
type tracer struct {
	roots           []string
	guarded, masked []string
	signatures      map[int32]signature
	starts          chan func() // for the thread that has the filter

	mu     sync.Mutex // guards the ledger
	ledger *ledger
}

// newTracer returns a tracer, or nil if there is nothing to trace or the system has no way.
func newTracer(setup Setup) *tracer {
	if len(setup.Traced) == 0 {
		return nil
	}
	t := &tracer{roots: setup.Traced, guarded: setup.Guarded, masked: setup.Masked, signatures: signatures(), starts: make(chan func()), ledger: newLedger()}
	installed := make(chan error)
	go func() {
		// A filter belongs to a thread, so this one starts all commands and does nothing else.
		runtime.LockOSThread()
		l, err := installFilter(t.signatures, len(t.masked) > 0)
		if err == nil {
			go t.serve(l)
			go t.followEvents()
		}
		installed <- err
		for start := range t.starts {
			start()
		}
	}()
	if <-installed != nil {
		close(t.starts)
		return nil
	}
	return t
}

// prepare takes the hints that come with a request.
func (t *tracer) prepare(hints Hints) {
	if t != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.ledger.hints = hints
	}
}

// onFilteredThread calls start so that the processes that it starts are traced.
func (t *tracer) onFilteredThread(start func()) {
	if t == nil {
		start()
		return
	}
	done := make(chan struct{})
	t.starts <- func() {
		defer close(done)
		start()
	}
	<-done
}

// take returns the trace since the last call. idle reports that no command is running.
func (t *tracer) take(idle bool) trace.Trace {
	if t == nil {
		return trace.Trace{Blind: true}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.ledger.take(idle)
}

// serve answers calls for as long as the runner lives.
func (t *tracer) serve(l listener) {
	for {
		n, err := l.next()
		if err != nil {
			panic(fmt.Sprint("tracing commands: ", err)) // Every command would hang, so the sandbox must end.
		}
		t.mu.Lock()
		err = t.inspect(n)
		reason, refused := errors.AsType[refusal](err)
		// A call with a bad address fails, and one from a killed process is never made.
		if err != nil && !refused && !errors.Is(err, unix.EFAULT) && !errors.Is(err, unix.ESRCH) {
			t.ledger.incomplete = true
		}
		t.mu.Unlock()
		l.answer(n, reason.Errno)
	}
}

// followEvents keeps the ledger up to date while commands make no calls.
func (t *tracer) followEvents() {
	for t.ledger.inotify >= 0 {
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(t.ledger.inotify), Events: unix.POLLIN}}, -1) // An interruption does no harm.
		time.Sleep(10 * time.Millisecond)                                                       // A busy command's next call will have done the work by then.
		t.mu.Lock()
		t.ledger.catchUp()
		t.mu.Unlock()
	}
}

// inspect enters a call in the ledger, unless it is sure to fail or is outside the project.
func (t *tracer) inspect(n notification) error {
	s := t.signatures[n.number]
	if s.op == opHide || n.arch != auditArch {
		return errors.ErrUnsupported
	}
	flags, err := n.openFlags(s)
	opens := s.op == opOpen || s.op == opOpenHow || s.op == opCreat
	onlyReads := opens && flags&writeFlags == 0
	if err != nil || onlyReads && len(t.masked) == 0 {
		return err
	}
	if opens && flags&unix.O_CREAT != 0 || s.op == opCreate || s.op == opLink || s.op == opRename {
		t.ledger.noteCreation(time.Now())
	}

	follows := opens && flags&(unix.O_NOFOLLOW|unix.O_EXCL) == 0 || s.op == opTruncate || s.op == opChmod
	to, err := t.locate(n, s.folder, s.path, follows)
	if err != nil || to.path == "" {
		return err
	}
	var from target
	if s.fromPath != 0 {
		from, err = t.locate(n, s.fromFolder, s.fromPath, false)
	}

	switch {
	case err != nil:
	case isRespelled(to.path, t.masked, false):
		return refusal{unix.EACCES}
	case onlyReads:
	case isRespelled(to.path, t.guarded, s.op == opRename || s.op == opRemove), isRespelled(from.path, t.guarded, true):
		return refusal{unix.EROFS}
	case opens:
		err = t.ledger.open(to, flags)
	case s.op == opTruncate && to.exists:
		err = t.ledger.modify(to, false)
	case s.op == opChmod && to.exists:
		err = t.ledger.chmod(to, s.path == 0)
	case s.op == opCreate && !to.exists:
		t.ledger.write(to, eventCreate)
	case s.op == opLink && !to.exists:
		t.ledger.link(from, to)
	case s.op == opRemove:
		t.ledger.remove(to)
	case s.op == opRename && from.exists && (!to.exists || flags&unix.RENAME_NOREPLACE == 0):
		t.ledger.rename(from, to, flags&unix.RENAME_EXCHANGE != 0)
	}
	return err
}

// A refusal is the error that a call is made to fail with.
type refusal struct{ unix.Errno }

// isRespelled reports a path that leads into one of some others only if case is ignored. With
// orAbove, so does one that leads to a folder above them.
func isRespelled(path string, others []string, orAbove bool) bool {
	onlyByCase := func(inner, outer string) bool {
		return strings.HasPrefix(strings.ToLower(strings.ToUpper(inner))+"/", strings.ToLower(strings.ToUpper(outer))+"/") && !strings.HasPrefix(inner+"/", outer+"/")
	}
	return path != "" && slices.ContainsFunc(others, func(other string) bool { return onlyByCase(path, other) || orAbove && onlyByCase(other, path) })
}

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
	path, err := n.text(pathArg)
	if err != nil {
		return target{}, err
	}
	process, start := fmt.Sprint("/proc/", n.thread), "/"
	if !filepath.IsAbs(path) {
		link := process + "/cwd"
		if fd := int32(n.arg(folderArg)); folderArg != 0 && fd != unix.AT_FDCWD {
			link = fmt.Sprint(process, "/fd/", fd)
		}
		start, err = readlink(link)
	} else if root := t.rootOf(path); root != "" { // A root is free of links.
		start, path = root, path[len(root):]
	}
	if err == nil {
		path, err = resolve(start, path, process, follow)
	}
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) {
		return target{}, nil // The call will fail in the same way.
	}
	if err != nil || t.rootOf(path) == "" {
		return target{}, err
	}
	return targetAt(path), nil
}

func (t *tracer) rootOf(path string) string {
	i := slices.IndexFunc(t.roots, func(root string) bool { return path == root || strings.HasPrefix(path, root+"/") })
	if i < 0 {
		return ""
	}
	return t.roots[i]
}

// resolve follows the links in a path as the process with a folder in /proc would. The
// last name need not exist, and is followed only on request.
func resolve(at, path, process string, follow bool) (string, error) {
	for links := 0; path != ""; {
		name, rest, _ := strings.Cut(strings.TrimLeft(path, "/"), "/")
		next, last := filepath.Join(at, name), strings.Trim(rest, "/") == ""
		if next == "/proc/self" || next == "/proc/thread-self" {
			next = process
		}
		if last && !follow {
			return next, nil
		}
		destination, err := readlink(next)
		switch {
		case errors.Is(err, unix.EINVAL), last && errors.Is(err, unix.ENOENT):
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

package runner

import (
	"errors"
	"fmt"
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
	copies          []string
	signatures      map[int32]signature
	starts          chan func() // for the thread that has the filter

	mu sync.Mutex // guards the rest
	// realFolders are known to be free of links. They spare most calls a walk along their path.
	realFolders map[string]bool
	ledger      *ledger
}

// newTracer returns a tracer, or nil if there is nothing to trace or the system has no way.
func newTracer(setup Setup) *tracer {
	if len(setup.Traced) == 0 {
		return nil
	}
	t := &tracer{roots: setup.Traced, guarded: setup.Guarded, masked: setup.Masked, copies: setup.Copies, signatures: signatures(), starts: make(chan func()), ledger: newLedger(), realFolders: map[string]bool{}}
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
	clear(t.realFolders)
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
		substitute, served := errors.AsType[standIn](err)
		// A call with a bad address fails, and one from a killed process is never made.
		if err != nil && !refused && !served && !errors.Is(err, unix.EFAULT) && !errors.Is(err, unix.ESRCH) {
			t.ledger.incomplete = true
		}
		t.mu.Unlock()
		if served {
			l.answerWith(n, substitute)
		} else {
			l.answer(n, reason.Errno)
		}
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

	if s.op == opRename && len(t.copies) > 0 && t.saveCopy(n, s) {
		return standIn{}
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

	if (s.op == opRename || s.op == opRemove) && (t.realFolders[to.path] || t.realFolders[from.path]) {
		clear(t.realFolders)
	}
	switch {
	case err != nil:
	case isRespelled(to.path, t.masked, false):
		return refusal{unix.EACCES}
	case onlyReads:
	case isRespelled(to.path, t.guarded, s.op == opRename || s.op == opRemove), isRespelled(from.path, t.guarded, true):
		return refusal{unix.EROFS}
	case opens && isFormattersOpen(to, flags):
		return standIn{file: to.path, flags: flags}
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

package runner

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"belay/internal/trace"
)

// A ledger holds the writes of commands, and notices when someone else writes the same
// files. It has two ways. While a command is at work on a file, it counts inotify's events:
// see events_linux.go. Once the file has settled, it remembers how the command left it.
type ledger struct {
	hints      Hints
	entries    map[string]*entry // by path
	creations  []time.Time
	incomplete bool
	copied     int             // bytes of content in the entries
	ownLinks   map[uint64]bool // the inodes whose further names commands have made
	events
}

type entry struct {
	trace.Write
	path    string
	existed bool // as a file, before the first write, so that there is something to merge with
	// left is how commands left the path. It is nil until their calls have taken effect.
	left *target
	// mayBeRemoved reports a removal that found nothing. Another command may have been quicker than the call.
	mayBeRemoved bool
	// twoWriters reports a file that was still open when no close was due. Either may be the command.
	twoWriters bool
	move       *move // the latest of the folder that it is, or is in

	due       [eventKinds]int // the events that commands have yet to cause
	watchedAs watchedName
	fileWatch int
}

// A move is the renaming of a folder. It is pending until its event has come.
type move struct{ pending bool }

func (m *move) isPending() bool { return m != nil && m.pending }

const (
	maxCopied = 64 << 20
	// clockSlack covers coarse file times, and a virtual machine's clock.
	clockSlack = 2 * time.Second
)

func newLedger() *ledger {
	return &ledger{entries: map[string]*entry{}, ownLinks: map[uint64]bool{}, events: newEvents()}
}

func (l *ledger) noteCreation(now time.Time) {
	if n := len(l.creations); n == 0 || now.Sub(l.creations[n-1]) >= trace.Tick {
		l.creations = append(l.creations, now)
	}
}

// isCounted reports whether others' writes are looked for at a path. Package managers and
// compilers fill thousands of folders in which nobody works by hand.
func isCounted(path string) bool {
	return !slices.ContainsFunc([]string{"/node_modules/", "/site-packages/", "/__pycache__/", "/target/debug/", "/target/release/", "/.git/"},
		func(folder string) bool { return strings.Contains(path, folder) })
}

// enter returns the entry of a path that a call is about to change.
func (l *ledger) enter(t target) *entry {
	e := l.entries[t.path]
	if e == nil {
		e = &entry{path: t.path, existed: t.is(unix.S_IFREG), Write: trace.Write{Before: l.copyIfRecent(t)}}
		l.entries[t.path] = e
	}
	l.compare(e)
	if e.After != nil {
		l.copied -= len(e.After.Data)
	}
	e.Removed, e.After, e.left = false, nil, nil
	return e
}

// write enters a call that will cause an event at a path.
func (l *ledger) write(t target, event int) *entry {
	if !isCounted(t.path) {
		return l.enter(t)
	}
	name, watched := l.watch(t.path)
	l.catchUp()
	e := l.enter(t)
	e.Unsure = e.Unsure || !watched
	if watched {
		l.watched[name], e.watchedAs = e, name
		e.due[event]++
	}
	return e
}

func (l *ledger) open(t target, flags uint64) (err error) {
	creates := flags&unix.O_CREAT != 0
	switch {
	case !t.exists && !creates:
		return nil
	case !t.exists:
		l.write(t, eventNone)
	case !t.is(unix.S_IFREG), creates && flags&unix.O_EXCL != 0, !t.isWritable():
		return nil
	default:
		err = l.modify(t, false)
	}
	if e := l.entries[t.path]; err == nil && flags&unix.O_ACCMODE != unix.O_RDONLY && l.watched[e.watchedAs] == e {
		l.expectClose(e)
	}
	return err
}

// modify enters a change to a file itself, which all its names would show.
func (l *ledger) modify(t target, byDescriptor bool) error {
	isLinked := t.is(unix.S_IFREG) && t.stat.Nlink > 1 && !l.ownLinks[t.stat.Ino] && !slices.Contains(l.hints.InnerLinks, t.path)
	switch {
	case !isLinked:
		l.write(t, eventNone)
		return nil
	case byDescriptor:
		return refusal{unix.EPERM}
	}
	l.write(t, eventRename)
	return breakLink(t.path)
}

// chmod enters a change that leaves the content as it is.
func (l *ledger) chmod(t target, byDescriptor bool) error {
	err := l.modify(t, byDescriptor)
	if e := l.entries[t.path]; e != nil && isCounted(t.path) {
		l.unsettled = append(l.unsettled, e)
		l.catchUp()
	}
	return err
}

func (l *ledger) remove(t target) {
	if t.exists {
		l.write(t, eventRename).Removed = true
	} else if e := l.entries[t.path]; e != nil {
		e.mayBeRemoved = true
	}
}

func (l *ledger) link(from, to target) {
	if from.exists {
		l.write(from, eventNone) // Its content can now change with no event at this name.
		if from.stat.Nlink == 1 || slices.Contains(l.hints.InnerLinks, from.path) {
			l.ownLinks[from.stat.Ino] = true
		}
	}
	l.write(to, eventCreate)
}

func (l *ledger) rename(from, to target, exchange bool) {
	if !exchange && to.is(unix.S_IFDIR) && !isEmptyFolder(to.path) {
		return
	}
	source, destination := l.write(from, eventRename), l.write(to, eventRename)
	source.Removed = !exchange
	switch {
	case exchange:
		l.write(from, eventRename).Tree = to.is(unix.S_IFDIR) || from.is(unix.S_IFDIR)
		l.write(to, eventRename).Tree = source.Tree
	case from.is(unix.S_IFDIR):
		source.move = &move{pending: source.isUnderWay()}
		l.moveContent(source, destination, source.move)
	}
}

func isEmptyFolder(path string) bool {
	folder, _ := readFile(path)
	return len(folder.Names) == 0
}

// moveContent enters all that is in a folder as moved with it.
func (l *ledger) moveContent(from, to *entry, m *move) {
	names, err := os.ReadDir(from.path)
	if err != nil || !isCounted(from.path+"/") || !isCounted(to.path+"/") {
		from.Tree, to.Tree = true, true
		return
	}
	for _, name := range names {
		found := targetAt(filepath.Join(from.path, name.Name()))
		source, destination := l.enter(found), l.enter(target{path: filepath.Join(to.path, name.Name())})
		source.Removed, source.left, source.move, destination.move = true, &target{}, m, m
		// A watch goes with its folder, so the file's events now belong to its new path.
		destination.due, destination.watchedAs, destination.fileWatch = source.due, source.watchedAs, source.fileWatch
		if l.watched[source.watchedAs] == source {
			l.watched[source.watchedAs] = destination
		}
		source.due, source.watchedAs, destination.Mixed = [eventKinds]int{}, watchedName{}, destination.Mixed || source.Mixed
		if !destination.isUnderWay() {
			destination.left = &found
		}
		if found.is(unix.S_IFDIR) {
			l.moveContent(source, destination, m)
		}
	}
}

// copyIfRecent returns what stands at a path, unless the latest snapshot is sure to have it.
func (l *ledger) copyIfRecent(t target) *trace.File {
	if !t.is(unix.S_IFREG) && !t.is(unix.S_IFDIR) && !t.is(unix.S_IFLNK) { // Scans pass over all else.
		return &trace.File{}
	}
	if time.Unix(t.stat.Ctim.Unix()).Before(l.hints.Scanned.Add(-clockSlack)) {
		return nil
	}
	return l.copy(t.path)
}

func (l *ledger) copy(path string) *trace.File {
	info, err := os.Lstat(path)
	if err != nil {
		return &trace.File{}
	}
	f := &trace.File{Exists: true, Mode: info.Mode(), Size: info.Size(), Mtime: info.ModTime().UnixNano()}
	switch {
	case info.IsDir():
	case info.Mode()&os.ModeSymlink != 0:
		var destination string
		destination, err = readlink(path)
		f.Data = []byte(destination)
	case l.copied < maxCopied && info.Size() <= maxFileSize && isCounted(path):
		var content File
		content, err = readFile(path)
		f.Data = content.Data
	default:
		f.Unread = true
	}
	l.copied, f.Unread = l.copied+len(f.Data), f.Unread || err != nil
	return f
}

// catchUp counts the events so far, and notes how commands left the paths that have settled.
// It copies those that existed before, so that a later change by someone else can be merged.
func (l *ledger) catchUp() {
	l.count()
	for len(l.unsettled) > 0 {
		settling := slices.DeleteFunc(l.unsettled, func(e *entry) bool { return e.Mixed || e.left != nil || e.isUnderWay() })
		l.unsettled = nil
		for _, e := range settling {
			l.settle(e)
		}
		l.count()
		for _, e := range settling {
			if e.Mixed { // The copy may hold the other change already.
				e.After = nil
			}
		}
	}
}

func (l *ledger) settle(e *entry) {
	found := targetAt(e.path)
	if !found.is(unix.S_IFREG) {
		e.left = &found
		return
	}
	if e.move == nil && l.watched[e.watchedAs] == e && !l.isStillWatched(e) {
		e.Mixed = true // Someone has put another folder in the place of the one that was watched.
		return
	}
	// The close that was counted may have been someone else's, and the command's still to come.
	if open, known := isOpenForWriting(e.path); !open {
		e.left = &found
		if known && e.existed {
			e.After = l.copy(e.path)
		}
	}
}

// compare marks an entry as mixed if its path is not as commands left it.
func (l *ledger) compare(e *entry) {
	if e.left == nil || e.Mixed || e.move.isPending() {
		return
	}
	was, now := *e.left, targetAt(e.path)
	switch {
	case was.hidden || now.hidden || was.is(unix.S_IFDIR) || now.is(unix.S_IFDIR) || was.stat.Nlink > 1 || now.stat.Nlink > 1:
	case !now.exists && e.mayBeRemoved:
	case was.exists != now.exists || was.stat.Ino != now.stat.Ino || was.stat.Size != now.stat.Size:
		e.Mixed = true
	case was.stat.Mtim == now.stat.Mtim:
	case e.After != nil && !e.After.Unread:
		content, err := readFile(e.path)
		e.Mixed = err == nil && !bytes.Equal(content.Data, e.After.Data)
	default: // Commands set times untraced. Where there is a watch, it would have shown a write.
		e.Mixed = l.watched[e.watchedAs] != e
	}
}

// take returns the trace so far, and forgets all but the writes that are still under way.
func (l *ledger) take(idle bool) trace.Trace {
	l.catchUp()
	taken := trace.Trace{Writes: make(map[string]trace.Write, len(l.entries)), Creations: l.creations, Incomplete: l.incomplete}
	for path, e := range l.entries {
		l.compare(e)
		if e.left == nil && !e.Removed && !e.isUnderWay() && isCounted(path) {
			e.twoWriters, _ = isOpenForWriting(path)
		}
		if e.twoWriters {
			e.Mixed, e.After, e.due[eventClose] = true, nil, max(1, e.due[eventClose])
		}
		w := e.Write
		w.Unsure = w.Unsure || idle && e.move.isPending() // The move has failed.
		if !w.Mixed {
			w.After = nil
		}
		taken.Writes[path] = w
	}
	for path, e := range l.entries {
		e.Before, e.After, e.Mixed, e.left, e.move = nil, nil, false, nil, nil
		if idle {
			e.due = [eventKinds]int{}
		}
		if !e.isUnderWay() {
			delete(l.entries, path)
		}
	}
	l.dropIdleWatches()
	l.creations, l.copied, l.incomplete = nil, 0, l.incomplete && !idle
	return taken
}

// isOpenForWriting asks the kernel about all processes, by trying for a lease that it gives
// only if none has the file open so. Not every file system, or owner, allows that.
func isOpenForWriting(path string) (open, known bool) {
	if !targetAt(path).is(unix.S_IFREG) { // Merely to open a FIFO would release its writer.
		return false, false
	}
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false, false
	}
	defer unix.Close(fd) // This gives the lease back.
	_, err = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK)
	return errors.Is(err, unix.EAGAIN), err == nil
}

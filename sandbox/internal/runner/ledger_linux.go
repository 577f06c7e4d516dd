package runner

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"belay/internal/inotify"
	"belay/internal/trace"
)

// A ledger holds the writes of commands, and notices when someone else writes the same
// files. For that it watches their folders with inotify. Each call of a command accounts
// for one event, so an event that is left over is someone else's.
type ledger struct {
	hints      Hints
	entries    map[string]*entry // by path
	creations  []time.Time
	incomplete bool
	copied     int             // bytes of content in the entries
	ownLinks   map[uint64]bool // the inodes whose further names commands have made

	inotify int // negative if there is none to be had, and then each watch fails
	watches map[int]bool
	watched map[watchedName]*entry
	settled []*entry // those whose last due event has just come
	moving  int      // the closes that are due for the file that is being renamed
	buffer  []byte
}

type entry struct {
	trace.Write
	path    string
	existed bool            // before the first write, so that there is something to merge with
	due     [eventKinds]int // the events that commands have yet to cause
}

type watchedName struct {
	watch int
	name  string
}

// The kinds of event that are counted.
const (
	eventNone = iota
	eventCreate
	eventClose
	eventRename // or a removal
	eventKinds
)

const (
	// maxWatches leaves most of the user's allowance to their editor.
	maxWatches = 4096
	maxCopied  = 64 << 20
	// clockSlack covers coarse file times, and a virtual machine's clock.
	clockSlack = 2 * time.Second
)

func newLedger() *ledger {
	fd, _ := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	return &ledger{
		entries: map[string]*entry{}, ownLinks: map[uint64]bool{},
		inotify: fd, watches: map[int]bool{}, watched: map[watchedName]*entry{}, buffer: make([]byte, 16<<10),
	}
}

func (l *ledger) noteCreation(now time.Time) {
	if n := len(l.creations); n == 0 || now.Sub(l.creations[n-1]) >= trace.Tick {
		l.creations = append(l.creations, now)
	}
}

// write enters a call that will cause an event at a path.
func (l *ledger) write(t target, event int) *entry {
	name, counted := l.watch(t.path)
	e := l.entries[t.path]
	if e == nil {
		e = &entry{path: t.path, existed: t.is(unix.S_IFREG), Write: trace.Write{Before: l.copyIfRecent(t), Unsure: counted && name.watch < 0}}
		l.entries[t.path] = e
	}
	if counted && name.watch >= 0 {
		l.watched[name] = e
		e.due[event]++
	}
	if e.After != nil {
		l.copied -= len(e.After.Data)
	}
	e.Removed, e.After = false, nil
	return e
}

func (l *ledger) open(t target, flags uint64) error {
	creates := flags&unix.O_CREAT != 0
	switch {
	case !t.exists && !creates:
		return nil
	case !t.exists:
		l.write(t, eventCreate)
	case !t.is(unix.S_IFREG), creates && flags&unix.O_EXCL != 0, !t.isWritable():
		return nil
	default:
		if err := l.modify(t, false); err != nil {
			return err
		}
	}
	if e := l.entries[t.path]; flags&unix.O_ACCMODE != unix.O_RDONLY && l.isCounted(t.path) && !e.Unsure {
		e.due[eventClose]++
	}
	return nil
}

// modify enters a change to a file itself, which all its names would show.
func (l *ledger) modify(t target, byDescriptor bool) error {
	e := l.write(t, eventNone)
	if !t.is(unix.S_IFREG) || t.stat.Nlink == 1 || l.ownLinks[t.stat.Ino] || slices.Contains(l.hints.InnerLinks, t.path) {
		return nil
	}
	if byDescriptor {
		return refusal{unix.EPERM}
	}
	e.due[eventRename]++
	return breakLink(t.path)
}

func (l *ledger) link(from, to target) {
	if from.exists && (from.stat.Nlink == 1 || slices.Contains(l.hints.InnerLinks, from.path)) {
		l.ownLinks[from.stat.Ino] = true
	}
	if from.exists { // Its content can now change with no event at this name.
		l.write(from, eventNone)
	}
	l.write(to, eventCreate)
}

func (l *ledger) rename(from, to target, exchange bool) {
	source, destination := l.write(from, eventRename), l.write(to, eventRename)
	source.Removed = true
	if from.is(unix.S_IFDIR) {
		source.Tree, destination.Tree, destination.MovedFrom = true, true, from.path
	}
	if exchange {
		l.rename(to, from, false)
		destination.Removed = false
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
	case l.copied < maxCopied && info.Size() <= maxFileSize && l.isCounted(path):
		var content File
		content, err = readFile(path)
		f.Data = content.Data
	default:
		f.Unread = true
	}
	l.copied, f.Unread = l.copied+len(f.Data), f.Unread || err != nil
	return f
}

// isCounted reports whether events at a path are counted. Package managers and compilers
// fill thousands of folders in which nobody works by hand.
func (l *ledger) isCounted(path string) bool {
	return !slices.ContainsFunc([]string{"/node_modules/", "/site-packages/", "/__pycache__/", "/target/debug/", "/target/release/", "/.git/"},
		func(folder string) bool { return strings.Contains(path, folder) })
}

// watch has the events at a path counted from now on. The watch is negative if that failed.
func (l *ledger) watch(path string) (name watchedName, counted bool) {
	if !l.isCounted(path) {
		return name, false
	}
	const events = unix.IN_CREATE | unix.IN_CLOSE_WRITE | unix.IN_MOVED_FROM | unix.IN_MOVED_TO | unix.IN_DELETE
	watch, err := unix.InotifyAddWatch(l.inotify, filepath.Dir(path), events)
	name = watchedName{watch, filepath.Base(path)}
	if err == nil && !l.watches[name.watch] && len(l.watches) >= maxWatches {
		_, _ = unix.InotifyRmWatch(l.inotify, uint32(watch))
		name.watch = -1
	} else if err == nil {
		l.watches[name.watch] = true
	}
	l.countEvents()
	return name, true
}

// countEvents sets the events so far against those that are due. It copies each file that
// commands have finished with, so that a later change by someone else can be merged.
func (l *ledger) countEvents() {
	l.readEvents()
	for len(l.settled) > 0 {
		settled := slices.DeleteFunc(l.settled, func(e *entry) bool { return e.Mixed || e.Removed || e.isUnderWay() })
		l.settled = nil
		for _, e := range settled {
			e.After = l.copy(e.path)
		}
		l.readEvents()
		for _, e := range settled {
			if e.Mixed { // The copy may hold their change already.
				e.After = nil
			}
		}
	}
}

func (e *entry) isUnderWay() bool { return e.due[eventCreate]+e.due[eventClose]+e.due[eventRename] > 0 }

func (l *ledger) readEvents() {
	for {
		n, _ := unix.Read(l.inotify, l.buffer)
		if n <= 0 {
			return
		}
		for e := range inotify.Events(l.buffer[:n]) {
			l.count(watchedName{e.Watch, e.Name}, e.Mask)
		}
	}
}

func (l *ledger) count(name watchedName, mask uint32) {
	e, event := l.watched[name], eventRename
	switch {
	case mask&unix.IN_Q_OVERFLOW != 0:
		for _, e := range l.entries {
			e.Unsure = true
		}
		return
	case mask&unix.IN_IGNORED != 0:
		delete(l.watches, name.watch)
		return
	case e == nil:
		return
	case mask&unix.IN_CREATE != 0:
		event = eventCreate
	case mask&unix.IN_CLOSE_WRITE != 0:
		event = eventClose
	case mask&unix.IN_MOVED_FROM != 0: // A file that is open will be closed under its new name.
		l.moving, e.due[eventClose] = e.due[eventClose], 0
	case mask&unix.IN_MOVED_TO != 0:
		l.moving, e.due[eventClose] = 0, e.due[eventClose]+l.moving
	}
	e.Mixed = e.Mixed || e.due[event] == 0
	e.due[event] = max(0, e.due[event]-1)
	if e.existed && !e.Mixed && !e.isUnderWay() {
		l.settled = append(l.settled, e)
	}
}

// differsFromCopy finds a change that no event has shown, as its writer keeps the file open.
func (l *ledger) differsFromCopy(e *entry) bool {
	var now unix.Stat_t
	if e.After == nil || e.After.Unread || unix.Lstat(e.path, &now) != nil || now.Nlink > 1 || now.Size == e.After.Size && now.Mtim.Nano() == e.After.Mtime {
		return false
	}
	content, err := readFile(e.path)
	return err == nil && !bytes.Equal(content.Data, e.After.Data)
}

// take returns the trace so far, and forgets all but the writes that are still under way.
func (l *ledger) take(idle bool) trace.Trace {
	l.countEvents()
	taken := trace.Trace{Writes: make(map[string]trace.Write, len(l.entries)), Creations: l.creations, Incomplete: l.incomplete}
	underWay := func(e *entry) bool { return !idle && e.isUnderWay() }
	for path, e := range l.entries {
		e.Mixed = e.Mixed || l.differsFromCopy(e)
		if !e.Mixed {
			e.After = nil
		}
		taken.Writes[path] = e.Write
		e.Before, e.After, e.Mixed = nil, nil, false
		if !underWay(e) {
			delete(l.entries, path)
		}
	}
	needed := map[int]bool{}
	for name, e := range l.watched {
		if underWay(e) {
			needed[name.watch] = true
		} else {
			delete(l.watched, name)
		}
	}
	for watch := range l.watches {
		if !needed[watch] {
			_, _ = unix.InotifyRmWatch(l.inotify, uint32(watch))
		}
	}
	l.watches, l.creations, l.copied, l.incomplete = needed, nil, 0, l.incomplete && !idle
	return taken
}

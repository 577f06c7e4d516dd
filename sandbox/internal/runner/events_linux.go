package runner

import (
	"maps"
	"path/filepath"

	"golang.org/x/sys/unix"

	"belay/internal/inotify"
)

// events watches the folders in which commands write. Each call of a command accounts for
// one of inotify's events, so an event that is left over is someone else's.
type events struct {
	inotify int // negative if there is none to be had, and then each watch fails
	watches map[int]bool
	watched map[watchedName]*entry
	// unsettled are the entries whose due events may all have come.
	unsettled []*entry
	moving    int // the closes that are due for the file that is being renamed
	buffer    []byte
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

// maxWatches leaves most of the user's allowance to their editor.
const maxWatches = 1024

func newEvents() events {
	fd, _ := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	return events{inotify: fd, watches: map[int]bool{}, watched: map[watchedName]*entry{}, buffer: make([]byte, 16<<10)}
}

func (e *entry) isUnderWay() bool {
	return e.due[eventCreate]+e.due[eventClose]+e.due[eventRename] > 0
}

// watch has the events at a path counted from now on.
func (ev *events) watch(path string) (name watchedName, ok bool) {
	if len(ev.watches) >= maxWatches {
		ev.count()
		ev.dropIdleWatches()
	}
	return ev.addWatch(path)
}

// isStillWatched reports whether an entry's path is in the folder that it was in when it was watched.
func (ev *events) isStillWatched(e *entry) bool {
	name, ok := ev.addWatch(e.path)
	return !ok || name == e.watchedAs
}

func (ev *events) addWatch(path string) (name watchedName, ok bool) {
	const kinds = unix.IN_CREATE | unix.IN_CLOSE_WRITE | unix.IN_MOVE | unix.IN_DELETE
	watch, err := unix.InotifyAddWatch(ev.inotify, filepath.Dir(path), kinds)
	if err == nil {
		ev.watches[watch] = true
	}
	return watchedName{watch, filepath.Base(path)}, err == nil
}

// expectClose notes that a command is opening a file for writing.
func (ev *events) expectClose(e *entry) {
	e.due[eventClose]++
	// The kernel merges an event with the one before if they are alike. With a watch on the
	// file itself, another comes between any two closes.
	if e.existed || e.due[eventClose] > 1 {
		watch, err := unix.InotifyAddWatch(ev.inotify, e.path, unix.IN_CLOSE_WRITE|unix.IN_DONT_FOLLOW)
		if err == nil {
			ev.watches[watch], e.fileWatch = true, watch
		}
	}
}

// dropIdleWatches ends the watches at which no event is due.
func (ev *events) dropIdleWatches() {
	needed := map[int]bool{}
	for _, e := range ev.watched {
		if e.isUnderWay() {
			needed[e.watchedAs.watch], needed[e.fileWatch] = true, true
		}
	}
	maps.DeleteFunc(ev.watched, func(_ watchedName, e *entry) bool { return !e.isUnderWay() })
	for watch := range ev.watches {
		if !needed[watch] {
			_, _ = unix.InotifyRmWatch(ev.inotify, uint32(watch))
			delete(ev.watches, watch)
		}
	}
}

// count sets the events so far against those that are due.
func (ev *events) count() {
	for {
		n, _ := unix.Read(ev.inotify, ev.buffer)
		if n <= 0 {
			return
		}
		for event := range inotify.Events(ev.buffer[:n]) {
			ev.countOne(event)
		}
	}
}

func (ev *events) countOne(event inotify.Event) {
	e, kind := ev.watched[watchedName{event.Watch, event.Name}], eventRename
	switch {
	case event.Mask&unix.IN_Q_OVERFLOW != 0:
		for _, e := range ev.watched {
			e.Unsure = true
		}
		return
	case event.Mask&unix.IN_IGNORED != 0:
		delete(ev.watches, event.Watch)
		return
	case e == nil:
		return
	case event.Mask&unix.IN_DELETE != 0 && e.mayBeRemoved:
		e.due[kind], e.left, e.After = max(1, e.due[kind]), nil, nil
	case event.Mask&unix.IN_CREATE != 0:
		kind = eventCreate
	case event.Mask&unix.IN_CLOSE_WRITE != 0:
		kind = eventClose
	case event.Mask&unix.IN_MOVED_FROM != 0: // A file that is open will be closed under its new name.
		ev.moving, e.due[eventClose] = e.due[eventClose], 0
		if e.move != nil {
			e.move.pending = false
		}
	case event.Mask&unix.IN_MOVED_TO != 0:
		ev.moving, e.due[eventClose] = 0, e.due[eventClose]+ev.moving
	}
	// Whether an open creates its file cannot be foreseen, so that event proves nothing.
	e.Mixed = e.Mixed || e.due[kind] == 0 && kind != eventCreate
	e.due[kind] = max(0, e.due[kind]-1)
	ev.unsettled = append(ev.unsettled, e)
}

package snapshot

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"belay/internal/debuglog"
	"belay/internal/filetree"
	"belay/internal/gitignore"
	"belay/internal/workspace"
)

// maxIgnoredSize is the size of the largest ignored folder that is stored.
const maxIgnoredSize = 100 << 20

// A scanner lists all that is in the project, ignored files too.
type scanner struct {
	*workspace.Workspace
	ctx   context.Context
	fail  context.CancelCauseFunc
	began time.Time
	// classified holds the items that keep their kind from the last snapshot.
	classified map[string]*item
	// unlisted holds the folders among them that were not listed, which keep their
	// kind wherever they are moved.
	unlisted []*item
	workers  chan struct{} // a semaphore that limits the extra goroutines
	covered  pathSet       // what is listed even in a folder that tools make again
	quick    bool          // see [Tracker.QuickScan]

	watcher *workspace.Watcher // may be nil
	// suspects are the only paths that may have changed in the watched folders, unless it is nil.
	suspects pathSet
	// unlock, if set, gives access to a folder of the user's that has none.
	unlock func(*item) bool
}

// run returns a listing for each root, given those of the scan before.
func (s *scanner) run(ctx context.Context, before map[string]*listing) (map[string]*listing, error) {
	s.workers = make(chan struct{}, min(runtime.GOMAXPROCS(0), 8)-1)
	s.ctx, s.fail = context.WithCancelCause(ctx)
	defer s.fail(nil)
	all := map[string]*listing{}
	for _, root := range s.Roots() {
		if filetree.Within(filepath.Dir(root), s.Roots()...) {
			continue // it is scanned as part of another
		}
		dir, err := workspace.OpenFolder(root)
		if err != nil {
			return nil, &fs.PathError{Op: "open", Path: root, Err: err}
		}
		stamp, err := dir.Stamp(".")
		all[root] = s.list(&openDir{dir: dir, item: item{Path: root, Stamp: stamp, Fresh: err != nil || s.isRecent(stamp.Ctime)}}, before[root], nil)
		dir.Close()
	}
	return all, context.Cause(s.ctx)
}

// skipOnError reports whether there was an error. Unless that means a missing or unreadable
// file, it fails the scan, because what the scan missed would later pass for a command's work.
func (s *scanner) skipOnError(path string, err error) bool {
	if err != nil && !workspace.IsMissing(err) && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.ELOOP) {
		s.fail(s.PathError(path, err))
	}
	return err != nil
}

// An openDir is a folder that the scan has open, with the ignore rules in force there.
type openDir struct {
	item
	parent *openDir
	dir    workspace.Folder
	// partial reports a folder in which only what the scanner covers is listed.
	partial bool

	once    sync.Once
	names   []string // from the root
	rules   gitignore.Rules
	ignored bool // the folder is ignored, or lies in one that is
}

// ignores reports whether a subfolder is ignored.
func (p *openDir) ignores(name string) bool {
	p.readRules()
	return p.ignored || p.rules.IgnoreTree(append(slices.Clip(p.names), name))
}

// ignoresContent reports whether all that a folder holds is ignored. It tests a name
// inside the folder, because some folders have an ignore file that ignores everything.
func (p *openDir) ignoresContent() bool {
	p.readRules()
	inside := append(slices.Clip(p.names), "anything")
	return p.ignored || p.rules.Ignore(inside, false) && p.rules.Ignore(inside, true)
}

// readRules is called only when a folder has to be classified. It reads no ignore file
// outside the project, such as the user's global one: what is ignored may be left
// out of undo, and only the project's own rules should decide that.
func (p *openDir) readRules() {
	p.once.Do(func() {
		if p.parent != nil {
			p.parent.readRules()
			p.names, p.rules = append(slices.Clip(p.parent.names), p.name()), p.parent.rules
			p.ignored = p.parent.ignored || p.rules.Ignore(p.names, true)
		}
		info, err := p.dir.Below(".git", "info")
		if err == nil {
			p.rules = p.rules.With(info.ContentOf("exclude"), len(p.names), false)
			info.Close()
		}
		p.rules = p.rules.With(p.dir.ContentOf(".gitignore"), len(p.names), false)
	})
}

// list lists a folder. budget, if set, counts down the bytes that the ignored
// folder around it may still hold, and the listing stops when none are left.
func (s *scanner) list(p *openDir, before *listing, budget *int64) *listing {
	if s.ctx.Err() != nil {
		return nil
	}
	var watch int
	if s.watcher != nil { // The watch comes first, so that no change falls between it and the listing.
		watch = s.watcher.Add(p.dir, p.Path)
	}
	watched := s.suspects != nil && watch != 0 && before != nil && before.watch == watch && budget == nil
	l := s.names(p, before)
	l.watch = watch
	var running sync.WaitGroup
	defer running.Wait()
	for i := range l.items {
		old, sub := l.items[i], &l.subs[i]
		if watched && old.Inode != 0 && !s.suspects[old.Path] || s.quick && old.plain && budget == nil {
			continue
		}
		stamp, err := p.dir.Stamp(old.name())
		if s.skipOnError(old.Path, err) || s.isTempFile(old, stamp) {
			stamp.Mode = fs.ModeIrregular // It is then skipped, like a FIFO or a socket.
		}
		it := old
		if old.hasStamp() && (old.Stamp != stamp || old.Fresh || stamp.Mode.IsDir()) {
			it = &item{Path: old.Path, sensitiveName: old.sensitiveName}
			l.items[i] = it
		}
		it.Stamp, it.Fresh = stamp, s.isRecent(stamp.Ctime)
		if budget != nil {
			*budget -= it.Size
			if *budget < 0 {
				return nil
			}
		}
		switch {
		case it.name() == ".git":
			it.Kind, *sub = repository, nil
		case !it.Mode.IsDir():
			*sub = nil
			if it.Size > workspace.MaxFileSize {
				it.Kind = oversized
			}
		case budget == nil && s.reserveWorker():
			running.Go(func() {
				var err error
				defer func() {
					if err != nil {
						s.fail(err)
					}
					<-s.workers
				}()
				defer debuglog.Recover(&err)
				*sub = s.subfolder(p, it, *sub, nil)
			})
		default:
			*sub = s.subfolder(p, it, *sub, budget)
		}
	}
	return l
}

// names returns a folder's listing, with each item as the scan before left it. A new one
// has only its name.
func (s *scanner) names(p *openDir, before *listing) *listing {
	if before != nil && before.of.Stamp == p.Stamp && !before.of.Fresh && !p.partial {
		return before
	}
	entries, err := p.dir.List()
	slices.SortFunc(entries, func(a, b workspace.Entry) int { return strings.Compare(a.Name, b.Name) })
	pathOf := func(name string) string { return p.Path + string(filepath.Separator) + name }
	if p.partial {
		entries = slices.DeleteFunc(entries, func(e workspace.Entry) bool { return !s.covered[pathOf(e.Name)] && !p.isCheckouts(e.Name) })
	}
	l := &listing{of: p.item, items: make([]*item, len(entries)), subs: make([]*listing, len(entries))}
	l.of.Fresh = s.skipOnError(p.Path, err) || l.of.Fresh
	for i, e := range entries {
		if at, known := before.index(e.Name); known {
			l.items[i], l.subs[i] = before.items[at], before.subs[at]
			continue
		}
		sensitive := isSensitiveName(s.Workspace, e.Name)
		plain := e.IsRegular && !sensitive && e.Name != ".git" && !workspace.IsTempName(e.Name)
		l.items[i] = &item{Path: pathOf(e.Name), sensitiveName: sensitive, plain: plain}
	}
	return l
}

func (s *scanner) reserveWorker() bool {
	select {
	case s.workers <- struct{}{}:
		return true
	default:
		return false
	}
}

// isTempFile reports whether an item is one of Belay's temporary files, and removes
// one that a crash has left.
func (s *scanner) isTempFile(it *item, stamp workspace.Stamp) bool {
	if !workspace.IsTempName(it.name()) || stamp.Mode.IsDir() {
		return false
	}
	if s.began.Sub(time.Unix(0, stamp.Ctime)) > time.Minute {
		_ = s.WriteDisk(workspace.File{Path: it.Path, Exists: true}, workspace.File{Path: it.Path}) // If this fails, the next scan tries again.
	}
	return true
}

// isRecent reports whether a ctime is within one tick of the scan's start. The clock of a
// file system ticks every few milliseconds, or on old ones every second or two.
func (s *scanner) isRecent(ctime int64) bool {
	tick := 50 * time.Millisecond
	if ctime%int64(time.Millisecond) == 0 {
		tick = 2 * time.Second
	}
	return ctime > s.began.UnixNano()-int64(tick)
}

// subfolder decides a folder's kind, and lists it if it is to be stored.
func (s *scanner) subfolder(parent *openDir, it *item, before *listing, budget *int64) *listing {
	old, classified := s.classified[it.Path]
	classified = classified && old.Mode.IsDir()
	if !classified {
		if i := slices.IndexFunc(s.unlisted, it.wasMovedFrom); i >= 0 {
			old, classified = s.unlisted[i], true
		}
	}
	isPartlyCovered := s.covered[it.Path] || isVenv(it.name())
	classified = classified && old.Kind != unreadable
	if classified && old.Kind != stored {
		it.Kind = old.Kind
		if old.Kind != rebuilt || !isPartlyCovered {
			return nil
		}
	}
	dir, err := parent.open(it.name())
	if errors.Is(err, fs.ErrPermission) && s.unlock != nil && s.unlock(it) {
		dir, err = parent.open(it.name())
	}
	if s.skipOnError(it.Path, err) {
		it.becameUnreadable = classified
		if !classified {
			it.Kind = unreadable
		}
		return nil
	}
	defer dir.Close()
	p := &openDir{item: *it, parent: parent, dir: dir, partial: parent.partial && !parent.isCheckouts(it.name())}

	switch {
	case it.Kind == rebuilt, !classified && p.isToolOutput() && p.ignoresContent():
		it.Kind, p.partial = rebuilt, true
		if !isPartlyCovered {
			return nil
		}
	case !classified && budget == nil && parent.ignores(it.name()):
		budget = new(int64(maxIgnoredSize))
		if l := s.list(p, before, budget); *budget >= 0 {
			return l
		}
		it.Kind = oversized
		return nil
	}
	return s.list(p, before, budget)
}

// open opens a subfolder, if it can be both listed and entered.
func (p *openDir) open(name string) (workspace.Folder, error) {
	dir, err := p.dir.Open(name)
	if err != nil {
		return dir, err
	}
	if _, err = dir.Stamp("."); err != nil {
		dir.Close()
	}
	return dir, err
}

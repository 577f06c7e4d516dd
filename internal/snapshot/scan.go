package snapshot

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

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
	// judged holds the items whose kind is not to be judged again.
	judged map[string]item
	// unlisted holds the folders among them that were not listed, which keep their
	// kind wherever they are moved.
	unlisted []item
	helpers  chan struct{} // a place for each further goroutine
}

// A listing is a folder's items, and for each subfolder its own listing. The
// next scan takes the names from it, if the folder has not changed.
type listing struct {
	of    item
	items []item
	subs  []*listing
}

// scan returns a listing for each root, given those of the scan before.
func scan(ctx context.Context, ws *workspace.Workspace, judged map[string]item, before map[string]*listing) (map[string]*listing, error) {
	s := &scanner{Workspace: ws, began: time.Now(), judged: judged, helpers: make(chan struct{}, min(runtime.GOMAXPROCS(0), 8)-1)}
	s.ctx, s.fail = context.WithCancelCause(ctx)
	defer s.fail(nil)
	for _, it := range judged {
		if it.Kind != stored && it.Kind != repository && it.Mode.IsDir() {
			s.unlisted = append(s.unlisted, it)
		}
	}
	all := map[string]*listing{}
	for _, root := range ws.Roots() {
		if workspace.Within(filepath.Dir(root), ws.Roots()...) {
			continue // it is scanned as part of another
		}
		dir, err := workspace.OpenFolder(root)
		if err != nil {
			return nil, &fs.PathError{Op: "open", Path: root, Err: err}
		}
		all[root] = s.list(&place{dir: dir, item: item{Path: root, Fresh: true}}, before[root], nil)
		dir.Close()
	}
	return all, context.Cause(s.ctx)
}

// absent reports whether an error means that nothing is there to be read. Any
// other error fails the scan: what it missed would later pass for a command's work.
func (s *scanner) absent(path string, err error) bool {
	if err != nil && !workspace.IsMissing(err) && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.ELOOP) {
		s.fail(s.PathError(path, err))
	}
	return err != nil
}

func (l *listing) appendTo(all []*item) []*item {
	for i := 0; l != nil && i < len(l.items); i++ {
		if l.items[i].Mode.Type()&^(fs.ModeDir|fs.ModeSymlink) == 0 {
			all = l.subs[i].appendTo(append(all, &l.items[i]))
		}
	}
	return all
}

// A place is an open folder, on the way down from a root.
type place struct {
	item
	parent *place
	dir    workspace.Folder

	once    sync.Once
	names   []string // from the root
	rules   gitignore.Rules
	ignored bool // the folder is ignored, or lies in one that is
}

// ignores reports whether a subfolder is ignored.
func (p *place) ignores(name string) bool {
	p.readRules()
	return p.ignored || p.rules.IgnoreTree(append(slices.Clip(p.names), name))
}

// ignoresContent reports whether all that a folder holds is ignored. It asks
// within, as some folders ignore themselves.
func (p *place) ignoresContent() bool {
	p.readRules()
	inside := append(slices.Clip(p.names), "anything")
	return p.ignored || p.rules.Ignore(inside, false) && p.rules.Ignore(inside, true)
}

// readRules is called only when a folder has to be judged. It reads no ignore file
// outside the project, such as the user's global one: what is ignored may be left
// out of undo, and only the project can say that it does without something.
func (p *place) readRules() {
	p.once.Do(func() {
		if p.parent != nil {
			p.parent.readRules()
			p.names, p.rules = append(slices.Clip(p.parent.names), p.name), p.parent.rules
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

// list lists a folder. room, if set, counts down the bytes that the ignored
// folder around it may still hold, and the listing stops when none are left.
func (s *scanner) list(p *place, before *listing, room *int64) *listing {
	if s.ctx.Err() != nil {
		return nil
	}
	l := s.names(p, before)
	var running sync.WaitGroup
	defer running.Wait()
	for i := range l.items {
		it, sub := &l.items[i], &l.subs[i]
		stamp, err := p.dir.Stamp(it.name)
		if s.absent(it.Path, err) || s.litter(it, stamp) {
			stamp.Mode = fs.ModeIrregular // like a FIFO or a socket, it is passed over
		}
		*it = item{Path: it.Path, Stamp: stamp, Fresh: s.fresh(stamp.Ctime), name: it.name, notable: it.notable}
		if room != nil {
			if *room -= it.Size; *room < 0 {
				return nil
			}
		}
		switch {
		case it.name == ".git":
			it.Kind, *sub = repository, nil
		case !it.Mode.IsDir():
			if *sub = nil; it.Size > workspace.MaxFileSize {
				it.Kind = oversized
			}
		case room == nil && s.takeHelper():
			running.Go(func() {
				*sub = s.subfolder(p, it, *sub, nil)
				<-s.helpers
			})
		default:
			*sub = s.subfolder(p, it, *sub, room)
		}
	}
	return l
}

// names returns a folder's listing with only the names filled in, and with the
// subfolders' listings from the scan before.
func (s *scanner) names(p *place, before *listing) *listing {
	if before != nil && before.of.Stamp == p.Stamp && !before.of.Fresh {
		return before
	}
	subs := map[string]*listing{}
	for i := 0; before != nil && i < len(before.items); i++ {
		subs[before.items[i].name] = before.subs[i]
	}
	names, err := p.dir.Names()
	l := &listing{p.item, make([]item, len(names)), make([]*listing, len(names))}
	l.of.Fresh = s.absent(p.Path, err) || l.of.Fresh
	for i, name := range names {
		l.items[i], l.subs[i] = item{Path: p.Path + string(filepath.Separator) + name, name: name, notable: notable(name)}, subs[name]
	}
	return l
}

func (s *scanner) takeHelper() bool {
	select {
	case s.helpers <- struct{}{}:
		return true
	default:
		return false
	}
}

// litter reports whether an item is one of Belay's temporary files, and removes
// one that a crash has left.
func (s *scanner) litter(it *item, stamp workspace.Stamp) bool {
	if !workspace.IsTempName(it.name) || stamp.Mode.IsDir() {
		return false
	}
	if s.began.Sub(time.Unix(0, stamp.Ctime)) > time.Minute {
		_ = s.WriteDisk(workspace.File{Path: it.Path, Exists: true}, workspace.File{Path: it.Path}) // If this fails, the next scan tries again.
	}
	return true
}

// fresh allows for the clock of a file system, which ticks every few
// milliseconds, or on old ones every second or two.
func (s *scanner) fresh(ctime int64) bool {
	tick := 50 * time.Millisecond
	if ctime%int64(time.Millisecond) == 0 {
		tick = 2 * time.Second
	}
	return ctime > s.began.UnixNano()-int64(tick)
}

// subfolder decides a folder's kind, and lists it if it is to be stored.
func (s *scanner) subfolder(parent *place, it *item, before *listing, room *int64) *listing {
	old, judged := s.judged[it.Path]
	if judged = judged && old.Mode.IsDir(); !judged {
		if i := slices.IndexFunc(s.unlisted, it.wasAt); i >= 0 {
			old, judged = s.unlisted[i], true
		}
	}
	if judged && old.Kind != stored {
		it.Kind = old.Kind
		return nil
	}
	dir, err := parent.dir.Open(it.name)
	if err == nil {
		defer dir.Close()
		_, err = dir.Stamp(".")
	}
	if s.absent(it.Path, err) {
		if it.shut = judged; !judged {
			it.Kind = closed
		}
		return nil
	}
	p := &place{item: *it, parent: parent, dir: dir}

	switch {
	case judged:
	case p.toolsRebuild() && p.ignoresContent():
		it.Kind = rebuilt
		return nil
	case room == nil && parent.ignores(it.name):
		room = new(int64(maxIgnoredSize))
		if l := s.list(p, before, room); *room >= 0 {
			return l
		}
		it.Kind = oversized
		return nil
	}
	return s.list(p, before, room)
}

// toolsRebuild reports whether a folder is of a kind that tools make again. A name
// that people use too counts only at the root, or with the tool's mark.
func (p *place) toolsRebuild() bool {
	has := func(dir workspace.Folder, names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { _, err := dir.Stamp(name); return err == nil })
	}
	switch p.name {
	case "node_modules", ".venv", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".nox",
		".gradle", ".next", ".nuxt", ".turbo", ".parcel-cache", ".svelte-kit", ".zig-cache":
		return true
	case "target", "venv", "_build":
		return p.parent.parent == nil || has(p.dir, "CACHEDIR.TAG", "pyvenv.cfg") ||
			has(p.parent.dir, "Cargo.toml", "pom.xml", "build.sbt", "mix.exs", "dune-project", "conf.py")
	}
	return false
}

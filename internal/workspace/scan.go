package workspace

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
)

// maxIgnoredSize is the size of the largest ignored folder that is stored.
const maxIgnoredSize = 100 << 20

// An item is what a scan learns of one path without opening it. Its fields are
// exported to be stored in a manifest.
type item struct {
	Path string
	Kind kind
	Stamp
	// Fresh reports that it changed so shortly before the scan that a further
	// change might leave its stamp the same.
	Fresh bool

	// Hash names the content, once a snapshot has stored it.
	Hash string
	// Made reports that an oversized item is all a command's own work.
	Made bool
}

// A kind says how far undo covers an item.
type kind uint8

const (
	stored     kind = iota // in full; a folder's content is scanned
	oversized              // too large to store
	rebuilt                // an ignored folder that tools make again
	repository             // .git, which undo never touches
)

// A Stamp changes whenever its file does.
type Stamp struct {
	Mode          fs.FileMode
	Size          int64
	Mtime, Ctime  int64
	Inode, Shared uint64
}

func stampOf(info fs.FileInfo) Stamp {
	return Stamp{info.Mode(), info.Size(), info.ModTime().UnixNano(), changeTime(info), inode(info), sharedInode(info)}
}

// identity stands in for the hash of content that cannot be stored.
func (s Stamp) identity() string { return fmt.Sprintf("%d-%d-%d", s.Size, s.Mtime, s.Inode) }

// A scanner lists all that is in the project, ignored files too.
type scanner struct {
	ctx   context.Context
	began time.Time
	// judged holds the items whose kind is not to be judged again.
	judged  map[string]item
	helpers chan struct{} // a place for each further goroutine
}

func (w *Workspace) scan(ctx context.Context, judged map[string]item) ([]item, error) {
	s := scanner{ctx, time.Now(), judged, make(chan struct{}, min(runtime.GOMAXPROCS(0), 8)-1)}
	all := make([]item, 0, len(judged))
	for _, root := range w.roots {
		if Within(filepath.Dir(root), w.roots...) {
			continue // it is scanned as part of another
		}
		dir, err := os.OpenRoot(root)
		if err != nil {
			return nil, err
		}
		all = s.folder(&place{dir: dir, path: root}, nil).appendTo(all)
		dir.Close()
	}
	return all, ctx.Err()
}

// A place is an open folder, on the way down from a root.
type place struct {
	parent *place
	dir    *os.Root
	path   string
	names  []string // from the root

	once  sync.Once
	rules ignoreRules
}

// ignoreRules reads the rules in force only when a folder has to be judged.
func (p *place) ignoreRules() ignoreRules {
	p.once.Do(func() {
		if p.parent != nil {
			p.rules = p.parent.ignoreRules()
		}
		p.rules = p.rules.with(p.dir, p.names)
	})
	return p.rules
}

// A listing is a folder's items, and for each subfolder its own listing.
type listing struct {
	items []item
	subs  []*listing
}

func (l *listing) appendTo(all []item) []item {
	for i := 0; l != nil && i < len(l.items); i++ {
		all = l.subs[i].appendTo(append(all, l.items[i]))
	}
	return all
}

// folder lists a folder. room, if set, counts down the bytes that the ignored
// folder around it may still hold, and the listing stops when none are left.
func (s scanner) folder(p *place, room *int64) *listing {
	f, err := p.dir.Open(".")
	if err != nil || s.ctx.Err() != nil {
		return nil
	}
	infos, _ := f.Readdir(-1) // what cannot be read is as good as absent
	f.Close()
	infos = slices.DeleteFunc(infos, func(info fs.FileInfo) bool { return !s.wanted(p, info) })

	l := &listing{make([]item, len(infos)), make([]*listing, len(infos))}
	var running sync.WaitGroup
	defer running.Wait()
	for i, info := range infos {
		it := &l.items[i]
		*it = item{Path: p.path + string(filepath.Separator) + info.Name(), Stamp: stampOf(info)}
		it.Fresh = s.fresh(it.Ctime)
		if room != nil {
			if *room -= info.Size(); *room < 0 {
				return nil
			}
		}
		switch {
		case info.Name() == ".git":
			it.Kind = repository
		case !info.IsDir():
			if info.Size() > MaxFileSize {
				it.Kind = oversized
			}
		case room == nil && s.takeHelper():
			running.Go(func() {
				l.subs[i] = s.subfolder(p, it, nil)
				<-s.helpers
			})
		default:
			l.subs[i] = s.subfolder(p, it, room)
		}
	}
	return l
}

func (s scanner) takeHelper() bool {
	select {
	case s.helpers <- struct{}{}:
		return true
	default:
		return false
	}
}

// wanted leaves out FIFOs, sockets and devices, and Belay's own temporary files,
// of which it removes any that a crash left.
func (s scanner) wanted(p *place, info fs.FileInfo) bool {
	if strings.HasPrefix(info.Name(), tempPrefix) && len(info.Name()) == len(tempName("")) && !info.IsDir() {
		if s.began.Sub(info.ModTime()) > time.Minute {
			_ = p.dir.Remove(info.Name())
		}
		return false
	}
	return info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) == 0
}

// fresh allows for the clock of a file system, which ticks every few
// milliseconds, or on old ones every second or two.
func (s scanner) fresh(ctime int64) bool {
	tick := 50 * time.Millisecond
	if ctime%int64(time.Millisecond) == 0 {
		tick = 2 * time.Second
	}
	return ctime > s.began.Add(-tick).UnixNano()
}

// subfolder decides a folder's kind, and lists it if it is to be stored.
func (s scanner) subfolder(parent *place, it *item, room *int64) *listing {
	before, judged := s.judged[it.Path]
	if judged = judged && before.Mode.IsDir(); judged && before.Kind != stored {
		it.Kind = before.Kind
		return nil
	}
	name := filepath.Base(it.Path)
	dir, err := descend(parent.dir, name)
	if err != nil {
		return nil
	}
	defer dir.Close()
	p := &place{parent: parent, dir: dir, path: it.Path, names: append(slices.Clip(parent.names), name)}

	switch {
	case judged:
	case toolsRebuild(name) && p.ignoreRules().ignore(append(slices.Clip(p.names), "-"), false): // some ignore themselves
		it.Kind = rebuilt
		return nil
	case room == nil && parent.ignoreRules().ignore(p.names, true):
		room = new(int64(maxIgnoredSize))
		if l := s.folder(p, room); *room >= 0 {
			return l
		}
		it.Kind = oversized
		return nil
	}
	return s.folder(p, room)
}

func toolsRebuild(name string) bool {
	switch name {
	case "node_modules", "target", ".venv", "venv", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache",
		".tox", ".nox", ".gradle", ".next", ".nuxt", ".turbo", ".parcel-cache", ".svelte-kit", ".zig-cache", "_build":
		return true
	}
	return false
}

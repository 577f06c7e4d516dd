package sandbox

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belay/internal/git"
	"belay/sandbox/internal/runner"
)

// A mount is one step in building a sandbox's file tree.
type mount struct {
	Op     op
	Source string // on the host
	Target string // in the sandbox

	Upper, Work string // for opOverlay
}

type op int

const (
	opRead    op = iota // show Source
	opWrite             // show Source, and let commands change it
	opOverlay           // show Source, and keep changes in Upper
	opLink              // make a link that says Source
	opGuard             // make what is at Target read-only
	opPin               // keep the folder at Target from being moved
)

// A plan is all that it takes to start a box of either kind.
type plan struct {
	mounts  []mount // parents before their children
	setup   runner.Setup
	network bool

	files   string                 // the box's own files, on the host
	stamps  map[string]fs.FileInfo // what was mounted in the project
	held    []*os.File             // the same files
	gitDirs []string               // the git folders that are writable
	levers  []string               // what those held that can make git run code
}

// A planner draws up a plan. It keeps the first error, so that its steps need
// not check each other's.
type planner struct {
	*plan
	*host
	ctx     context.Context
	kind    Kind
	git     git.Git
	guest   string            // home, as commands see it
	store   string            // what lasts for this project and kind, on the host
	vars    map[string]string // the commands' environment
	scratch *scratch
	err     error
}

// containerHome is home in a container, and for a user who has none.
const containerHome = "/home/belay"

// guestHome returns home as commands see it.
func (s *Sandbox) guestHome() string {
	if s.kind == Native {
		return cmp.Or(s.host.home, containerHome)
	}
	return containerHome
}

// plan works out the box for cmd's view and rights.
func (s *Sandbox) plan(ctx context.Context, cmd Command, overlay bool) (*plan, error) {
	scratch, err := s.scratch.open()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(scratch, "box")
	if err != nil {
		return nil, err
	}
	p := &planner{
		plan:    &plan{network: cmd.Network || s.cfg.Network, files: dir, stamps: map[string]fs.FileInfo{}},
		host:    s.host,
		ctx:     ctx,
		kind:    s.kind,
		git:     git.Find(s.cfg.Environ, s.cfg.Roots),
		guest:   s.guestHome(),
		store:   filepath.Join(resolve(s.cfg.Cache), string(s.kind)),
		scratch: s.scratch,
	}
	p.vars = s.cleanEnv(p.network)

	if s.kind == Native {
		p.addSystem()
	}
	for _, root := range p.roots {
		p.add(opWrite, root, root)
		p.stamp(root)
	}
	p.addProject(cmd)
	p.addCertificates()
	p.conceal(cmd.View.Masked)

	// What follows comes from Belay's data, which conceal would have hidden.
	tmp, home := p.mkdir(scratch, "tmp"), p.mkdir(p.store, "home")
	if !p.inProject("/tmp") {
		p.add(opWrite, tmp, "/tmp")
	}
	p.add(opWrite, home, p.guest)
	p.furnishHome(cmd, overlay)
	if cmd.GitWrite {
		p.reserveGit()
	}
	if s.kind == Docker {
		p.addContainerFiles(s.engine.uid, s.engine.gid)
	}

	p.order()
	s.scratch.noteMountPoints(p.mounts)
	p.clearWay(tmp, "/tmp")
	p.clearWay(home, p.guest)
	p.setup = runner.Setup{Dir: p.roots[0], Env: pairs(p.vars), Limits: s.limits}
	if p.err != nil {
		return nil, errors.Join(p.err, p.discard())
	}
	return p.plan, nil
}

func (p *planner) check(err error) {
	if p.err == nil {
		p.err = err
	}
}

func (p *planner) add(op op, source, target string) {
	p.mounts = append(p.mounts, mount{Op: op, Source: source, Target: target})
}

// addFile shows a read-only file with the given content.
func (p *planner) addFile(target, content string) {
	f, err := os.CreateTemp(p.files, "file")
	if p.check(err); err != nil {
		return
	}
	_, err = f.WriteString(content)
	p.check(errors.Join(err, f.Chmod(0o644), f.Close()))
	p.add(opRead, f.Name(), target)
}

func (p *planner) mkdir(elem ...string) string {
	dir := filepath.Join(elem...)
	p.check(os.MkdirAll(dir, 0o700))
	return dir
}

// shows reports whether the host's path is visible under its own name.
func (p *planner) shows(path string) bool {
	return slices.ContainsFunc(p.mounts, func(m mount) bool {
		// The private home will cover the real one, wherever that lies.
		return m.Source == m.Target && within(path, m.Target) && within(path, p.guest) == within(m.Target, p.guest)
	})
}

// conceal covers the secrets that the mounts so far would show, and puts
// masked content in place of its files.
func (p *planner) conceal(masked map[string][]byte) {
	for _, path := range p.secrets() {
		p.mounts = slices.DeleteFunc(p.mounts, func(m mount) bool { return within(m.Target, path) })
		switch {
		case !p.shows(path):
		case isDir(path):
			p.add(opRead, p.mkdir(p.files, "empty"), path)
			p.stamp(path)
		default:
			p.addFile(path, "")
			p.stamp(path)
		}
	}
	for path, content := range masked {
		p.stamp(path)
		if path := resolve(path); p.shows(path) && !isDir(path) {
			p.addFile(path, string(content))
			p.stamp(path)
		}
	}
}

// order puts parents before children. Of two mounts on one path, the later wins.
func (p *planner) order() {
	slices.Reverse(p.mounts)
	slices.SortStableFunc(p.mounts, func(a, b mount) int { return strings.Compare(a.Target, b.Target) })
	p.mounts = slices.CompactFunc(p.mounts, func(a, b mount) bool { return a.Target == b.Target })
}

// clearWay makes the mount points in dir, a private folder that commands see
// at target. Docker would make them as root, and an earlier command may have
// left anything in their place.
func (p *planner) clearWay(dir, target string) {
	p.check(os.Chmod(dir, 0o700))
	root, err := os.OpenRoot(dir)
	if p.check(err); err != nil {
		return
	}
	defer root.Close()

	var covered []string
	for _, m := range p.mounts {
		if m.Target == target || !within(m.Target, target) || withinAny(m.Target, covered) {
			continue
		}
		covered = append(covered, m.Target)
		name := m.Target[len(target)+1:]
		for i, c := range name {
			if c == '/' {
				p.check(makePoint(root, name[:i], true))
			}
		}
		if m.Op != opLink {
			p.check(makePoint(root, name, isDir(m.Source)))
		}
	}
}

// makePoint makes name a folder or a regular file, whatever it was.
func makePoint(root *os.Root, name string, dir bool) error {
	switch info, err := root.Lstat(name); {
	case err != nil:
	case dir && info.IsDir():
		return root.Chmod(name, 0o700)
	case !dir && info.Mode().IsRegular():
		return nil
	default:
		if err := root.RemoveAll(name); err != nil {
			return err
		}
	}
	if dir {
		return root.MkdirAll(name, 0o700)
	}
	return root.WriteFile(name, nil, 0o600)
}

// stamp notes which file is at path now. It holds that file open, or the next
// one to be made there could be given the same number.
func (p *planner) stamp(path string) {
	if _, ok := p.stamps[path]; ok {
		return
	}
	if f, err := os.OpenFile(path, holdFlags, 0); err == nil {
		p.held = append(p.held, f)
	}
	if info, err := os.Lstat(path); err == nil {
		p.stamps[path] = info
	}
}

// intact reports whether the mounts still hold. When the host replaces a file
// by renaming another over it, as editors do, the kernel silently drops what
// other namespaces had mounted there.
func (p *plan) intact() bool {
	for path, was := range p.stamps {
		if now, err := os.Lstat(path); err != nil || !os.SameFile(was, now) {
			return false
		}
	}
	return true
}

// discard removes the box's own files, once it has ended.
func (p *plan) discard() error {
	for _, f := range p.held {
		f.Close()
	}
	if p.files == "" {
		return nil
	}
	return removeTree(p.files)
}

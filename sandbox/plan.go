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

	"belay/internal/filetree"
	"belay/internal/git"
	"belay/sandbox/internal/runner"
)

// A plan is a policy together with what Belay must remember while a box runs under it.
type plan struct {
	policy

	tracked        map[string]fs.FileInfo // what was mounted in the project
	openFiles      []*os.File             // the same files, kept open
	gitDirs        []string               // the git folders that are writable
	knownUnsafe    []string               // the unsafe paths that those held at the start
	heads          map[string]string      // the text of each one's HEAD at the start
	knownWorktrees []string               // and their records of worktrees
	configs        []configCopy           // the copies that stand in for their config files
	git            git.Git
}

// A planner draws up a plan. It keeps the first error, so that its steps need
// not check each other's.
type planner struct {
	*plan
	*host
	ctx         context.Context
	kind        Kind
	guestHome   string            // home, as commands see it
	tmp         string            // and their folder for temporary files
	cache       string            // the host folder that lasts for this project and kind
	vars        map[string]string // the commands' environment
	copyOf      string            // see [Config.CopyOf]
	scratch     *scratch
	secretPaths []string // see [host.secrets]
	err         error

	gitSettings func() []string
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

// plan draws up the policy for cmd's view and rights.
func (s *Sandbox) plan(ctx context.Context, cmd Command, overlay bool) (*plan, error) {
	if cmd.Unsandboxed || !s.Confined() {
		return &plan{policy: policy{Setup: runner.Setup{Dir: s.cfg.Roots[0], Env: s.hostEnv(cmd.Unsandboxed)}}}, nil
	}
	scratch, err := s.scratch.open()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(scratch, "box")
	if err != nil {
		return nil, err
	}
	p := &planner{
		plan:        &plan{policy: policy{Network: cmd.Network || s.cfg.Network && !cmd.ReadOnly, TempDir: dir}, tracked: map[string]fs.FileInfo{}, heads: map[string]string{}},
		host:        s.host,
		ctx:         ctx,
		kind:        s.kind,
		guestHome:   s.guestHome(),
		cache:       filepath.Join(resolve(s.cfg.Cache), string(s.kind)),
		scratch:     s.scratch,
		copyOf:      s.cfg.CopyOf,
		secretPaths: slices.Clip(s.host.secrets()),
	}
	p.git, p.vars = git.Find(s.cfg.Environ, s.cfg.Roots), s.cleanEnv(p.Network)
	p.gitSettings = p.readGitSettings()

	if s.kind == Native {
		p.addSystem()
		for _, path := range cmd.shown {
			p.exposeWithPackage(path)
		}
	}
	for _, root := range p.roots {
		p.add(opWrite, root, root)
		p.track(root)
	}
	if objects := resolve(s.cfg.GitObjects); s.cfg.GitObjects != "" && isDir(objects) {
		p.add(opRead, objects, objects)
	}
	p.addProject(cmd)
	p.addCertificates()
	p.hideSecrets(cmd.View.Masked)

	// What follows comes from Belay's data, which hideSecrets would have hidden.
	tmp, home := p.mkdir(scratch, "tmp"), p.mkdir(scratch, "home")
	if p.tmp = "/tmp"; s.IsSeatbelt() {
		p.tmp = tmp
	}
	if s.cfg.KeepHome {
		home = p.mkdir(p.cache, "home")
	}
	if !p.inProject("/tmp") {
		p.add(opWrite, tmp, "/tmp")
	}
	p.add(opWrite, home, p.guestHome)
	caches := p.addCaches()
	p.addHome(cmd, overlay)
	if cmd.GitWrite {
		p.forceRealGit()
		p.addConfigCopies()
	}
	if s.kind == Docker {
		p.addContainerFiles(s.engine.uid, s.engine.gid)
	} else if !s.IsSeatbelt() {
		p.addAccount()
	}

	p.sortMounts()
	s.scratch.noteMountPoints(p.Mounts)
	p.makeMountPoints(tmp, "/tmp")
	p.makeMountPoints(home, p.guestHome)
	for _, cache := range caches {
		p.makeMountPoints(cache.Source, cache.Target)
	}
	p.coverSpellings()
	p.Setup = runner.Setup{Dir: p.roots[0], Env: toEnviron(p.vars), Limits: s.limits}
	if !s.cfg.NoTrace {
		p.Traced = p.roots
		for _, c := range p.configs {
			p.Copies = append(p.Copies, c.real)
		}
		p.guardSpellings(s.Unguarded(cmd.View), cmd)
	}
	if cmd.ReadOnly {
		p.forbidWrites(tmp)
	}
	if p.err != nil {
		return nil, errors.Join(p.err, p.discard())
	}
	return p.plan, nil
}

// noteError keeps the plan's first error.
func (p *planner) noteError(err error) { p.err = cmp.Or(p.err, err) }

func (p *planner) add(op op, source, target string) {
	p.Mounts = append(p.Mounts, mount{Op: op, Source: source, Target: target})
}

// forbidWrites leaves commands nothing to change but the host's folder tmp, in which shells
// and sort keep their temporary files.
func (p *planner) forbidWrites(tmp string) {
	p.Mounts = slices.DeleteFunc(p.Mounts, func(m mount) bool { return m.Op == opPin })
	for i, m := range p.Mounts {
		if m.Op == opWrite && m.Source != tmp {
			p.Mounts[i].Op = opRead
		}
		p.Mounts[i].Work = ""
	}
	p.Env = append(p.Env, "GIT_OPTIONAL_LOCKS=0")
	if len(p.Masked) == 0 { // There is no write to trace, and no read to refuse.
		p.Traced, p.Guarded = nil, nil
	}
}

// addFile shows a read-only file with the given content.
func (p *planner) addFile(target, content string) { p.add(opRead, p.tempFile(content), target) }

// tempFile makes a file on the host that lasts as long as the box.
func (p *planner) tempFile(content string) string {
	f, err := os.CreateTemp(p.TempDir, "file")
	if err != nil {
		p.noteError(err)
		return ""
	}
	_, err = f.WriteString(content)
	p.noteError(errors.Join(err, f.Chmod(0o644), f.Close()))
	return f.Name()
}

func (p *planner) mkdir(elem ...string) string {
	dir := filepath.Join(elem...)
	p.noteError(os.MkdirAll(dir, 0o700))
	return dir
}

// shows reports whether the host's path is visible under its own name.
func (p *planner) shows(path string) bool {
	return slices.ContainsFunc(p.Mounts, func(m mount) bool {
		// The private home will cover the real one, wherever that lies.
		return m.Source == m.Target && filetree.Within(path, m.Target) && filetree.Within(path, p.guestHome) == filetree.Within(m.Target, p.guestHome)
	})
}

// hideSecrets covers the secrets that the mounts so far would show, and puts
// masked content in place of its files.
func (p *planner) hideSecrets(masked map[string][]byte) {
	for _, path := range p.secretPaths {
		p.Mounts = slices.DeleteFunc(p.Mounts, func(m mount) bool { return filetree.Within(m.Target, path) })
		switch {
		case !p.shows(path):
		case isDir(path):
			p.add(opRead, p.mkdir(p.TempDir, "empty"), path)
			p.track(path)
		default:
			p.addFile(path, "")
			p.track(path)
		}
	}
	for path, content := range masked {
		p.track(path)
		if path := resolve(path); p.shows(path) && !isDir(path) {
			p.addFile(path, string(content))
			p.track(path)
		}
	}
}

// sortMounts puts parents before children. Of two mounts on one path, the later wins.
func (p *planner) sortMounts() {
	slices.Reverse(p.Mounts)
	slices.SortStableFunc(p.Mounts, func(a, b mount) int { return strings.Compare(a.Target, b.Target) })
	p.Mounts = slices.CompactFunc(p.Mounts, func(a, b mount) bool { return a.Target == b.Target })
}

// makeMountPoints makes the mount points in dir, a private folder that commands see
// at target. Docker would make them as root, and an earlier command may have
// left anything in their place.
func (p *planner) makeMountPoints(dir, target string) {
	p.noteError(os.Chmod(dir, 0o700))
	root, err := os.OpenRoot(dir)
	if err != nil {
		p.noteError(err)
		return
	}
	defer root.Close()

	var covered []string
	for _, m := range p.Mounts {
		if m.Target == target || !filetree.Within(m.Target, target) || filetree.Within(m.Target, covered...) {
			continue
		}
		covered = append(covered, m.Target)
		name := m.Target[len(target)+1:]
		for i, c := range name {
			if c == '/' {
				p.noteError(makeMountPoint(root, name[:i], true))
			}
		}
		if m.Op != opLink {
			p.noteError(makeMountPoint(root, name, isDir(m.Source)))
		} else if text, _ := root.Readlink(name); text != m.Source { // A read-only box could not make it.
			_ = root.RemoveAll(name)
			_ = root.Symlink(m.Source, name) // Another box may be doing the same. A lasting failure shows when this one starts.
		}
	}
}

// makeMountPoint makes name a folder or a regular file, whatever it was.
func makeMountPoint(root *os.Root, name string, dir bool) error {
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

// track notes which file is at path now. It holds that file open, or the next
// one to be made there could be given the same inode number.
func (p *planner) track(path string) {
	if p.tracked[path] != nil {
		return
	}
	f, err := os.OpenFile(path, trackFlags, 0)
	if err == nil {
		p.openFiles = append(p.openFiles, f)
	}
	if info, err := os.Lstat(path); err == nil {
		p.tracked[path] = info
	}
}

// intact reports whether the mounts still hold. When the host replaces a file
// by renaming another over it, as editors do, the kernel silently drops what
// other namespaces had mounted there.
func (p *plan) intact() bool {
	for path, was := range p.tracked {
		if now, err := os.Lstat(path); err != nil || !os.SameFile(was, now) {
			return false
		}
	}
	return true
}

// discard removes the box's own files, once it has ended.
func (p *plan) discard() error {
	for _, f := range p.openFiles {
		f.Close()
	}
	return filetree.Remove(p.TempDir)
}

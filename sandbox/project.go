package sandbox

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"path/filepath"
	"slices"

	"belay/internal/filetree"
)

// addProject guards the protected paths and the git folders.
func (p *planner) addProject(cmd Command) {
	var protected, dotGits []string
	for _, path := range cmd.View.ReadOnly {
		if filepath.Base(path) == ".git" {
			dotGits = append(dotGits, path)
		} else {
			protected = append(protected, path)
		}
	}
	for _, root := range p.roots {
		dotGits = append(dotGits, filepath.Join(root, ".git"))
	}
	if cmd.GitWrite && !cmd.KeepProtected {
		protected = p.untracked(protected)
	}

	// What is to be masked or hidden must stay where it is, too.
	covered := slices.AppendSeq(p.secretPaths, maps.Keys(cmd.View.Masked))
	for _, path := range slices.Concat(protected, covered, p.addGit(dotGits, cmd.GitWrite)) {
		p.guard(path)
	}
	p.pinParents()
}

// guard makes a path in the project or its git folders read-only. If it is a
// link, so is what it leads to. Nothing is shown that was not visible before.
func (p *planner) guard(path string) {
	path = join(resolve(filepath.Dir(path)), filepath.Base(path))
	target := resolve(path)
	for _, path := range slices.Compact([]string{path, target}) {
		if !exists(path) || slices.Contains(p.roots, path) || !p.inProject(path) && !filetree.Within(path, p.gitDirs...) {
			continue
		}
		p.track(path)
		// Docker can only mount on what a link leads to.
		if path == target || p.kind == Native {
			p.add(opGuard, path, path)
		}
	}
}

// pinParents fixes the folders above each guarded path. A mount moves with its
// parent, so a command could otherwise move that aside and make a new one.
func (p *planner) pinParents() {
	var guarded []string
	taken := map[string]bool{}
	for _, m := range p.Mounts {
		taken[m.Target] = true
		if m.Op == opGuard {
			guarded = append(guarded, m.Target)
		}
	}
	for _, path := range guarded {
		for dir := filepath.Dir(path); p.inProject(dir) || filetree.Within(dir, p.gitDirs...); dir = filepath.Dir(dir) {
			if !taken[dir] && !filetree.Within(dir, guarded...) {
				p.add(opPin, dir, dir)
				p.track(dir)
			}
			taken[dir] = true
		}
	}
}

// coverDependencies gives a container its own node_modules and .venv, since
// what it installs there would not run on the host, nor the reverse.
func (p *planner) coverDependencies(root string) {
	for name, manifests := range map[string][]string{
		"node_modules": {"package.json"},
		".venv":        {"pyproject.toml", "requirements.txt", "setup.py"},
	} {
		if slices.ContainsFunc(manifests, func(m string) bool { return exists(filepath.Join(root, m)) }) {
			p.scratch.mkdirInProject(filepath.Join(root, name))
		}
		for _, depth := range []string{"", "*", "*/*"} { // as deep as workspaces keep their packages
			dirs, _ := filepath.Glob(filepath.Join(root, depth, name))
			for _, dir := range dirs {
				if resolve(dir) != dir || !isDir(dir) || !p.writable(filepath.Dir(dir)) {
					continue
				}
				p.Mounts = slices.DeleteFunc(p.Mounts, func(m mount) bool { return filetree.Within(m.Target, dir) })
				sum := sha256.Sum256([]byte(cmp.Or(p.copyOf, root) + dir[len(root):])) // A copy uses what the project has installed.
				p.add(opWrite, p.mkdir(p.cache, "dependencies", hex.EncodeToString(sum[:8])), dir)
				p.track(dir)
			}
		}
	}
}

// writable reports whether commands can change the host's own dir.
func (p *planner) writable(dir string) bool {
	return !slices.ContainsFunc(p.Mounts, func(m mount) bool {
		return p.inProject(m.Target) && filetree.Within(dir, m.Target) && (m.Op == opGuard || m.Source != m.Target)
	})
}

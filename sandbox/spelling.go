package sandbox

import (
	"maps"
	"path/filepath"
	"slices"
	"unicode"
)

// A folder that ignores case has many spellings for each name. Where the kernel does not fold
// them itself, as on FUSE and on shares of another system's disk, a mount covers only the one
// that it was made on. So the others get mounts too, as far as there are few enough of them.
// The runner refuses the rest.

// maxSpellings is enough for AGENTS.md. Each letter of a name at least doubles its spellings.
const maxSpellings = 384

// coverSpellings repeats the read-only mounts in the project's top folders under their other
// spellings. The mounts must be in order. The real spelling stays last, so that it is on top
// where the kernel takes them all for one.
func (p *planner) coverSpellings() {
	var all []mount
	for _, m := range p.Mounts {
		if (m.Op == opGuard || m.Op == opRead) && p.canCoverSpellings(m.Target) && ignoresCase(m.Target) {
			for _, path := range otherSpellings(m.Target) {
				other := m
				other.Target = path
				all = append(all, other)
			}
		}
		all = append(all, m)
	}
	p.Mounts = all
}

// guardSpellings leaves some paths' other spellings to the runner.
func (p *planner) guardSpellings(paths []string, cmd Command) {
	p.Guarded = paths
	p.Masked = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return cmd.View.Masked[path] == nil })
}

func (h *host) canCoverSpellings(path string) bool {
	return slices.Contains(h.roots, filepath.Dir(path)) && spellings(filepath.Base(path)) != nil
}

// Unguarded returns the masked and read-only paths of a view whose other spellings no mount
// covers. Only the trace guards those.
func (s *Sandbox) Unguarded(view View) (paths []string) {
	if !s.Confined() {
		return nil
	}
	for _, path := range slices.AppendSeq(slices.Clone(view.ReadOnly), maps.Keys(view.Masked)) {
		for at := path; s.host.inProject(at) && !slices.Contains(s.host.roots, at); at = filepath.Dir(at) {
			if ignoresCase(at) && (at != path || !s.host.canCoverSpellings(path)) {
				paths = append(paths, path)
				break
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// ignoresCase reports whether the last name of a path also answers to another case.
func ignoresCase(path string) bool {
	name := []rune(filepath.Base(path))
	i := slices.IndexFunc(name, func(r rune) bool { return unicode.ToUpper(r) != unicode.ToLower(r) })
	if i < 0 {
		return false
	}
	if unicode.IsUpper(name[i]) {
		name[i] = unicode.ToLower(name[i])
	} else {
		name[i] = unicode.ToUpper(name[i])
	}
	dir := filepath.Dir(path)
	if !exists(filepath.Join(dir, string(name))) {
		return false
	}
	// They are two files if the folder lists both. Inode numbers cannot tell, as some
	// file systems give each spelling its own.
	listed := listNames(dir)
	return !slices.Contains(listed, string(name)) || !slices.Contains(listed, filepath.Base(path))
}

// otherSpellings returns the other paths that lead to path, by the case of its last name.
func otherSpellings(path string) (others []string) {
	for _, name := range spellings(filepath.Base(path)) {
		other := filepath.Join(filepath.Dir(path), name)
		if other != path && exists(other) {
			others = append(others, other)
		}
	}
	return others
}

// spellings returns a name in every mix of cases, or nil if those are too many.
func spellings(name string) []string {
	all := []string{""}
	for _, r := range name {
		var longer []string
		for _, start := range all {
			longer = append(longer, start+string(r))
			for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
				longer = append(longer, start+string(other))
			}
		}
		if len(longer) > maxSpellings {
			return nil
		}
		all = longer
	}
	return all
}

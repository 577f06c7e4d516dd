package agent

import (
	"path/filepath"
	"slices"

	"belay/internal/config"
	"belay/internal/filetree"
	"belay/internal/workspace"
)

// The setting add-dir gives a session further folders. They are stored with the session, so
// that undo and later turns have them without the setting, and other sessions do not.

// forSession returns the project as a session with some stored folders sees it.
func (p *Project) forSession(stored []string) *Project {
	own := *p
	own.Workspace, own.whole = p.Workspace.WithRoots(p.opened), p.Workspace
	own.useDirs(stored, nil)
	return &own
}

// useDirs gives a session's workspace its stored folders and some new ones. It returns those
// of the stored that can no longer be used. No scan may be under way.
func (p *Project) useDirs(stored, added []string) (lost []string) {
	var dirs []string
	for _, dir := range stored {
		resolved, _ := workspace.Real(dir)
		switch {
		case filetree.Within(dir, p.opened...):
		case resolved == dir && p.Dirs.CheckAddedDir(dir, p.opened[0]) == nil:
			dirs = append(dirs, dir)
		default:
			lost = append(lost, dir)
		}
	}
	dirs = outermost(append(dirs, added...))
	p.Workspace.SetRoots(slices.Concat(p.opened, dirs))
	p.whole.AddRoots(dirs)
	return lost
}

// outermost drops the folders that are repeated, or lie in another.
func outermost(dirs []string) []string {
	unique := slices.Compact(slices.Sorted(slices.Values(dirs)))
	return slices.DeleteFunc(slices.Clone(unique), func(dir string) bool { return filetree.Within(filepath.Dir(dir), unique...) })
}

// resolveDirs returns the folders that settings add, free of links, but for those that are in the project anyway.
func (p *Project) resolveDirs(set config.Settings) (dirs []string, _ error) {
	for _, given := range set.AddDirs {
		dir, err := workspace.Real(given)
		if err == nil && filetree.Within(dir, p.opened...) {
			continue
		}
		if err == nil {
			err = p.Dirs.CheckAddedDir(dir, p.opened[0])
		}
		if err != nil {
			return nil, config.Errorf("add-dir: cannot add %s: %w", given, err)
		}
		dirs = append(dirs, dir)
	}

	// Settings are read for each turn, so a command that turned a link would choose the next turn's folder.
	writable := slices.Concat(p.Workspace.Roots(), dirs)
	for _, given := range set.AddDirs {
		steps := workspace.LinkChain(given)
		links, dir := steps[:len(steps)-1], steps[len(steps)-1]
		for _, link := range links {
			if filetree.Within(link, writable...) && !filetree.Within(dir, p.opened...) {
				return nil, config.Errorf("add-dir: cannot add %s: a command could change the link %s: name the real folder, which is now %s", given, link, dir)
			}
		}
	}
	return dirs, nil
}

// chooseDirs sets the folders that a turn works in.
func (t *turn) chooseDirs() error {
	s := t.session
	added, err := s.project.resolveDirs(t.settings)
	if err != nil {
		return err
	}
	var stored []string
	if s.record.Stored() { // It is not claimed yet, and another process may have added some.
		_, state, err := s.project.Store.Find(s.id)
		if err != nil {
			return err
		}
		stored = state.Dirs
	}
	for _, dir := range s.project.useDirs(stored, added) {
		s.user.NotifyOnce("This session goes on without " + dir + ", which has been moved or removed.")
	}
	return nil
}

// storeDirs notes the turn's added folders in the session, which must be claimed.
func (t *turn) storeDirs() {
	s := t.session
	added := s.project.Workspace.Roots()[len(s.project.opened):]
	s.record.Dirs = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.record.Dirs, added))))
	for _, dir := range added {
		s.user.NotifyOnce("This session also works in " + dir + ".")
	}
}

package sandbox

import "path"

// An alias is a folder that the host and the sandbox have at different paths.
type alias struct{ host, guest string }

// findAliases lists the package caches. An editor may report a path with its links
// or without, so each is there in both spellings.
func (s *Sandbox) findAliases() []alias {
	var all []alias
	for name, dir := range s.host.packageCaches() {
		resolved, _ := s.host.trace(dir)
		if !path.IsAbs(dir) || within(s.host.home, resolved) {
			continue
		}
		guest := path.Join(s.guestHome(), name)
		all = append(all, alias{s.resolveHome(path.Clean(dir)), guest}, alias{resolved, guest})
	}
	return all
}

// resolveHome replaces a leading ~ or $HOME, which may be a link, by home's real path.
func (s *Sandbox) resolveHome(file string) string {
	for _, home := range []string{"~", path.Clean(s.host.env["HOME"])} {
		if s.host.home != "" && home != "." && within(file, home) {
			return s.host.home + file[len(home):]
		}
	}
	return file
}

// guestPath returns a clean path in the sandbox's spelling.
func (s *Sandbox) guestPath(file string) string {
	file = s.resolveHome(path.Clean(file))
	if !path.IsAbs(file) || s.host.inProject(file) || s.IsScratch(file) {
		return file
	}
	for _, a := range s.aliases() {
		if within(file, a.host) {
			return a.guest + file[len(a.host):]
		}
	}
	if s.kind == Docker {
		// A container builds with the image's Go, wherever the host keeps its own.
		root := findFolder(file, s.host.home, isGoRoot)
		if root != "" {
			return imageGoRoot + file[len(root):]
		}
	}
	return file
}

package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belay/internal/filetree"
)

// lastingCaches are the folders in home that last from session to session. They hold what
// tools have fetched or built, and no settings or start-up files. None may lie in another.
const lastingCaches = `.cache .npm .cargo/registry .cargo/git .m2/repository .m2/wrapper
	.gradle/caches .gradle/wrapper .gradle/jdks .ivy2/cache .sbt/boot .nuget/packages .pub-cache
	.local/share/pnpm/store .yarn/berry/cache .bun/install/cache .hex/packages`

// addCaches shows the project's lasting caches in home. It returns the mounts that it added.
func (p *planner) addCaches() (added []mount) {
	for name := range strings.FieldsSeq(lastingCaches) {
		target := filepath.Join(p.guestHome, name)
		behindLink := slices.ContainsFunc(p.Mounts, func(m mount) bool { return m.Op == opLink && filetree.Within(target, m.Target) })
		if !behindLink && !p.shows(target) {
			added = append(added, mount{Op: opWrite, Source: p.lastingCache(name), Target: target})
		}
	}
	p.Mounts = append(p.Mounts, added...)
	return added
}

// lastingCache returns the host's folder for one of the caches. No command can reach
// the folder above it, so none can put a link in its place.
func (p *planner) lastingCache(name string) string {
	dir := filepath.Join(p.mkdir(p.cache, "caches"), strings.ReplaceAll(name[1:], "/", "-"))
	if !exists(dir) {
		adoptCache(p.cache, filepath.Join(p.cache, "home", name), dir)
	}
	return p.mkdir(dir)
}

// adoptCache moves a cache out of a home that was kept whole, where commands may have
// left a link in place of any folder. If it fails, the cache merely starts empty.
func adoptCache(cache, from, to string) {
	if resolve(from) != from || !isDir(from) {
		return
	}
	root, err := os.OpenRoot(cache)
	if err != nil {
		return
	}
	defer root.Close()
	_ = root.Rename(from[len(cache)+1:], to[len(cache)+1:])
	if !isDir(to) { // A running command has just swapped it.
		_ = os.Remove(to)
	}
}

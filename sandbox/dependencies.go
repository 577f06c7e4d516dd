package sandbox

import (
	"path"
	"slices"
	"strings"
)

// These lists say what counts as dependency source. They only narrow what the
// sandbox shows: a folder that commands cannot see is not read for being here.
const (
	systemSources = `/usr/include /usr/lib /usr/lib32 /usr/lib64 /usr/share /usr/src /lib /lib64
		/usr/local/include /usr/local/lib /usr/local/lib64 /usr/local/share /nix/store /gnu/store
		/home/linuxbrew/.linuxbrew/Cellar /home/linuxbrew/.linuxbrew/opt /opt/conda/include
		/usr/local/cargo/registry /go/pkg/mod ` + imageGoRoot

	homeSources = goModuleCache + ` .cargo/registry .cargo/git/checkouts .m2/repository
		.gradle/caches/modules-2 .nuget/packages .pub-cache/hosted .cache/uv/archive-v0`

	// sourceFolders match the end of a folder's path, wherever a toolchain or a
	// virtual environment has been installed.
	sourceFolders = `node_modules site-packages dist-packages lib/python[23]* lib64/python[23]* lib/pypy*
		lib/rustlib lib/ruby lib/perl5 gems`

	// neverSources hold settings and state, whatever the folders in them are called.
	neverSources = `/etc /proc /sys /dev /run /var /usr/etc /usr/local/etc`

	// imageGoRoot is where the official images keep Go.
	imageGoRoot = "/usr/local/go"
)

// dependencyFolder returns the folder of dependency source that holds a clean
// path in the sandbox's spelling, or "" if there is none.
func (s *Sandbox) dependencyFolder(file string) string {
	home := s.guestHome()
	switch {
	case !path.IsAbs(file), s.host.inProject(file), withinAny(file, s.host.hidden), isRepositoryData(file):
		return ""
	case within(file, home): // It comes first, as some systems keep homes in /var.
		return findFolder(file, home, func(dir string) bool {
			return slices.Contains(strings.Fields(homeSources), dir[len(home)+1:]) || isInstalledSource(dir)
		})
	case withinAny(file, strings.Fields(neverSources)):
		return ""
	}
	return findFolder(file, "/", func(dir string) bool {
		return slices.Contains(strings.Fields(systemSources), dir) || isInstalledSource(dir)
	})
}

// findFolder returns file or the nearest folder above it that matches, stopping
// short of top, or "".
func findFolder(file, top string, matches func(dir string) bool) string {
	for dir := file; dir != top && dir != "/"; dir = path.Dir(dir) {
		if matches(dir) {
			return dir
		}
	}
	return ""
}

// isRepositoryData reports whether file belongs to a dependency's git folder,
// whose config may hold a token in the remote's address.
func isRepositoryData(file string) bool {
	return strings.Contains(file+"/", "/.git/") || strings.Contains(file+"/", "/pkg/mod/cache/vcs/")
}

// isInstalledSource recognises the source in a toolchain that could be anywhere.
func isInstalledSource(dir string) bool {
	parent, name := path.Dir(dir), path.Base(dir)
	for pattern := range strings.FieldsSeq(sourceFolders) {
		end := name
		if strings.Contains(pattern, "/") {
			end = path.Base(parent) + "/" + name
		}
		if matched, _ := path.Match(pattern, end); matched {
			return true
		}
	}
	return name == "include" && exists(parent+"/bin") || isGoRoot(dir)
}

func isGoRoot(dir string) bool { return exists(dir+"/pkg/tool") && exists(dir+"/src/runtime") }

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"belay/internal/filetree"
	"belay/sandbox/internal/runner"
)

// ErrNotShared reports a path that is neither a scratch file nor dependency source.
var ErrNotShared = errors.New("it is outside the project, and neither a scratch file in the sandbox's /tmp nor a dependency's source")

// A File is a regular file's content, or a folder's names (those of folders end
// in a slash).
type File = runner.File

// Shares reports whether path may be a scratch file or dependency source. It is
// cheap and starts nothing, so only ReadFile can tell for certain.
func (s *Sandbox) Shares(path string) bool {
	return s.Confined() && s.isShared(s.guestPath(path))
}

// isShared judges a clean path in the sandbox's spelling.
func (s *Sandbox) isShared(path string) bool {
	return s.IsScratch(path) || s.dependencyFolder(path) != ""
}

// ReadFile returns what a sandboxed command would see at an absolute path, which
// may be in the host's spelling or the sandbox's. It reads up to 10 MB, and runs
// no program. Its error wraps ErrNotShared, also if a link leads to what is not
// shared, or fs.ErrNotExist if the file is missing.
func (s *Sandbox) ReadFile(ctx context.Context, view View, path string) (File, error) {
	if !s.Shares(path) {
		return File{}, fmt.Errorf("%s: %w", path, ErrNotShared)
	}
	ctx, leave, err := s.enter(ctx)
	if err != nil {
		return File{}, err
	}
	defer leave()

	sb, err := s.acquire(ctx, view, false)
	if err != nil {
		return File{}, err
	}
	defer s.release(sb)
	file, err := s.readShared(ctx, sb.box, s.guestPath(path))
	if err != nil {
		return File{}, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

func (s *Sandbox) readShared(ctx context.Context, b box, path string) (File, error) {
	resolved, err := b.Resolve(ctx, path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && s.isHostOnly(ctx, b, path):
		return File{}, ErrNotShared
	case err != nil:
		return File{}, err
	case !s.isShared(resolved):
		return File{}, ErrNotShared
	}
	return b.Read(ctx, resolved)
}

// isHostOnly reports whether path lies among dependencies that the host has and
// the sandbox hides, such as another project's. To call it missing would mislead.
func (s *Sandbox) isHostOnly(ctx context.Context, b box, path string) bool {
	dir := s.dependencyFolder(path)
	if s.IsScratch(path) || !exists(dir) {
		return false
	}
	_, err := b.Resolve(ctx, dir)
	return errors.Is(err, fs.ErrNotExist)
}

// An alias is a folder that the host and the sandbox have at different paths.
type alias struct{ host, guest string }

// findAliases lists the package caches. An editor may report a path with its links
// or without, so each is there in both spellings.
func (s *Sandbox) findAliases() []alias {
	var all []alias
	for name, dir := range s.host.packageCaches() {
		resolved, _ := s.host.followLinks(dir)
		if !path.IsAbs(dir) || filetree.Within(s.host.home, resolved) {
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
		if s.host.home != "" && home != "." && filetree.Within(file, home) {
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
		if filetree.Within(file, a.host) {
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
	case !path.IsAbs(file), s.host.inProject(file), filetree.Within(file, s.host.hidden...), isRepositoryData(file):
		return ""
	case filetree.Within(file, home): // It comes first, as some systems keep homes in /var.
		return findFolder(file, home, func(dir string) bool {
			return slices.Contains(strings.Fields(homeSources), dir[len(home)+1:]) || isInstalledSource(dir)
		})
	case filetree.Within(file, strings.Fields(neverSources)...):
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

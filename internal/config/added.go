package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belay/internal/filetree"
)

// PathList is the type of a key that lists paths. Its flag takes one at a time, as a path may hold a comma.
const PathList = "path"

// An origin says where the paths in one source of settings start.
type origin struct {
	home   string
	folder string // for relative paths; empty if they have no meaning there
}

// pathList returns a key for a list of paths, which it makes absolute. Each source adds to those before it.
func pathList(name, help string, field func(*Settings) *[]string) Key {
	return Key{Name: name, Type: PathList, Help: help, set: func(s *Settings, v any, from origin) error {
		paths, err := list(v)
		for i := 0; i < len(paths) && err == nil; i++ {
			paths[i], err = from.absolute(paths[i])
		}
		*field(s) = slices.Concat(*field(s), paths)
		return err
	}}
}

func (o origin) absolute(path string) (string, error) {
	first, rest, _ := strings.Cut(filepath.ToSlash(path), "/")
	switch {
	case filepath.IsAbs(path):
		return filepath.Clean(path), nil
	case first == "~" && o.home != "":
		return filepath.Join(o.home, rest), nil
	case strings.HasPrefix(first, "~") || o.folder == "":
		return "", fmt.Errorf("must be an absolute path or start with ~/, not %q", path)
	}
	return filepath.Join(o.folder, path), nil
}

// CheckAddedDir refuses a folder, free of links, that cannot be added to a project.
func (d Dirs) CheckAddedDir(dir, project string) error {
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return errors.New("there is no such folder")
	case err != nil:
		return err
	case !info.IsDir():
		return errors.New("it is not a folder")
	case dir == filepath.Dir(dir), filetree.Within(d.Home, dir):
		return errors.New("commands would reach all your files: name a checkout's own folder")
	case filetree.Within(d.Data, dir), filetree.Within(d.Config, dir), filetree.Within(dir, d.Data, d.Config):
		return errors.New("commands would reach Belay's own data or settings")
	case filetree.Within(project, dir):
		return errors.New("it holds the project: name the folders beside the project, one by one")
	case strings.Contains(strings.ToLower(filepath.ToSlash(dir))+"/", "/.git/"):
		return errors.New("it is git's own folder: name the checkout")
	}
	return nil
}

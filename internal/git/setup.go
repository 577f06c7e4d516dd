package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// A Setup is where a repository takes its hooks and settings from. The paths are
// as git would open them, links and dots included, and need not exist.
type Setup struct {
	// Own are the repository's config file and hooks folder.
	Own []string
	// Named are those that core.hooksPath and the includes name. They are often
	// in the project, under any name.
	Named []string

	sources []string // the files that all this was read from
	stamp   string   // their sizes and times when they were read
}

// Setups remembers each repository's setup until one of its files changes, so
// that asking seldom starts git. The zero value is ready, for concurrent use.
type Setups struct {
	mu    sync.Mutex
	known map[string]Setup
}

// Of returns the setup of the repository of a worktree.
func (s *Setups) Of(worktree string, find func() Git) Setup {
	s.mu.Lock()
	defer s.mu.Unlock()
	old, ok := s.known[worktree]
	if ok && old.stamp == stamp(old.sources) {
		return old
	}
	setup := find().setup(context.Background(), worktree)
	if setup.Own == nil { // breaking an included file must not remove its protection
		setup.Own, setup.Named, setup.sources = old.Own, old.Named, append(setup.sources, old.sources...)
	}
	slices.Sort(setup.sources)
	setup.sources = slices.Compact(setup.sources)
	setup.stamp = stamp(setup.sources)
	if s.known == nil {
		s.known = map[string]Setup{}
	}
	s.known[worktree] = setup
	return setup
}

func (g Git) setup(ctx context.Context, worktree string) Setup {
	dotGit := filepath.Join(worktree, ".git")
	s := Setup{sources: []string{dotGit, filepath.Join(dotGit, "config")}}
	common := g.Text(ctx, worktree, "--git-dir", dotGit, "rev-parse", "--git-common-dir")
	entries := g.List(ctx, worktree, "--git-dir", dotGit, "config", "--list", "--includes", "--show-origin", "-z")
	if common == "" || len(entries) == 0 {
		return s
	}
	common = resolveIn(worktree, common)
	s.Own = []string{filepath.Join(common, "config"), filepath.Join(common, "hooks")}
	for i := 0; i+1 < len(entries); i += 2 {
		file, ok := strings.CutPrefix(entries[i], "file:")
		if !ok {
			continue
		}
		file = resolveIn(worktree, file)
		s.sources = append(s.sources, file)
		switch key, value, _ := strings.Cut(entries[i+1], "\n"); {
		case value == "":
		case key == "core.hookspath":
			s.Named = append(s.Named, resolveIn(worktree, value))
		case key == "include.path", strings.HasPrefix(key, "includeif.") && strings.HasSuffix(key, ".path"):
			dir, _ := filepath.Split(file)
			s.Named, s.sources = append(s.Named, resolveIn(dir, value)), append(s.sources, resolveIn(dir, value))
		}
	}
	return s
}

// resolveIn returns path as git reads it in dir. It is not cleaned, because
// a .. may follow a link.
func resolveIn(dir, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		dir, _ = os.UserHomeDir()
		path = rest
	}
	if filepath.IsAbs(path) {
		return path
	}
	const sep = string(filepath.Separator)
	return strings.TrimSuffix(dir, sep) + sep + path
}

// stamp summarises the sizes and modification times of files. It skips folders.
func stamp(files []string) string {
	var b strings.Builder
	for _, file := range files {
		if info, err := os.Stat(file); err == nil && !info.IsDir() {
			fmt.Fprintln(&b, file, info.Size(), info.ModTime().UnixNano())
		}
	}
	return b.String()
}

package git

import (
	"context"
	"os"
	"slices"
	"strings"
)

// IgnoreSettings are the settings that decide what git ignores, besides the
// repository's own ignore files.
type IgnoreSettings struct {
	// File is the user's global ignore file. It need not exist, and is empty if
	// the user has turned it off.
	File string
	// IgnoreCase reports that patterns match letters of either case.
	IgnoreCase bool
}

// IgnoreSettings returns the settings in force in dir, which need not be a
// repository. Without git they are the defaults.
func (g Git) IgnoreSettings(ctx context.Context, dir string) IgnoreSettings {
	settings := IgnoreSettings{File: resolveIn(dir, "~/.config/git/ignore")}
	if config := os.Getenv("XDG_CONFIG_HOME"); config != "" {
		settings.File = resolveIn(dir, config+"/git/ignore")
	}
	for _, entry := range g.List(ctx, dir, "config", "-z", "--get-regexp", `^core\.(excludesfile|ignorecase)$`) {
		key, value, hasValue := strings.Cut(entry, "\n")
		switch {
		case key == "core.ignorecase":
			settings.IgnoreCase = !hasValue || slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(value))
		case value == "":
			settings.File = ""
		default:
			settings.File = resolveIn(dir, value)
		}
	}
	return settings
}

// Tracked returns the files and submodules that a worktree tracks at or
// under a path. They are sorted, and like that path they are relative to the worktree.
func (g Git) Tracked(ctx context.Context, worktree, under string) []string {
	// The tag that -t puts first keeps a leading space in a name from being trimmed.
	paths := g.List(ctx, worktree, "ls-files", "-z", "-t", "--cached", "--", under)
	for i, tagged := range paths {
		_, paths[i], _ = strings.Cut(tagged, " ")
	}
	return paths
}

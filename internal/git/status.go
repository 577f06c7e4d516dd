package git

import (
	"context"
	"regexp"
	"strings"
	"time"
)

// statusTimeout bounds git status, which can be slow in a very large repository.
const statusTimeout = time.Second

// Status returns the branch that is checked out in dir, and git's short status of
// each path there that has changed. ok is false if only the branch is known.
func (g Git) Status(ctx context.Context, dir string) (branch string, changes []string, ok bool) {
	var text string
	settings, safe := g.withoutFilters(ctx, dir)
	if safe {
		limited, cancel := context.WithTimeout(ctx, statusTimeout)
		defer cancel()
		text = g.Text(limited, dir, append(settings,
			"-c", "color.status=false", "-c", "status.relativePaths=true", "-c", "core.quotePath=false", "--no-optional-locks",
			"status", "--short", "--branch", "--no-ahead-behind", "--untracked-files=normal", "--ignore-submodules=all", "--", ".")...)
	}
	if text == "" {
		return g.Text(ctx, dir, "branch", "--show-current"), nil, false
	}
	lines := strings.Split(text, "\n")
	branch, _, _ = strings.Cut(strings.TrimPrefix(lines[0], "## "), "...") // what follows is its upstream
	return strings.TrimPrefix(branch, "No commits yet on "), lines[1:], true
}

// withoutFilters returns the settings that switch off a repository's filters, which
// a status would run on each file whose time has changed. safe is false if one has
// a name that a setting cannot spell.
func (g Git) withoutFilters(ctx context.Context, dir string) (settings []string, safe bool) {
	for _, key := range g.List(ctx, dir, "config", "-z", "--name-only", "--get-regexp", `^filter\.`) {
		if !regexp.MustCompile(`^[\w.-]+$`).MatchString(key) {
			return nil, false
		}
		settings = append(settings, "-c", key+"=")
	}
	return settings, true
}

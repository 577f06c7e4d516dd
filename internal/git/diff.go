package git

import (
	"context"
	"errors"
	"slices"
	"strings"
)

// Uncommitted returns the diff from the last commit to the files in dir, for those that pass
// a test, and then names the files that git does not track.
func (g Git) Uncommitted(ctx context.Context, dir string, include func(path string) bool) (string, error) {
	settings, safe := g.withoutFilters(ctx, dir)
	if !safe || g.Text(ctx, dir, "rev-parse", "--verify", "HEAD") == "" {
		return "", errors.New("the project has no commit that git can read")
	}
	diff := slices.Concat(settings, []string{"-c", "core.quotePath=false", "--no-optional-locks",
		"diff", "HEAD", "--relative", "--no-color", "--no-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules=all"})
	paths := slices.DeleteFunc(g.List(ctx, dir, slices.Concat(diff, []string{"--name-only", "-z"})...), func(path string) bool { return !include(path) })
	var parts []string
	for some := range slices.Chunk(paths, 200) { // A command line has a limit.
		parts = append(parts, g.Text(ctx, dir, slices.Concat(diff, []string{"--"}, some)...))
	}
	if untracked := g.List(ctx, dir, "ls-files", "-z", "--others", "--exclude-standard", "--directory"); len(untracked) > 0 {
		parts = append(parts, "Not tracked: "+strings.Join(untracked, ", "))
	}
	return strings.Join(parts, "\n"), nil
}

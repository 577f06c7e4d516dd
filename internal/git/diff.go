package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Diff returns the changes in dir to the files that pass a test. With no branch, those are
// the uncommitted ones. With the main branch, or one that HEAD contains, they are all since
// then. With the current branch, they are all since the main one. onDisk is false for any
// other branch, whose changes are its own commits.
func (g Git) Diff(ctx context.Context, dir, branch string, include func(path string) bool) (diff string, onDisk bool, err error) {
	settings, safe := g.withoutFilters(ctx, dir)
	if !safe || g.Text(ctx, dir, "rev-parse", "--git-dir") == "" {
		return "", false, errors.New("the project has no repository that git can read")
	}
	revisions, err := g.span(ctx, dir, branch)
	if err != nil {
		return "", false, err
	}
	args := slices.Concat(settings, []string{"-c", "core.quotePath=false", "--no-optional-locks",
		"diff", "--relative", "--no-color", "--no-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules=all"}, revisions)
	paths := slices.DeleteFunc(g.List(ctx, dir, slices.Concat(args, []string{"--name-only", "-z", "--"})...), func(path string) bool { return !include(path) })
	var parts []string
	for some := range slices.Chunk(paths, 200) { // A command line has a limit.
		parts = append(parts, g.Text(ctx, dir, slices.Concat(args, []string{"--"}, some)...))
	}
	onDisk = len(revisions) == 1
	if onDisk {
		untracked := g.List(ctx, dir, "ls-files", "-z", "--others", "--exclude-standard", "--directory", "--no-empty-directory")
		if len(untracked) > 0 {
			parts = append(parts, "Not tracked: "+strings.Join(untracked, ", "))
		}
	}
	return strings.Join(parts, "\n"), onDisk, nil
}

// span returns the commit that a diff for a branch starts at, and the one that it ends at unless that is the disk.
func (g Git) span(ctx context.Context, dir, branch string) ([]string, error) {
	if branch == "" { // Before the first commit, all is new since the empty tree.
		return []string{cmp.Or(g.commit(ctx, dir, "HEAD"), g.Text(ctx, dir, "hash-object", "-t", "tree", "--stdin"))}, nil
	}
	tip := g.commit(ctx, dir, branch)
	if tip == "" {
		return nil, fmt.Errorf("there is no branch or task %q", branch)
	}
	trunks := []string{"main", "master", "origin/HEAD", "origin/main", "origin/master"}
	isTrunk := slices.Contains(trunks, branch)
	if !isTrunk && branch == g.Text(ctx, dir, "branch", "--show-current") {
		i := slices.IndexFunc(trunks, func(name string) bool { return g.commit(ctx, dir, name) != "" })
		if i >= 0 {
			tip, isTrunk = g.commit(ctx, dir, trunks[i]), true
		}
	}
	base := cmp.Or(g.Text(ctx, dir, "merge-base", "HEAD", tip), "HEAD")
	if isTrunk || base == tip {
		return []string{base}, nil
	}
	return []string{base, tip}, nil
}

func (g Git) commit(ctx context.Context, dir, name string) string {
	return g.Text(ctx, dir, "rev-parse", "--verify", "--end-of-options", name+"^{commit}")
}

package tools

import (
	"context"
	"errors"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"belay/internal/filetree"
	"belay/internal/policy"
	"belay/internal/policy/shell"
)

// analyze works out what a script would do, and the least that it needs from the sandbox.
func (e *Env) analyze(script string, network, unsandboxed bool) (*policy.Command, error) {
	options := e.Shell.Options
	narrow := e.Shell.Confined && !options.Strict && !network && !unsandboxed
	options.PrivateIndex = narrow
	for {
		report, err := shell.Analyze(script, options)
		if err != nil {
			return nil, err
		}
		if report.NeedsHost != "" && e.Shell.Confined && !unsandboxed {
			return nil, errors.New(report.NeedsHost)
		}
		c := &policy.Command{Script: script, Report: report, ReadOnly: narrow && report.OnlyReads, Protected: e.protectedAmong(report.GitPaths)}
		c.RemovesPackages = slices.ContainsFunc(report.Removes, e.holdsPackages)
		if len(report.Restores) == 0 || !report.GitWrite && !report.NeedsIndex && c.Protected == "" && !slices.ContainsFunc(report.Restores, e.changesGit) {
			if narrow && c.GitWrite() && report.GitConnects && !report.GitShared {
				c.GitHosts = e.gitHosts(report)
			}
			return c, nil
		}
		options.PrivateIndex = false // The line needs the real repository after all.
	}
}

// holdsPackages reports whether a path is a folder of the project in which packages are installed.
func (e *Env) holdsPackages(path string) bool {
	_, err := os.Stat(path)
	return err == nil && filetree.Within(path, e.Workspace.Roots()...) && slices.Contains([]string{"node_modules", ".venv", "venv"}, filepath.Base(path))
}

// gitHosts returns the hosts that a line names by their web addresses, or else those of the remotes.
func (e *Env) gitHosts(report shell.Report) []string {
	hostsIn := func(words []string) (hosts []string) {
		for _, word := range words {
			if u, err := url.Parse(word); err == nil && policy.CheckURL(u) == nil {
				hosts = append(hosts, u.Hostname())
			}
		}
		slices.Sort(hosts)
		return slices.Compact(hosts)
	}
	if named := hostsIn(report.Words); len(named) > 0 {
		return named
	}
	return hostsIn(e.Workspace.Remotes(context.Background()))
}

// changesGit reports whether what reads as a restore would in truth switch branch or unstage a change.
func (e *Env) changesGit(r shell.Restore) bool {
	ctx := context.Background()
	switch {
	case r.FromHead:
		return e.Workspace.HasStaged(ctx, r.Dir)
	case r.Ambiguous == "":
		return false
	}
	_, err := os.Lstat(filepath.Join(r.Dir, r.Ambiguous))
	return err != nil && !r.LooksLikeFile() || e.Workspace.HasRef(ctx, r.Dir, r.Ambiguous)
}

// protectedAmong names a protected path that is one of [shell.Report.GitPaths],
// or returns "".
func (e *Env) protectedAmong(patterns []string) string {
	for _, pattern := range patterns {
		if target, err := e.Workspace.ResolveFolder(pattern); err == nil && e.protects(target) {
			return e.Workspace.Name(target)
		}
		pattern, whole := strings.CutSuffix(pattern, "/")
		for _, protected := range e.Guard.Protected() {
			// Compare as far as both go.
			want, have := strings.Split(pattern, "/"), strings.Split(filepath.ToSlash(protected), "/")
			n := min(len(want), len(have))
			match, _ := path.Match(path.Join(want[:n]...), path.Join(have[:n]...))
			if match && (n == len(have) || whole) && filepath.Base(protected) != ".git" {
				return e.Workspace.Name(protected)
			}
		}
	}
	return ""
}

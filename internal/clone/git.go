package clone

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"belay/internal/git"
	"belay/internal/gitconfig"
)

// repository gives the copy a repository with the same commits, branches and index as the
// original's, of which that knows nothing. It returns the folder that has the objects, or
// "" if the project is not the top of a repository.
func repository(ctx context.Context, from, to string) (objects string, err error) {
	found := strings.Split(git.Find(os.Environ(), []string{from}).Text(ctx, from, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir"), "\n")
	if len(found) != 3 || filepath.Clean(found[0]) != from {
		return "", nil
	}
	own, common, dotGit := found[1], found[2], filepath.Join(to, ".git")
	objects = filepath.Join(common, "objects")
	for _, dir := range []string{"refs", "objects/info"} {
		err = cmp.Or(err, os.MkdirAll(filepath.Join(dotGit, dir), 0o755))
	}
	err = cmp.Or(err,
		copyMatches(common, dotGit, "refs", "packed-refs", "reftable", "shallow", "info", "config"),
		copyMatches(own, dotGit, "HEAD", "index", "sharedindex.*", "info/sparse-checkout"),
		os.WriteFile(filepath.Join(dotGit, "objects/info/alternates"), []byte(filepath.ToSlash(objects)+"\n"), 0o644))
	if err != nil {
		return "", err
	}

	// The files have new inodes, and git would read them all at each status.
	config, err := os.OpenFile(filepath.Join(dotGit, "config"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return "", err
	}
	_, err = fmt.Fprintf(config, "\n[core]\n\tbare = false\n\tworktree = %s\n\tcheckStat = minimal\n\ttrustctime = false\n\tfsmonitor = false\n", gitconfig.Quote(to))
	return objects, cmp.Or(err, config.Close())
}

// copyMatches copies the files at or under the names in a folder that match some patterns.
// They keep their times, as git goes by that of its index.
func copyMatches(from, to string, patterns ...string) (err error) {
	source := os.DirFS(from)
	copyFile := func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || strings.HasSuffix(name, ".lock") {
			return ignoreMissing(err)
		}
		info, _ := entry.Info() // If it has gone, so has its content.
		content, err := fs.ReadFile(source, name)
		if path := filepath.Join(to, name); err == nil && info != nil {
			return cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644), os.Chtimes(path, info.ModTime(), info.ModTime()))
		}
		return ignoreMissing(err)
	}
	for _, pattern := range patterns {
		names, _ := fs.Glob(source, pattern) // The patterns are well formed.
		for _, name := range names {
			err = cmp.Or(err, fs.WalkDir(source, name, copyFile))
		}
	}
	return err
}

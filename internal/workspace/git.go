package workspace

import (
	"context"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belay/internal/filetree"
	"belay/internal/git"
)

func (w *Workspace) git() git.Git { return git.Find(os.Environ(), w.Roots()) }

// Staged returns the text that git's index holds for a file, or nothing.
func (w *Workspace) Staged(ctx context.Context, path string) string {
	root, rel, _ := w.Split(path)
	return w.git().Text(ctx, root, "cat-file", "blob", ":./"+rel)
}

// Indexed yields the path, from a root, and the blob's name for each file in git's index.
func (w *Workspace) Indexed(ctx context.Context, root string) iter.Seq2[string, string] {
	return w.git().Indexed(ctx, root)
}

// GitBlobs yields the content of those of some blobs that a root's repository has.
func (w *Workspace) GitBlobs(ctx context.Context, root string, names []string) iter.Seq2[string, []byte] {
	return w.git().Blobs(ctx, root, names)
}

// Head returns the commit and the branch that are checked out, or nothing. Those of further
// folders follow, each after a zero byte and the folder's path.
func (w *Workspace) Head(ctx context.Context) (head string) {
	for i, root := range w.Roots() {
		if i > 0 {
			head += "\x00" + root + "\x00"
		}
		head += w.git().Text(ctx, root, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
	}
	return head
}

// HeadMoved reports whether two results of [Workspace.Head] differ for the folder that holds path.
func HeadMoved(then, now, path string) bool {
	headFor := func(all string) string {
		parts := strings.Split(all, "\x00")
		for i := 1; i+1 < len(parts); i += 2 {
			if filetree.Within(path, parts[i]) {
				return parts[i+1]
			}
		}
		return parts[0]
	}
	return headFor(then) != headFor(now)
}

// Status returns the branch, and git's short status of each path that has changed.
// ok is false if that is not known.
func (w *Workspace) Status(ctx context.Context) (branch string, changes []string, ok bool) {
	return w.git().Status(ctx, w.Root())
}

// GitDiff returns the uncommitted changes, or those of a branch: see [git.Git.Diff].
func (w *Workspace) GitDiff(ctx context.Context, branch string, include func(path string) bool) (diff string, onDisk bool, err error) {
	return w.git().Diff(ctx, w.Root(), branch, include)
}

// Commits holds, for each of the project's folders, the tips of its git history.
type Commits map[string][]string

// Commits returns the commits that refs and the reflog name now.
func (w *Workspace) Commits(ctx context.Context) Commits {
	all := Commits{}
	for _, root := range w.Roots() {
		all[root] = strings.Fields(w.git().Text(ctx, root, "rev-list", "--no-walk", "--all", "--reflog"))
	}
	return all
}

// Committed reports whether git tracks path, and all that is there now was there
// in the history of some commits or, if fetched is set, of the latest fetch.
func (w *Workspace) Committed(ctx context.Context, path string, commits Commits, fetched bool) bool {
	root, _, _ := w.Split(path)
	dir, name := filepath.Split(path) // Git is asked there, as that may be in a worktree of its own.
	if w.git().Text(ctx, dir, "ls-files", "--", name) == "" {
		return false
	}
	args := append([]string{"rev-list", "--objects", "--full-history", "--ignore-missing"}, commits[root]...)
	if fetched {
		args = append(args, "FETCH_HEAD", "--remotes")
	}
	objects := w.git().Text(ctx, dir, append(args, "--", name)...)
	sampleName, _, _ := strings.Cut(objects, "\n") // The first is a commit, with no path after its name.
	return filepath.WalkDir(path, func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		f, err := w.ReadDisk(path)
		if err == nil && !slices.ContainsFunc(blobNames(string(f.Bytes()), sampleName), func(name string) bool { return strings.Contains(objects, name) }) {
			return fs.ErrNotExist
		}
		return err
	}) == nil
}

// blobNames returns what git may call some content, in the kind of hash that sampleName has.
// Git itself is not asked, as it would run the repository's filters.
func blobNames(content, sampleName string) (names []string) {
	for _, stored := range []string{content, strings.ReplaceAll(content, "\r\n", "\n")} {
		names = append(names, git.BlobName([]byte(stored), sampleName))
	}
	return names
}

// MainWorktree returns the main worktree of a project's repository, by which all its worktrees
// share one name. For any project that is not a linked worktree, it returns root.
func MainWorktree(root string) string {
	follow := func(dir, name string) string {
		f, _ := New([]string{dir}, nil).Read(filepath.Join(dir, name))
		target, _ := Real(pathFrom(dir, strings.TrimPrefix(f.Text, "gitdir:")))
		return target
	}
	// The repository must name this worktree too: anyone can write a .git file.
	own := follow(root, ".git")
	if own == root || follow(own, "gitdir") != filepath.Join(root, ".git") {
		return root
	}
	return strings.TrimSuffix(filepath.Dir(filepath.Dir(own)), string(filepath.Separator)+".git")
}

// GitSetup returns where the repository at dir keeps its hooks and settings.
func (w *Workspace) GitSetup(dir string) git.Setup { return w.setups.Of(dir, w.git) }

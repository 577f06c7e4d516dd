package filetree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestWithin(t *testing.T) {
	for _, c := range []struct {
		path string
		tops []string
		want bool
	}{
		{"/a", []string{"/a"}, true},
		{"/a/b/c", []string{"/x", "/a"}, true},
		{"/a", []string{"/"}, true},
		{"/ab", []string{"/a"}, false},
		{"/a", []string{"/a/b"}, false},
		{"/a", []string{""}, false},
		{"", []string{"", "/"}, false},
		{"/a", nil, false},
	} {
		if got := Within(c.path, c.tops...); got != c.want {
			t.Errorf("Within(%q, %q) = %v", c.path, c.tops, got)
		}
	}
}

func TestRemoveTakesLockedFoldersAndLeavesWhatLinksLeadTo(t *testing.T) {
	tree, outside := filepath.Join(t.TempDir(), "tree"), t.TempDir()
	inner := filepath.Join(tree, "closed", "read-only")
	err := errors.Join(os.MkdirAll(inner, 0o700), os.Symlink(outside, filepath.Join(inner, "link")),
		os.Chmod(outside, 0o500), os.Chmod(inner, 0o500), os.Chmod(filepath.Dir(inner), 0))
	if err = errors.Join(err, Remove(tree)); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Lstat(tree); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the tree is still there: %v", err)
	}
	if info, err := os.Stat(outside); err != nil || info.Mode().Perm() != 0o500 {
		t.Errorf("the folder behind the link has changed: %v", err)
	}
}

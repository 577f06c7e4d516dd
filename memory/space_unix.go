//go:build unix

package memory

import "golang.org/x/sys/unix"

// freeSpace returns the bytes that are left on a folder's disk, or zero if that is not known.
func freeSpace(dir string) int64 {
	var disk unix.Statfs_t
	if unix.Statfs(dir, &disk) != nil {
		return 0
	}
	return int64(disk.Bavail) * int64(disk.Bsize) //nolint:unconvert // The types differ between systems.
}

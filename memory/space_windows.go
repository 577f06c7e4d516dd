package memory

import "golang.org/x/sys/windows"

// freeSpace returns the bytes that are left on a folder's disk, or zero if that is not known.
func freeSpace(dir string) int64 {
	var free uint64
	path, err := windows.UTF16PtrFromString(dir)
	if err != nil || windows.GetDiskFreeSpaceEx(path, &free, nil, nil) != nil {
		return 0
	}
	return int64(free)
}

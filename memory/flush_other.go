//go:build !linux

package memory

func flush(paths []string) error { return flushEach(paths) }

package memory

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// flush makes files durable. Past a few, one call for the file system is cheaper.
func flush(paths []string) error {
	if len(paths) < 64 {
		return flushEach(paths)
	}
	file, err := os.Open(filepath.Dir(paths[0]))
	if err != nil {
		return err
	}
	defer file.Close()
	return unix.Syncfs(int(file.Fd()))
}

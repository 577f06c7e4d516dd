package workspace

import (
	"io"

	"golang.org/x/sys/unix"
)

// Names lists the folder, in no particular order. Only one goroutine may do so at a time.
// It reads the descriptor itself, as to open an [os.File] for each folder slows a scan by a tenth.
func (f Folder) Names() (names []string, err error) {
	var buffer [8 << 10]byte
	_, err = unix.Seek(f.fd, 0, io.SeekStart)
	for err == nil || err == unix.EINTR {
		var n int
		n, err = unix.ReadDirent(f.fd, buffer[:])
		if n == 0 && err == nil {
			break
		}
		_, _, names = unix.ParseDirent(buffer[:max(n, 0)], -1, names)
	}
	return names, err
}

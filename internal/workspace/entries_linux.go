package workspace

import (
	"encoding/binary"
	"io"
	"unsafe"

	"golang.org/x/sys/unix"
)

// List lists the folder, in no particular order. Only one goroutine may do so at a time.
// It reads the descriptor itself, as to open an [os.File] for each folder slows a scan by a tenth.
func (f Folder) List() (entries []Entry, err error) {
	var buffer [8 << 10]byte
	_, err = unix.Seek(f.fd, 0, io.SeekStart)
	for err == nil || err == unix.EINTR {
		var n int
		n, err = unix.ReadDirent(f.fd, buffer[:])
		if n == 0 && err == nil {
			break
		}
		entries = appendEntries(entries, buffer[:max(n, 0)])
	}
	return entries, err
}

// appendEntries decodes the kernel's records. [unix.ParseDirent] would drop their types.
func appendEntries(entries []Entry, records []byte) []Entry {
	var layout unix.Dirent
	for len(records) > 0 {
		size := binary.NativeEndian.Uint16(records[unsafe.Offsetof(layout.Reclen):])
		name := unix.ByteSliceToString(records[unsafe.Offsetof(layout.Name):size])
		if name != "." && name != ".." {
			entries = append(entries, Entry{name, records[unsafe.Offsetof(layout.Type)] == unix.DT_REG})
		}
		records = records[size:]
	}
	return entries
}

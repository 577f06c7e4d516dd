package memory

import (
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
)

// The reserve is a file that holds room for an undo on a full disk. It takes
// minReserve and an eighth of the size of blobs/, up to maxReserve.
const (
	minReserve = 512 << 10
	maxReserve = 32 << 20
)

func (s *Store) reservePath() string { return filepath.Join(s.dir, "reserve") }

// FillReserve brings the reserve up to its size, but takes at most half of the room that it
// could. It reports no failure, because only an undo on a full disk would miss the reserve.
func (s *Store) FillReserve() {
	var want int64
	err := s.view(func(tx txn) error {
		want = min(minReserve*(1+tx.size(sizeKey)/8/minReserve), maxReserve)
		return nil
	})
	if err != nil {
		return
	}
	file, err := os.OpenFile(s.reservePath(), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	defer file.Close()
	have, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return
	}
	want = min(want, (have+freeSpace(s.dir))/2)
	_, _ = io.CopyN(file, rand.Reader, want-have) // A file system that compresses would keep no room for zeros.
}

// SpendReserve gives up the reserve if the disk is nearly full, and reports whether it is.
func (s *Store) SpendReserve() (nearlyFull bool) {
	if freeSpace(s.dir) > 2*maxReserve {
		return false
	}
	_ = os.Truncate(s.reservePath(), 0) // If there is none, there may still be room enough.
	return true
}

package memory

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
)

// smallFile returns about 500 bytes that differ for each number.
func smallFile(n int) []byte {
	return fmt.Appendf(nil, "// File %d.\n%s", n, strings.Repeat(fmt.Sprintf("func f%d() int { return %d }\n", n, n*7919), 14))
}

// putSmallFiles stores a range of small files durably, and returns their hashes.
func putSmallFiles(t testing.TB, blobs *Blobs, from, to int) (hashes []string) {
	for n := from; n < to; n++ {
		hashes = append(hashes, must(blobs.Put(smallFile(n))))
	}
	check(t, blobs.Sync())
	return hashes
}

// blobFiles returns the files in blobs/, and the room that they take.
func blobFiles(s *Store) (paths []string, size int64) {
	_ = filepath.WalkDir(filepath.Join(s.dir, "blobs"), func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			paths, size = append(paths, path), size+roundToBlocks(must(d.Info()).Size())
		}
		return err
	})
	return paths, size
}

func BenchmarkBlobs(b *testing.B) {
	b.Run("an edit", func(b *testing.B) {
		blobs, n := newStore(b).Blobs(), 0
		for b.Loop() {
			putSmallFiles(b, blobs, n, n+2) // The first is stored already.
			n++
		}
	})
	b.Run("two new blobs", func(b *testing.B) {
		blobs, n := newStore(b).Blobs(), 0
		for b.Loop() {
			putSmallFiles(b, blobs, n, n+2)
			n += 2
		}
	})
	b.Run("20,000 small files", func(b *testing.B) {
		var s *Store
		for b.Loop() {
			s = newStore(b)
			putSmallFiles(b, s.Blobs(), 0, 20_000)
		}
		_, size := blobFiles(s)
		b.ReportMetric(float64(size)/1e6, "MB")
	})
	b.Run("checking 200,000", func(b *testing.B) {
		s := newStore(b)
		hashes := putSmallFiles(b, s.Blobs(), 0, 200_000)
		for b.Loop() {
			blobs := s.Blobs()
			for _, hash := range hashes {
				if !blobs.Has(hash) {
					b.Fatal(hash)
				}
			}
		}
	})
}

package memory

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
)

// Blobs holds file content beside the database, which would never shrink again:
// one gzip file for each content, named by its SHA-256. It is safe for
// concurrent use.
type Blobs struct {
	dir         string
	compressors sync.Pool

	written atomic.Int64 // bytes, since the last [Store.Prune]

	// mu guards the fields below, and is held during a sync so that a second one waits for it.
	mu       sync.Mutex
	unsynced []string // the paths that are not yet known to be durable
	failed   bool     // whether the last sync failed
}

// Blobs returns the store's content.
func (s *Store) Blobs() *Blobs {
	return &Blobs{dir: filepath.Join(s.dir, "blobs"), compressors: sync.Pool{New: func() any {
		z, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
		return z
	}}}
}

func hashOf(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

func (b *Blobs) path(hash string) string {
	return filepath.Join(b.dir, hash[:min(2, len(hash))], hash)
}

// Has reports whether content is stored.
func (b *Blobs) Has(hash string) bool {
	info, err := os.Stat(b.path(hash))
	return err == nil && info.Size() > 0 // a power cut can leave one empty
}

// Put stores content. It is durable after [Blobs.Sync].
func (b *Blobs) Put(content []byte) (string, error) {
	hash := hashOf(content)
	path := b.path(hash)
	if b.Has(hash) {
		return hash, nil
	}
	if err := b.write(path, content); err != nil {
		return "", fmt.Errorf("saving a snapshot: %w", err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unsynced = append(b.unsynced, path)
	return hash, nil
}

func (b *Blobs) write(path string, content []byte) error {
	var packed bytes.Buffer
	z := b.compressors.Get().(*gzip.Writer)
	defer b.compressors.Put(z)
	z.Reset(&packed)
	_, err := z.Write(content)
	if err := errors.Join(err, z.Close(), os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return err
	}
	temp := path + "." + newID(4)
	if err = os.WriteFile(temp, packed.Bytes(), 0o600); err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		_ = os.Remove(temp)
		return err
	}
	b.written.Add(roundToBlocks(int64(packed.Len())))
	return nil
}

// roundToBlocks rounds a size up to whole blocks.
func roundToBlocks(size int64) int64 { return (size + 4095) &^ 4095 }

// Sync makes all that was put durable. If it fails, the next call tries the same content again.
func (b *Blobs) Sync() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	var err error
	if b.failed {
		err = b.rewriteUnsynced()
	}
	if err == nil {
		err = flush(b.unsynced)
	}
	b.failed = err != nil
	if b.failed {
		return fmt.Errorf("saving a snapshot: %w", err)
	}
	b.unsynced = nil
	return nil
}

// rewriteUnsynced writes new copies, because the system may mark a file as clean when
// fsync fails, and a second fsync would then succeed with nothing written. Content that
// is lost by now is reported once and removed, so that the next Put stores it again.
func (b *Blobs) rewriteUnsynced() error {
	b.unsynced = slices.DeleteFunc(b.unsynced, func(path string) bool {
		_, err := os.Stat(path)
		return errors.Is(err, fs.ErrNotExist)
	})
	for _, path := range b.unsynced {
		content, err := b.Get(filepath.Base(path))
		if errors.Is(err, errDamaged) {
			_ = os.Remove(path) // If this fails, the next sync reports it again.
		}
		if err == nil {
			err = b.write(path, content)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func flushEach(paths []string) error {
	for _, path := range paths {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if errors.Is(err, fs.ErrNotExist) {
			continue // it was never on record, and has been pruned
		}
		if err != nil {
			return err
		}
		if err := errors.Join(file.Sync(), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

var errDamaged = errors.New("is damaged")

// Get returns content that was put, having checked it.
func (b *Blobs) Get(hash string) ([]byte, error) {
	file, err := os.Open(b.path(hash))
	if err != nil {
		// Not wrapped: a missing snapshot must never read as a missing file.
		return nil, fmt.Errorf("its snapshot is missing (%s)", err.Error())
	}
	defer file.Close()
	var content []byte
	z, err := gzip.NewReader(file)
	if err == nil {
		content, err = io.ReadAll(z)
	}
	if err != nil || hashOf(content) != hash {
		return nil, fmt.Errorf("its snapshot %s %w", file.Name(), errDamaged)
	}
	return content, nil
}

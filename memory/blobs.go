package memory

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"belay/internal/debuglog"
)

// A batch of blobs becomes a pack if it has minPackBlobs or minPackBytes. At maxBatchBytes it
// is written without waiting for a sync.
const (
	minPackBlobs  = 16
	minPackBytes  = 1 << 20
	maxBatchBytes = 2 << 20
)

// Blobs holds file content beside the database, which would never shrink again. A blob
// is one content, compressed with gzip and named by its SHA-256. New blobs wait in memory
// as a batch. A large batch is written as a pack, and a small one as a loose file for each blob.
//
// No copy is trusted without being read, so damaged content never counts as stored.
// Blobs is safe for concurrent use, and by many processes.
type Blobs struct {
	dir                        string
	packs                      packIndex
	compressors, decompressors sync.Pool

	// synced has the modification time of each loose file that this process has made durable.
	synced sync.Map

	// These count since the last [Store.Prune].
	written, looseReads atomic.Int64

	// mu guards the fields below, and is held during a sync so that a second one waits for it.
	mu         sync.Mutex
	batch      map[digest][]byte // the blobs that are not yet known to be durable
	batchBytes int
	failed     bool // whether the last attempt to write the batch failed
}

// Blobs returns the store's content.
func (s *Store) Blobs() *Blobs {
	dir := filepath.Join(s.dir, "blobs")
	b := &Blobs{dir: dir, packs: packIndex{dir: filepath.Join(dir, "packs")}, batch: map[digest][]byte{}}
	b.compressors.New = func() any {
		z, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // The level is valid.
		return z
	}
	b.decompressors.New = func() any { return new(gzip.Reader) }
	return b
}

// A digest is the SHA-256 of some content. Records hold it in hexadecimal, as a hash.
type digest [sha256.Size]byte

func (d digest) String() string { return hex.EncodeToString(d[:]) }

// parseHash fails for whatever names no blob, such as "git:" and the name of a git object.
func parseHash(hash string) (d digest, ok bool) {
	if len(hash) != hex.EncodedLen(len(d)) {
		return d, false
	}
	_, err := hex.Decode(d[:], []byte(hash))
	return d, err == nil
}

func (b *Blobs) loosePath(d digest) string {
	hash := d.String()
	return filepath.Join(b.dir, hash[:2], hash)
}

// Neither of these is [fs.ErrNotExist]: a missing snapshot must never read as a missing file.
var (
	errMissing = errors.New("its snapshot is missing")
	errDamaged = errors.New("its snapshot is damaged")
)

// isLost tells content that is gone from content that only cannot be read just now.
func isLost(err error) bool { return errors.Is(err, errMissing) || errors.Is(err, errDamaged) }

// Has reports whether a sound copy of some content is stored.
func (b *Blobs) Has(hash string) bool {
	d, ok := parseHash(hash)
	if !ok {
		return false
	}
	_, err := b.find(d)
	return err == nil
}

// Missing returns the hashes that [Blobs.Has] would deny. It is much quicker for many in one pack.
func (b *Blobs) Missing(hashes []string) (missing []string) {
	var current *pack
	var file *os.File // If the pack cannot be opened, this is nil, whose methods return errors.
	defer func() { file.Close() }()
	isSound := func(e *packEntry) bool {
		if e.pack != current {
			file.Close()
			current = e.pack
			file, _ = current.open()
		}
		_, err := e.readFrom(file)
		return err == nil
	}
	for _, hash := range hashes {
		d, _ := parseHash(hash)
		if !slices.ContainsFunc(b.packs.copiesOf(d), isSound) && !b.Has(hash) {
			missing = append(missing, hash)
		}
	}
	return missing
}

// Get returns content that was put, having checked it.
func (b *Blobs) Get(hash string) ([]byte, error) {
	d, ok := parseHash(hash)
	if !ok {
		return nil, fmt.Errorf("%w (%s)", errMissing, hash)
	}
	blob, err := b.find(d)
	if err != nil {
		return nil, fmt.Errorf("%w (%.12s): run `belay doctor`", err, hash)
	}
	return b.decompress(d, blob)
}

// find returns a sound copy of a blob.
func (b *Blobs) find(d digest) ([]byte, error) {
	b.mu.Lock()
	blob, waiting := b.batch[d]
	b.mu.Unlock()
	if waiting {
		return blob, nil
	}
	blob, err := b.packs.read(d)
	if err == nil {
		return blob, nil
	}
	blob, looseErr := b.readLoose(d)
	if looseErr == nil {
		return blob, nil
	}
	// Another process may have packed it. A sweep writes the new copy before it removes the old.
	refreshErr := b.packs.refresh()
	blob, err = b.packs.read(d)
	if err == nil {
		return blob, nil
	}
	for _, other := range []error{looseErr, refreshErr} {
		if other != nil && (!isLost(other) || errors.Is(err, errMissing)) {
			err = other
		}
	}
	return nil, err
}

func (b *Blobs) readLoose(d digest) ([]byte, error) {
	blob, err := os.ReadFile(b.loosePath(d))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errMissing
	}
	if err != nil {
		return nil, err
	}
	b.looseReads.Add(1)
	_, err = b.decompress(d, blob)
	return blob, err
}

func (b *Blobs) decompress(d digest, blob []byte) (content []byte, err error) {
	z := b.decompressors.Get().(*gzip.Reader)
	defer b.decompressors.Put(z)
	err = z.Reset(bytes.NewReader(blob))
	if err == nil {
		content, err = io.ReadAll(z)
	}
	if err != nil || sha256.Sum256(content) != d {
		return nil, errDamaged
	}
	return content, nil
}

func (b *Blobs) compress(content []byte) []byte {
	var blob bytes.Buffer
	z := b.compressors.Get().(*gzip.Writer)
	defer b.compressors.Put(z)
	z.Reset(&blob)
	_, _ = z.Write(content) // Writing to memory does not fail.
	_ = z.Close()
	return blob.Bytes()
}

// Put stores content, unless a sound copy is there. It is durable after [Blobs.Sync].
func (b *Blobs) Put(content []byte) (string, error) {
	d := digest(sha256.Sum256(content))
	b.mu.Lock()
	_, waiting := b.batch[d]
	// A few small blobs cost less to store twice than the indexes of all packs cost to read.
	worthRefreshing := len(b.batch) == minPackBlobs-1 || len(content) > minPackBytes/minPackBlobs
	b.mu.Unlock()
	if waiting {
		return d.String(), nil
	}
	if worthRefreshing {
		_ = b.packs.refresh() // If this fails, the content is stored again.
	}
	_, err := b.packs.read(d)
	if err == nil {
		return d.String(), nil
	}
	// Another writer's loose copy joins the batch, because that writer may not have synced it.
	blob, err := b.readLoose(d)
	if err != nil {
		blob = b.compress(content)
	} else if when, ok := b.synced.Load(d); ok && when == b.looseModTime(d) {
		return d.String(), nil
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	if b.batchBytes >= maxBatchBytes {
		if err := b.writeBatch(); err != nil {
			return "", err
		}
	}
	b.batchBytes += len(blob) - len(b.batch[d])
	b.batch[d] = blob
	return d.String(), nil
}

// Sync makes all that was put durable. If it fails, the next call tries the same content again.
func (b *Blobs) Sync() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.writeBatch()
}

func (b *Blobs) writeBatch() (err error) {
	if len(b.batch) >= minPackBlobs || b.batchBytes >= minPackBytes {
		var size int64
		size, err = b.packs.write(b.batch)
		b.written.Add(size)
	} else {
		var writers errgroup.Group // Syncs that overlap share one wait for the disk.
		for d, blob := range b.batch {
			writers.Go(func() error { return b.writeLoose(d, blob) })
		}
		err = writers.Wait()
	}
	if err == nil {
		err = b.packs.sync()
	}
	b.failed = err != nil
	if b.failed {
		return fmt.Errorf("saving a snapshot: %w", err)
	}
	b.batch, b.batchBytes = map[digest][]byte{}, 0
	return nil
}

// writeLoose makes a loose file durable. A new one is written under its final name, which saves
// a second wait for the disk. If that is cut short, the file reads as damaged and is replaced.
func (b *Blobs) writeLoose(d digest, blob []byte) (err error) {
	defer func() {
		if err == nil {
			b.synced.Store(d, b.looseModTime(d))
		}
	}()
	defer debuglog.Recover(&err) // This runs first, so a write that panicked does not count as synced.
	path := b.loosePath(d)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	err = createFile(path, blob)
	if errors.Is(err, fs.ErrExist) {
		// After a failed fsync the system may take a file for clean, so only a new copy will do.
		existing, _ := os.ReadFile(path)
		if bytes.Equal(existing, blob) && !b.failed {
			return syncFile(path)
		}
		err = replaceFile(path, blob)
	}
	if err == nil {
		b.written.Add(roundToBlocks(int64(len(blob))))
	}
	return err
}

func (b *Blobs) looseModTime(d digest) int64 {
	info, err := os.Stat(b.loosePath(d))
	if err != nil {
		return 0
	}
	return info.ModTime().UnixNano()
}

// roundToBlocks rounds a size up to whole blocks.
func roundToBlocks(size int64) int64 { return (size + 4095) &^ 4095 }

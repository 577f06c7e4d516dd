// Package memory keeps what outlasts a process: sessions, checkpoints, standing
// rules and notes. It is the only package that knows bbolt, and it knows nothing
// of models or tools.
//
// Many processes share one store, so the database is open only for the length
// of a transaction, and no transaction waits for anything but the disk.
package memory

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// format is the version of the layout that docs/storage.md describes.
const format = 2

// The top-level buckets. The last three hold a bucket for each session.
const (
	metaBucket        = "meta"
	sessionsBucket    = "sessions"
	statesBucket      = "states"
	projectsBucket    = "projects"
	notesBucket       = "notes"
	transcriptsBucket = "transcripts"
	checkpointsBucket = "checkpoints"
	undosBucket       = "undos"
)

func sessionBuckets() []string { return []string{transcriptsBucket, checkpointsBucket, undosBucket} }

// A Store is the user's data folder. Nothing is opened until it is needed.
type Store struct {
	dir string
	// broken is set once bbolt has panicked, after which it may never let go of the file.
	broken atomic.Pointer[brokenFile]
}

type brokenFile struct {
	info fs.FileInfo
	err  error
}

// New returns the store in a folder.
func New(dir string) *Store { return &Store{dir: dir} }

func (s *Store) path() string { return filepath.Join(s.dir, "belay.db") }

// Key returns the store's own random key.
func (s *Store) Key() (key []byte, err error) {
	err = s.view(func(tx txn) error {
		key = append(key, tx.bucket(metaBucket).Get([]byte("key"))...)
		return nil
	})
	return key, err
}

// Upgraded returns when the store left format 1, or the zero time if it never had that format.
func (s *Store) Upgraded() (when time.Time, err error) {
	err = s.view(func(tx txn) error {
		meta := tx.bucket(metaBucket)
		when, _ = time.Parse(time.RFC3339Nano, string(meta.Get([]byte("upgraded"))))
		if string(meta.Get([]byte("format"))) == "1" {
			when = time.Now()
		}
		return nil
	})
	return when, err
}

func (s *Store) view(f func(txn) error) error   { return s.transact(false, f) }
func (s *Store) update(f func(txn) error) error { return s.transact(true, f) }

func (s *Store) transact(write bool, f func(txn) error) (err error) {
	if broken := s.broken.Load(); broken != nil {
		info, err := os.Stat(s.path())
		if err == nil && os.SameFile(info, broken.info) { // A salvage puts a new file in its place.
			return broken.err
		}
	}
	unlock, err := s.lock()
	if err != nil {
		return err
	}
	defer unlock()

	// A damaged page makes bbolt panic, or fault in its memory map.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if r := recover(); r != nil {
			err = s.damaged(r)
			info, _ := os.Stat(s.path()) // If the file is gone, nothing is broken any more.
			s.broken.Store(&brokenFile{info, err})
		}
	}()

	db, err := s.open(write)
	if err != nil {
		return err
	}
	defer db.Close()
	tx, err := db.Begin(write)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it fails only after a commit
	if err := s.checkFormat(txn{tx}); err != nil {
		return err
	}
	err = f(txn{tx})
	if errors.Is(err, errUnreadable) {
		return s.damaged(err)
	}
	if err != nil || !write {
		return err
	}
	// Format 2 only adds to format 1, but a Belay that cannot read packs must keep out.
	err = txn{tx}.setFormat()
	if err == nil {
		err = tx.Commit()
	}
	if err != nil {
		return fmt.Errorf("saving to %s: %w", s.path(), err)
	}
	return nil
}

// lock waits for exclusive use of the database. bbolt has a lock of its own, but
// polls it only every 50 ms.
func (s *Store) lock() (unlock func(), err error) {
	if err := s.prepare(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	lock := s.lockFile("store")
	_, err = lock.TryLockContext(ctx, time.Millisecond)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fmt.Errorf("waiting for %s, which another Belay holds (is one suspended?): %w", s.path(), err)
	case err != nil:
		return nil, fmt.Errorf("locking %s: %w", s.path(), err)
	}
	return func() { _ = lock.Unlock() }, nil
}

func (s *Store) prepare() error {
	if err := os.MkdirAll(filepath.Join(s.dir, "locks"), 0o700); err != nil {
		return fmt.Errorf("making Belay's data folder: %w", err)
	}
	return nil
}

func (s *Store) lockFile(name string) *flock.Flock {
	return flock.New(filepath.Join(s.dir, "locks", name))
}

func (s *Store) open(write bool) (*bbolt.DB, error) {
	info, err := os.Stat(s.path())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if err := s.create(newTree()); err != nil {
			return nil, fmt.Errorf("creating %s: %w", s.path(), err)
		}
	case err == nil && info.Size() < 2*4096: // bbolt would take an empty file for a new one
		return nil, s.damaged("it is cut short")
	}
	db, err := bbolt.Open(s.path(), 0o600, &bbolt.Options{ReadOnly: !write, Timeout: 5 * time.Second})
	_, system := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil:
		return db, nil
	case system, errors.Is(err, bolterrors.ErrTimeout):
		return nil, fmt.Errorf("opening %s: %w", s.path(), err)
	}
	return nil, s.damaged(err)
}

// create makes the database with some content, whole or not at all.
func (s *Store) create(content *tree) error {
	temp := s.path() + ".new"
	_ = os.Remove(temp)
	defer os.Remove(temp)
	db, err := bbolt.Open(temp, 0o600, nil)
	if err != nil {
		return err
	}
	err = db.Update(func(tx *bbolt.Tx) error {
		for _, name := range append(sessionBuckets(), metaBucket, sessionsBucket, statesBucket, projectsBucket, notesBucket) {
			b, err := tx.CreateBucket([]byte(name))
			if err == nil {
				err = content.bucket(name).copyTo(b)
			}
			if err != nil {
				return err
			}
		}
		meta := tx.Bucket([]byte(metaBucket))
		if len(meta.Get([]byte("key"))) == 0 {
			if err := meta.Put([]byte("key"), []byte(rand.Text())); err != nil {
				return err
			}
		}
		return txn{tx}.setFormat()
	})
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	if err := os.Rename(temp, s.path()); err != nil {
		return err
	}
	return syncDir(s.dir)
}

func (tx txn) setFormat() error {
	meta, current := tx.bucket(metaBucket), strconv.Itoa(format)
	if string(meta.Get([]byte("format"))) == current {
		return nil
	}
	if string(meta.Get([]byte("format"))) == "1" {
		if err := meta.Put([]byte("upgraded"), []byte(time.Now().Format(time.RFC3339Nano))); err != nil {
			return err
		}
	}
	return meta.Put([]byte("format"), []byte(current))
}

func (s *Store) checkFormat(tx txn) error {
	meta := tx.bucket(metaBucket)
	if meta == nil {
		return s.damaged("it states no format")
	}
	stated := meta.Get([]byte("format"))
	if _, err := strconv.Atoi(string(stated)); err != nil {
		return s.damaged("it states no format")
	}
	return s.refuseNewer(stated)
}

func (s *Store) refuseNewer(stated []byte) error {
	if found, _ := strconv.Atoi(string(stated)); found > format {
		return fmt.Errorf("%s has format %d, from a newer Belay; this one reads format %d and has left it untouched: upgrade Belay", s.path(), found, format)
	}
	return nil
}

// ErrDamaged reports a database that cannot be used as it is.
var ErrDamaged = errors.New("is damaged")

func (s *Store) damaged(cause any) error {
	return fmt.Errorf("%s %w (%v) and was left untouched: restore it from a backup, or run `belay doctor --salvage` to save what is sound", s.path(), ErrDamaged, cause)
}

func newID(bytes int) string {
	id := make([]byte, bytes)
	rand.Read(id)
	return fmt.Sprintf("%x", id)
}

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
	"encoding/json"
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

// A Store is the user's data folder. Nothing is opened until it is needed.
type Store struct {
	dir string
	// broken is set once bbolt has panicked, after which it may never let go of the file.
	broken atomic.Pointer[error]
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

// Check reads every record and makes an empty commit. It returns the number of
// sessions.
func (s *Store) Check() (sessions int, err error) {
	var read func(*bbolt.Bucket) error
	read = func(b *bbolt.Bucket) error {
		return b.ForEach(func(key, value []byte) error {
			if nested := b.Bucket(key); nested != nil {
				return read(nested)
			}
			if !json.Valid(value) {
				return errUnreadable
			}
			return nil
		})
	}
	err = s.update(func(tx txn) error {
		sessions = tx.bucket(sessionsBucket).Stats().KeyN
		return tx.ForEach(func(name []byte, b *bbolt.Bucket) error {
			if string(name) == metaBucket {
				return nil
			}
			return read(b)
		})
	})
	return sessions, err
}

func (s *Store) view(f func(txn) error) error   { return s.transact(false, f) }
func (s *Store) update(f func(txn) error) error { return s.transact(true, f) }

func (s *Store) transact(write bool, f func(txn) error) (err error) {
	if broken := s.broken.Load(); broken != nil {
		return *broken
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
			s.broken.Store(new(err))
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
	if _, err := lock.TryLockContext(ctx, time.Millisecond); err != nil {
		return nil, fmt.Errorf("waiting for %s, which another Belay holds (is one suspended?): %w", s.path(), err)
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
		if err := s.create(); err != nil {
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

// create makes the database whole or not at all.
func (s *Store) create() error {
	temp := s.path() + ".new"
	_ = os.Remove(temp)
	defer os.Remove(temp)
	db, err := bbolt.Open(temp, 0o600, nil)
	if err != nil {
		return err
	}
	err = db.Update(func(tx *bbolt.Tx) error {
		for _, name := range []string{metaBucket, sessionsBucket, statesBucket, projectsBucket, notesBucket,
			transcriptsBucket, checkpointsBucket, undosBucket} {
			if _, err := tx.CreateBucket([]byte(name)); err != nil {
				return err
			}
		}
		return errors.Join(txn{tx}.setFormat(), tx.Bucket([]byte(metaBucket)).Put([]byte("key"), []byte(rand.Text())))
	})
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	return os.Rename(temp, s.path())
}

func (tx txn) setFormat() error {
	meta, current := tx.bucket(metaBucket), strconv.Itoa(format)
	if string(meta.Get([]byte("format"))) == current {
		return nil
	}
	return meta.Put([]byte("format"), []byte(current))
}

func (s *Store) checkFormat(tx txn) error {
	meta := tx.bucket(metaBucket)
	if meta == nil {
		return s.damaged("it states no format")
	}
	found, err := strconv.Atoi(string(meta.Get([]byte("format"))))
	switch {
	case err != nil:
		return s.damaged("it states no format")
	case found > format:
		return fmt.Errorf("%s has format %d, from a newer Belay; this one reads format %d and has left it untouched: upgrade Belay", s.path(), found, format)
	}
	return nil
}

func (s *Store) damaged(cause any) error {
	return fmt.Errorf("%s is damaged (%v) and was left untouched: restore it from a backup, or move it away to start afresh", s.path(), cause)
}

func newID(bytes int) string {
	id := make([]byte, bytes)
	rand.Read(id)
	return fmt.Sprintf("%x", id)
}

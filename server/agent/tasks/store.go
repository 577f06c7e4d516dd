package tasks

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"belay/internal/atomicfile"
	"belay/internal/chat"
	"belay/internal/config"
	"belay/memory"
)

// A task's process holds workLock for as long as it lives. Anyone else who changes the task
// holds editLock, and whoever starts the process holds that until the process has its own.
// So a record that says "running" while neither is held is of a process that has died.
const (
	workLock = "work.lock"
	editLock = "edit.lock"
	record   = "task.json"
	reserve  = "reserve"
)

// A Store holds the tasks of one project.
type Store struct{ dir, project string }

// NewStore returns the store of a project's tasks. It opens nothing.
func NewStore(dirs config.Dirs, project string) Store { return Store{dirs.Tasks(project), project} }

// NewID returns an id for a new task.
func NewID() string { return memory.NewSessionID()[:8] }

// Create stores a new task, which the caller has claimed.
func (s Store) Create(t *Task) (release func(), err error) {
	t.dir, t.Project, t.Created, t.Status = filepath.Join(s.dir, t.ID), s.project, time.Now().UTC(), Running
	if err := os.MkdirAll(filepath.Join(t.dir, inbox), 0o700); err != nil {
		return nil, err
	}
	release, err = t.lock(editLock)
	if err != nil {
		return nil, err
	}
	if err := t.Save(); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// List returns the tasks, the oldest first. One whose record is damaged has failed, and says so.
func (s Store) List() (groups []Group, err error) {
	entries, err := os.ReadDir(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		t := &Task{dir: filepath.Join(s.dir, entry.Name())}
		err := t.Reload()
		if errors.Is(err, fs.ErrNotExist) || !entry.IsDir() {
			continue
		}
		if err != nil {
			t.Project, t.Summary = s.project, Summary{ID: entry.Name(), Status: Failed, Text: err.Error()}
		}
		if n := len(groups); n > 0 && groups[n-1][0].group() == t.group() {
			groups[n-1] = append(groups[n-1], t)
		} else {
			groups = append(groups, Group{t})
		}
	}
	slices.SortStableFunc(groups, func(a, b Group) int { return a[0].Created.Compare(b[0].Created) })
	return groups, err
}

// Find returns the task whose id starts with a prefix, or one attempt of it if a dot and a number follow.
func (s Store) Find(id string) (Group, error) {
	groups, err := s.List()
	prefix, attempt, _ := strings.Cut(strings.ToLower(strings.TrimSpace(id)), ".")
	groups = slices.DeleteFunc(groups, func(g Group) bool { return prefix == "" || !strings.HasPrefix(g[0].ID, prefix) })
	if len(groups) > 1 {
		return nil, fmt.Errorf("%d tasks start with %s: give more of the id", len(groups), prefix)
	}
	for _, g := range groups {
		g = slices.DeleteFunc(g, func(t *Task) bool { return attempt != "" && t.ID != t.group()+"."+attempt })
		if len(g) > 0 {
			return g, nil
		}
	}
	return nil, cmp.Or(err, fmt.Errorf("this project has no task %q: see the list of tasks", id))
}

// Reload reads the record again.
func (t *Task) Reload() error {
	if err := t.read(); err != nil || !t.Status.Active() || t.isLocked(editLock) || t.isLocked(workLock) {
		return err
	}
	err := t.read() // Its process may have ended in good order meanwhile.
	t.markIfInterrupted()
	return err
}

func (t *Task) read() error {
	path := filepath.Join(t.dir, record)
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	fresh := Task{dir: t.dir}
	if err := json.Unmarshal(content, &fresh); err != nil {
		return fmt.Errorf("%s is damaged (%w), and the task's files are beside it", path, err)
	}
	*t = fresh
	return nil
}

// markIfInterrupted marks a task as stopped if it has no process, and its record says that it is at work.
func (t *Task) markIfInterrupted() {
	if t.Status.Active() {
		t.Status, t.StopReason, t.Ask, t.Check, t.Interrupted = Stopped, chat.StopCancelled, nil, nil, true
		t.Text = "Its process ended, as in a crash or a restart. It can be resumed."
	}
}

// Save stores the record, durably. The caller has claimed the task, or is its process.
func (t *Task) Save() error { return writeJSON(filepath.Join(t.dir, record), t) }

func writeJSON(path string, value any) error {
	content, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return atomicfile.Write(path, content)
}

// ActiveError returns the error for a task that cannot be changed, as it is still at work.
func ActiveError(id string) error {
	return fmt.Errorf("task %s is still at work: wait for it, or stop it", id)
}

// Claim reads a task that has no process, and keeps others from changing it until release is called.
func (t *Task) Claim() (release func(), err error) {
	if release, err = t.lock(editLock); err != nil {
		return nil, err
	}
	// A process that has stored its result is about to let go.
	for deadline := time.Now().Add(lockWait); t.isLocked(workLock); time.Sleep(lockPoll) {
		if t.read() != nil || t.Status.Active() || time.Now().After(deadline) {
			release()
			return nil, ActiveError(t.ID)
		}
	}
	if err := t.read(); errors.Is(err, fs.ErrNotExist) {
		release()
		return nil, fmt.Errorf("task %s has been discarded", t.ID)
	}
	t.markIfInterrupted()
	return release, nil
}

// ClaimAsWorker makes the caller the task's process, until release is called.
func (t *Task) ClaimAsWorker() (release func(), err error) {
	if release, err = t.lock(workLock); err != nil {
		return nil, err
	}
	return release, t.read()
}

// ReserveSpace holds room on the disk for [Task.SaveResult], so that a task which meets a full
// disk can still say so. The caller has claimed the task, and has saved its record.
func (t *Task) ReserveSpace() error {
	info, err := os.Stat(filepath.Join(t.dir, record))
	if err != nil {
		return err
	}
	filler := make([]byte, info.Size()+16<<10)
	rand.Read(filler) // A file system that compresses would keep no room for zeros.
	return os.WriteFile(filepath.Join(t.dir, reserve), filler, 0o600)
}

// SaveResult is the last [Task.Save] of the task's process.
func (t *Task) SaveResult() error {
	_ = os.Remove(filepath.Join(t.dir, reserve)) // If there is none, there may still be room enough.
	return t.Save()
}

const (
	lockWait = 5 * time.Second
	lockPoll = 5 * time.Millisecond
)

func (t *Task) lock(name string) (release func(), err error) {
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	lock := flock.New(filepath.Join(t.dir, name))
	_, err = lock.TryLockContext(ctx, lockPoll)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("another process is busy with task %s", t.ID)
	} else if err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

func (t *Task) isLocked(name string) bool {
	lock := flock.New(filepath.Join(t.dir, name), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// Remove deletes all that there is of a task. The record goes last, so that what a crash
// leaves can still be found and removed.
func (t *Task) Remove() error {
	if err := t.RemoveCopy(); err != nil {
		return err
	}
	return os.RemoveAll(t.dir)
}

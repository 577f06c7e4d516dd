package tasks

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"belay/internal/chat"
)

// Front ends write to a task's process through its inbox, a folder with a file for each
// order. The process writes to them through a file of events. Both sides poll.

const (
	inbox  = "inbox"
	events = "events.jsonl"
	// Poll is how often either side looks for more.
	Poll = 50 * time.Millisecond
)

// An Order is what a user wants of a task that is at work.
type Order struct {
	Stop    bool   `json:"stop,omitempty"`
	Message string `json:"message,omitempty"`
	// Answer is for the ask with this id.
	AskID  int         `json:"askId,omitempty"`
	Answer chat.Answer `json:"answer,omitzero"`
}

// Answer answers the ask that the task waits for. It must have one.
func (t *Task) Answer(answer chat.Answer) error {
	return t.post(Order{AskID: t.Ask.ID, Answer: answer})
}

// Stop stops the attempts, and waits until they have. Their work so far stays.
func (g Group) Stop(ctx context.Context) (err error) {
	for _, t := range g {
		if t.Status.Active() {
			err = errors.Join(err, t.post(Order{Stop: true}))
		}
	}
	if err != nil {
		return err
	}
	return g.Await(ctx, func(*Task) {})
}

// Await reloads the attempts until none is at work. It calls waiting for each ask that they make.
func (g Group) Await(ctx context.Context, waiting func(*Task)) (err error) {
	lastAsk := map[string]int{} // by attempt
	for err == nil && g.Summary().Status.Active() {
		err = Pause(ctx, Poll)
		for _, t := range g {
			err = cmp.Or(err, t.Reload())
			if t.Ask != nil && lastAsk[t.ID] != t.Ask.ID {
				lastAsk[t.ID] = t.Ask.ID
				waiting(t)
			}
		}
	}
	return err
}

// post puts an order in the task's inbox.
func (t *Task) post(o Order) error { return writeJSON(t.newOrderPath(), o) }

func (t *Task) newOrderPath() string {
	return filepath.Join(t.dir, inbox, fmt.Sprintf("%d-%d.json", time.Now().UnixNano(), os.Getpid()))
}

// Deliver posts an order, and waits until the task's process takes it. It reports false if
// the task ends first, as one that is storing its result takes no more.
func (t *Task) Deliver(ctx context.Context, o Order) (taken bool, err error) {
	path := t.newOrderPath()
	if err := writeJSON(path, o); err != nil {
		return false, err
	}
	for err == nil && t.Status.Active() {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			return true, nil
		}
		err = cmp.Or(Pause(ctx, Poll), t.Reload())
	}
	return errors.Is(os.Remove(path), fs.ErrNotExist), err // Whoever removes an order has it.
}

// TakeOrders empties the inbox.
func (t *Task) TakeOrders() (orders []Order) {
	entries, _ := os.ReadDir(filepath.Join(t.dir, inbox)) // The next poll tries again.
	for _, entry := range entries {
		path := filepath.Join(t.dir, inbox, entry.Name())
		if !strings.HasSuffix(path, ".json") {
			continue
		}
		content, readErr := os.ReadFile(path)
		removeErr := os.Remove(path) // Whoever removes an order has it.
		var o Order
		decodeErr := json.Unmarshal(content, &o)
		if cmp.Or(readErr, removeErr, decodeErr) == nil {
			orders = append(orders, o)
		}
	}
	return orders
}

// AppendEvents returns the file to which the task's process writes its events, a line each.
func (t *Task) AppendEvents() (*os.File, error) {
	return os.OpenFile(filepath.Join(t.dir, events), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
}

// Follow passes the task's events to show, from the first, until it is no longer at work.
// Whenever it has caught up it calls idle, with the record as it then is.
func (t *Task) Follow(ctx context.Context, show func(chat.Event), idle func() error) error {
	file, err := os.OpenFile(filepath.Join(t.dir, events), os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	var line []byte
	for lines := bufio.NewReader(file); ; {
		if err := t.Reload(); err != nil { // It is read first, so that no event comes after the last read.
			return err
		}
		for err = nil; err == nil; {
			var more []byte
			more, err = lines.ReadBytes('\n')
			line = append(line, more...)
			if err == nil {
				if e := new(chat.Event); json.Unmarshal(line, e) == nil { // A crash can leave half a line.
					show(*e)
				}
				line = nil
			}
		}
		switch {
		case !errors.Is(err, io.EOF):
			return err
		case !t.Status.Active():
			return nil
		}
		if err := cmp.Or(idle(), Pause(ctx, Poll)); err != nil {
			return err
		}
	}
}

// Pause waits for the time between two polls, or fails when ctx ends.
func Pause(ctx context.Context, interval time.Duration) error {
	select {
	case <-time.After(interval):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

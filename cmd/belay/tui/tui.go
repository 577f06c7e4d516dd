// Package tui is `belay chat` on a full terminal. What is finished goes to the terminal's own
// scrollback, and only the few rows below that are drawn again: the work under way, the
// input box and the status line. It never takes over the screen or the mouse.
package tui

import (
	"context"
	"errors"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"belay/cmd/belay/tui/firstframe"
	"belay/internal/chat"
	"belay/internal/debuglog"
	"belay/server/agent"
	"belay/server/agent/tasks"
)

// A Screen is the front end. It queues what the agent tells it, so that a session never
// waits for the terminal, and a burst of events is drawn once.
type Screen struct {
	mu     sync.Mutex
	queue  []tea.Msg
	queued chan struct{}
}

// New returns a screen that shows nothing until it is run.
func New() *Screen { return &Screen{queued: make(chan struct{}, 1)} }

// Emit shows an event.
func (s *Screen) Emit(e chat.Event) { s.post(e) }

// Ask shows a dialog, and waits for its answer.
func (s *Screen) Ask(ctx context.Context, ask chat.Ask) (chat.Answer, error) {
	d := &dialog{ask: ask, answered: make(chan chat.Answer, 1)}
	s.post(update(func(m *model) tea.Cmd { return m.openDialog(d) }))
	select {
	case answer := <-d.answered:
		return answer, nil
	case <-ctx.Done():
		s.post(update(func(m *model) tea.Cmd { return m.closeDialog(d) }))
		return chat.Answer{}, ctx.Err()
	}
}

// frameRate is the highest that Bubble Tea allows. The first frame and each key's echo wait for
// its next tick, and it stops ticking when nothing changes.
const frameRate = 120

// Chat holds a conversation until the user leaves or ctx ends.
func (s *Screen) Chat(ctx context.Context, a *agent.Agent) error {
	var watching sync.WaitGroup
	defer watching.Wait()
	running, stop := context.WithCancel(ctx)
	defer stop()
	watching.Go(func() {
		defer debuglog.Recover(nil)
		a.WatchTasks(running, func(all []tasks.Summary) { s.post(update(func(m *model) tea.Cmd { return m.showTasks(all) })) })
	})

	firstframe.KeepUnfinishedLine()
	m := newModel(running, s, a)
	_, err := tea.NewProgram(m, tea.WithContext(ctx), tea.WithColorProfile(m.colours), tea.WithFPS(frameRate)).Run()
	stop()
	m.work.running.Wait()
	if ctx.Err() != nil || errors.Is(err, tea.ErrInterrupted) {
		return context.Canceled
	}
	return err
}

// An update is a message that changes the model, on the one goroutine that may.
type update func(*model) tea.Cmd

func after(wait time.Duration, u update) tea.Cmd {
	return tea.Tick(wait, func(time.Time) tea.Msg { return u })
}

// A batch is the messages that were queued, in order.
type batch []tea.Msg

func (s *Screen) post(msg tea.Msg) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue = append(s.queue, msg)
	select {
	case s.queued <- struct{}{}:
	default:
	}
}

// receive waits for the next batch.
func (s *Screen) receive() tea.Msg {
	<-s.queued
	s.mu.Lock()
	defer s.mu.Unlock()
	all := s.queue
	s.queue = nil
	return batch(all)
}

package tui

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"belay/internal/chat"
	"belay/internal/debuglog"
	"belay/internal/policy"
	"belay/server/agent"
	"belay/server/command"
)

// work is the jobs that the user has begun, which Escape stops.
type work struct {
	life context.Context // the screen's
	ctx  context.Context
	stop context.CancelFunc

	running sync.WaitGroup // the jobs' goroutines
	jobs    int
	since   time.Time
	ticking bool
	// sends counts the jobs that send a message, and afterSends is to be done when none is left.
	sends      int
	afterSends []func()
	// begun is closed once the latest job has begun, so that messages are sent in order.
	begun chan struct{}
}

func newWork(life context.Context) *work {
	w := &work{life: life, begun: make(chan struct{})}
	w.ctx, w.stop = context.WithCancel(life)
	close(w.begun)
	return w
}

// startJob runs a job off the loop. The job calls begun as soon as the next may start, and returns
// what is then to change on the screen. That follows any events that it has caused.
func (m *model) startJob(job func(ctx context.Context, begun func()) update) tea.Cmd {
	w := m.work
	if w.jobs++; w.jobs == 1 {
		w.since = time.Now()
	}
	ctx, before, mine := w.ctx, w.begun, make(chan struct{})
	w.begun = mine
	w.running.Go(func() {
		var result update
		begun := sync.OnceFunc(func() { close(mine) })
		defer func() {
			begun()
			m.screen.post(update(func(m *model) tea.Cmd { return m.endJob(result) }))
		}()
		defer debuglog.Recover(nil)
		<-before
		result = job(ctx, begun)
	})
	return m.tick()
}

func (m *model) endJob(result update) (cmd tea.Cmd) {
	const longWait = 5 * time.Second
	if m.work.jobs--; m.work.jobs == 0 && time.Since(m.work.since) > longWait {
		cmd = m.ringBell()
	}
	if result != nil { // A job that panicked has none.
		cmd = tea.Batch(cmd, result(m))
	}
	return cmd
}

// tick moves the spinner for as long as there is work.
func (m *model) tick() tea.Cmd {
	if m.work.ticking || m.work.jobs == 0 {
		return nil
	}
	m.work.ticking = true
	return after(spinnerStep, func(m *model) tea.Cmd {
		m.work.ticking = false
		return m.tick()
	})
}

func (m *model) stopWork() {
	m.work.stop()
	m.work.ctx, m.work.stop = context.WithCancel(m.work.life)
}

// submit acts on what is in the box.
func (m *model) submit() tea.Cmd {
	typed := strings.TrimSpace(m.box.area.Value())
	if typed == "" {
		return nil
	}
	in := m.box.take()
	if script, ok := strings.CutPrefix(in.Text, "!"); ok && typed[0] == '!' {
		return m.runScript(strings.TrimSpace(script))
	}
	switch strings.ToLower(typed) {
	case "/exit", "/quit":
		return m.leave()
	case "/help":
		m.showHelp()
		return nil
	case "/changes":
		return m.openReview()
	case "/resume", "/sessions":
		return m.pickSession()
	case "/model":
		return m.pickModel()
	case "/task":
		return m.pickTask()
	}
	folder, _ := os.Getwd() // If this fails, so does each read.
	// A folded paste may be anyone's text, so it attaches nothing.
	in.Attachments, in.Faults = command.Mentions(m.agent.Workspace, []string{folder}, typed)
	in.Resources = command.Resources(typed)
	return m.send(in)
}

// send sends a message or a chat command.
func (m *model) send(in agent.Input) tea.Cmd {
	if m.isChatCommand(in.Text) {
		m.showTyped(in.Text)
	} else {
		in.Excerpts, m.box.excerpts = m.box.excerpts, nil
		m.unread = append(m.unread, in.Text)
		if len(m.dialogs) > 0 {
			m.status.hint = "Your message waits until you have answered."
		}
	}
	return m.await(in, func(ctx context.Context) func() agent.Outcome { return command.Send(ctx, m.agent, "", in) })
}

// await starts the work on an input, and follows up on its outcome.
func (m *model) await(in agent.Input, start func(context.Context) (wait func() agent.Outcome)) tea.Cmd {
	m.work.sends++
	return m.startJob(func(ctx context.Context, begun func()) update {
		wait := start(ctx)
		begun()
		o := wait()
		var err error
		if len(o.Notes) > 0 {
			err = m.agent.Current().OfferNotes(ctx, o.Notes)
		}
		return func(m *model) tea.Cmd {
			m.sayError(err)
			m.endSend(in, o)
			if slices.Contains([]string{"/new", "/resume", "/fork"}, o.Command) && o.StopReason == chat.StopDone {
				return m.follow
			}
			if m.status.mode == string(policy.Plan) && o.Command == "" && o.StopReason == chat.StopDone {
				m.status.hint = "In plan mode, /approve carries out the plan."
			}
			return nil
		}
	})
}

// endSend gives messages back only when all have ended. The wait for one that steers ends at
// once on Escape, but its turn may still take it.
func (m *model) endSend(in agent.Input, o agent.Outcome) {
	w := m.work
	w.afterSends = append(w.afterSends, func() { m.giveBack(in, o) })
	if w.sends--; w.sends == 0 {
		for _, giveBack := range slices.Backward(w.afterSends) {
			giveBack()
		}
		w.afterSends = nil
	}
}

// giveBack puts a message in the box again if its turn failed or was stopped before it took the message.
func (m *model) giveBack(in agent.Input, o agent.Outcome) {
	i := slices.Index(m.unread, in.Text)
	if i < 0 {
		return
	}
	m.unread = slices.Delete(m.unread, i, i+1)
	if o.StopReason != chat.StopDone {
		m.box.prepend(in.Text)
		m.box.excerpts = slices.Concat(in.Excerpts, m.box.excerpts)
	}
}

// isChatCommand reports whether a text begins with a command that runs no turn.
func (m *model) isChatCommand(text string) bool {
	if !strings.HasPrefix(text, "/") {
		return false
	}
	name := strings.ToLower(strings.Fields(text)[0])
	return slices.ContainsFunc(command.List(m.agent.Project), func(c command.Command) bool { return c.Name == name && !c.Prompt })
}

func (m *model) leave() tea.Cmd {
	m.stopWork()
	m.endReply()
	for _, text := range m.unread {
		m.say(yellow, "The model has not answered this message:\n"+text)
	}
	if stored, _, err := m.agent.Store.Find(m.sessionID); err == nil && stored.ID == m.sessionID {
		m.add("", dim.on("To go on: belay chat --resume "+m.sessionID[:8]))
	}
	m.leaving = true
	return nil
}

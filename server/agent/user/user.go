// Package user is how a session's work reaches its user: it tells them things, and asks
// for permission. Every permission is asked for and audited here.
package user

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"belay/internal/audit"
	"belay/internal/chat"
	"belay/server/agent/events"
	"belay/server/agent/record"
)

// A User is the user of one session. Its methods need the session's lock, but for
// Emit, Notify, Interrupt and those about what went unanswered.
type User struct {
	emit       func(chat.Event)
	ask        events.Dialog
	record     *record.Record
	notified   map[string]bool
	unanswered atomic.Bool
	turn       atomic.Pointer[turn] // nil between turns
}

// New returns a user who is reached through a session's log.
func New(log *events.Log, asks *events.Asks, rec *record.Record) *User {
	oneAtATime := semaphore.NewWeighted(1)
	ask := func(ctx context.Context, ask chat.Ask) (chat.Answer, error) {
		if err := oneAtATime.Acquire(ctx, 1); err != nil {
			return chat.Answer{}, err
		}
		defer oneAtATime.Release(1)
		return asks.Ask(ctx, log, ask)
	}
	return &User{emit: log.Publish, ask: ask, record: rec, notified: map[string]bool{}}
}

// ForSubAgent returns a user who is shown a sub-agent's calls only as lines of progress.
func (u *User) ForSubAgent(progress io.Writer) *User {
	emit := func(e chat.Event) {
		switch e.Type {
		case chat.EventToolCall, chat.EventRetry:
			fmt.Fprintln(progress, e.Text)
		case chat.EventUsage, chat.EventNotice:
			u.emit(e)
		}
	}
	return &User{emit: emit, ask: u.ask, record: u.record, notified: u.notified}
}

// Emit shows the user an event.
func (u *User) Emit(e chat.Event) { u.emit(e) }

// Notify tells the user something that they should know.
func (u *User) Notify(format string, args ...any) {
	u.emit(chat.Event{Type: chat.EventNotice, Text: fmt.Sprintf(format, args...)})
}

// NotifyOnce is [User.Notify] for what each turn would otherwise say again.
func (u *User) NotifyOnce(text string) {
	if !u.notified[text] {
		u.notified[text] = true
		u.Notify("%s", text)
	}
}

// NotifyDenied tells the user why a call was denied.
func (u *User) NotifyDenied(reason string) {
	u.emit(chat.Event{Type: chat.EventNotice, Denied: true, Text: "Denied: " + reason + "."})
}

// Ask puts a choice to the user, and waits for the answer.
func (u *User) Ask(ctx context.Context, ask chat.Ask) (answer chat.Answer, err error) {
	u.record.Unlocked(func() { answer, err = u.ask(ctx, ask) })
	return answer, err
}

// AskUnlocked is [User.Ask] for a caller that does not hold the lock.
func (u *User) AskUnlocked(ctx context.Context, ask chat.Ask) (chat.Answer, error) {
	return u.ask(ctx, ask)
}

// AllowOrDeny returns the options of a permission that cannot be made to stand.
func AllowOrDeny() []string { return []string{chat.Allow, chat.Deny} }

// StandingOptions returns the options of a permission that can be made to stand.
func StandingOptions() []string {
	return []string{chat.Allow, chat.AllowSession, chat.AllowAlways, chat.Deny}
}

// A Request is a request for permission.
type Request struct {
	// Ask is what the user sees. By default its reason is Why, and its options are to
	// allow or deny.
	chat.Ask
	// Why completes the sentence "Belay asks because".
	Why string
	// Lift names the flag that would make the ask needless, if there is one.
	Lift string
	// Audit says in the audit log what the request is about.
	Audit audit.Fields
}

// Permit asks for a permission, and audits the answer. It fails unless the permission
// is both given and on record. The answer is the chosen option, or says why there is none.
func (u *User) Permit(ctx context.Context, r Request) (answer string, err error) {
	u.record.Unlocked(func() { answer, err = u.request(ctx, r) })
	if answer == NoOneToAsk {
		u.NoteUnanswered()
	}
	return answer, u.Audit(r, answer, err)
}

// These stand for an answer where there is none.
const (
	NoOneToAsk = "no one to ask"
	NoAnswer   = "no answer"
)

// request asks for a permission. It needs no lock.
func (u *User) request(ctx context.Context, r Request) (answer string, err error) {
	r.Reason = cmp.Or(r.Reason, "Belay asks because "+r.Why+".")
	if r.Options == nil {
		r.Options = AllowOrDeny()
	}
	got, err := u.ask(ctx, r.Ask)
	switch {
	case errors.Is(err, chat.ErrNoOne):
		advice := "No flag allows it: run Belay in a terminal or an editor, where it can ask"
		if r.Lift != "" {
			advice = "To allow it, pass " + r.Lift
		}
		reason := r.Why + ", and there is no one to ask. " + advice
		u.NotifyDenied(reason)
		return NoOneToAsk, Denial(reason)
	case err != nil:
		return NoAnswer, fmt.Errorf("not run, as the ask was not answered: %w", err)
	case got.Option != "" && got.Option != chat.Deny:
		return got.Option, nil
	case got.Note != "":
		return chat.Deny, Denial("the user refused, and says: " + got.Note)
	}
	return chat.Deny, Denial("the user refused")
}

// Audit puts a decision on record, whether or not the user was asked. It returns the
// refusal, if any, or the failure of the audit log.
func (u *User) Audit(r Request, answer string, refusal error) error {
	fields := audit.Fields{"reason": r.Why, "answer": answer, "allowed": refusal == nil}
	maps.Copy(fields, r.Audit)
	u.record.Log("permission_decision", fields)
	return cmp.Or(u.record.LogErr(), refusal)
}

// NoteUnanswered records that work has failed for want of someone to ask.
func (u *User) NoteUnanswered() { u.unanswered.Store(true) }

// TakeUnanswered reports whether anything was denied, since the last call, for want of
// someone to ask.
func (u *User) TakeUnanswered() bool { return u.unanswered.Swap(false) }

// A Denial is a refusal, as it is told to the model.
type Denial string

func (d Denial) Error() string {
	reason := strings.TrimSuffix(string(d), ".")
	if !strings.HasSuffix(reason, ".]") { // A hook's output ends in "[Exit code 1.]".
		reason += "."
	}
	return "Denied: " + reason + " Do not retry this or work around it."
}

// Package record is what a session has on record: its stored state and transcript,
// and its audit log. It keeps the two in step, and has the lock that guards them.
package record

import (
	"cmp"
	"slices"
	"sync/atomic"

	"belay/internal/audit"
	"belay/internal/chat"
	"belay/memory"
	"belay/server/agent/markup"
)

// A Record is a session's state. Unless a method says otherwise, its caller must hold
// the lock and have claimed the session.
type Record struct {
	*shared
	// scratch, if set, is a sub-agent's conversation, which is never stored.
	scratch *memory.Run
}

// shared is the part of a record that a session has in common with its sub-agents.
type shared struct {
	lock
	// Run is nil while the session is not claimed.
	*memory.Run
	// Redact is applied to all text in the audit log.
	Redact func(string) string
	// InTurn reports that a turn has the session, even if it has let go of the lock.
	InTurn bool

	store                  *memory.Store
	id, project, auditPath string
	stored                 atomic.Bool
	audit                  *audit.Log
	deferred               []memory.Entry // notes that wait for the turn's next step
	commitFailed           bool           // since the session was claimed
}

// New returns the record of a session, which may be in the store already. It opens nothing.
func New(store *memory.Store, id, project, auditPath string, stored bool) *Record {
	r := &Record{shared: &shared{lock: newLock(), store: store, id: id, project: project, auditPath: auditPath}}
	r.Redact = func(text string) string { return text }
	r.stored.Store(stored)
	return r
}

// Stored reports whether the session is in the store. It needs no lock.
func (r *Record) Stored() bool { return r.stored.Load() }

// Claim reads the session, and shuts other processes out of it until [Record.Release].
// It never waits for them, and does nothing if the session is claimed already.
func (r *Record) Claim() (err error) {
	switch {
	case r.Run != nil:
		return nil
	case r.Stored():
		r.Run, err = r.store.Claim(r.id)
	default:
		r.Run, err = r.store.Create(r.id, r.project)
	}
	if err != nil {
		return err
	}
	r.audit, err = audit.Open(r.auditPath, r.id, r.Audit)
	if err == nil {
		err = r.CloseOpenCalls("Interrupted: Belay stopped during this call, which may have run in part. It was not run again.")
	}
	if err != nil {
		r.Release()
	}
	return err
}

// Release lets other processes have the session. What is not committed is dropped.
func (r *Record) Release() {
	if r.audit != nil {
		r.audit.Close()
	}
	r.Run.Release()
	r.Run, r.audit, r.commitFailed = nil, nil, false
}

// ForSubAgent returns a record with a conversation of its own. Its audit log and its
// counts of cost and calls are still the session's.
func (r *Record) ForSubAgent() *Record {
	return &Record{shared: r.shared, scratch: &memory.Run{}}
}

// Conversation returns what the model is sent: the session's, or a sub-agent's.
func (r *Record) Conversation() *memory.Run { return cmp.Or(r.scratch, r.Run) }

// Log writes to the audit log. A failure stays with the log, and so stops the next
// action or commit.
func (r *Record) Log(event string, fields audit.Fields) {
	for name, v := range fields {
		if text, ok := v.(string); ok {
			fields[name] = audit.Excerpt(r.Redact(text))
		}
	}
	_ = r.audit.Record(event, fields)
}

// LogErr returns the failure that has stopped the audit log, if any.
func (r *Record) LogErr() error { return r.audit.Err() }

// WriteFailed reports whether a commit or the audit log has failed since the session was claimed.
func (r *Record) WriteFailed() bool { return r.commitFailed || r.LogErr() != nil }

// Commit adds entries to the conversation, and stores the session together with the
// head of its audit log.
func (r *Record) Commit(entries ...memory.Entry) error {
	if r.scratch != nil {
		r.scratch.Entries = append(r.scratch.Entries, entries...)
		if !slices.ContainsFunc(entries, func(e memory.Entry) bool { return e.Role == chat.Assistant }) {
			return nil
		}
		entries = nil // Only the cost of the reply is stored.
	}
	return r.withAuditHead(func() error { return r.Run.Commit(entries...) })
}

// StageReply adds a reply to the conversation. It is stored before any of its calls runs: by
// the commit that an edit or a command needs anyway, or else by [Record.Unlocked].
func (r *Record) StageReply(reply memory.Entry) error {
	if r.scratch != nil || len(reply.Calls) == 0 {
		return r.Commit(reply)
	}
	r.Stage(reply)
	return nil
}

// Flush commits what is staged, if anything.
func (r *Record) Flush() error {
	if r.Run == nil || !r.Staged() {
		return nil
	}
	return r.withAuditHead(func() error { return r.Run.Commit() })
}

// Unlocked runs a function that may take long, and that uses none of the session's state.
// If the caller is a turn, others may have the lock meanwhile.
func (r *Record) Unlocked(wait func()) {
	_ = r.Flush() // After a failure it is still staged, and the next commit stops the turn.
	if r.byTurn {
		r.Unlock()
		defer r.LockForTurn()
	}
	wait()
}

// CommitHistory stores the session's history, with notes that tell the model what became
// of it. During a turn the notes wait for [Record.CommitDeferred], as servers allow
// nothing between a call and its result.
func (r *Record) CommitHistory(history memory.History, notes ...memory.Entry) error {
	if r.InTurn {
		r.deferred, notes = append(r.deferred, notes...), nil
	}
	return r.withAuditHead(func() error { return r.Run.CommitHistory(history, notes...) })
}

// Defer leaves entries to [Record.CommitDeferred]. A sub-agent's are dropped, as nothing would read them.
func (r *Record) Defer(entries ...memory.Entry) {
	if r.scratch == nil {
		r.deferred = append(r.deferred, entries...)
	}
}

// CommitDeferred commits the entries that were left during the turn's last step, if any.
func (r *Record) CommitDeferred() error {
	if r.deferred == nil {
		return nil
	}
	return r.CommitAll()
}

// CommitAll is [Record.CommitDeferred], but stores the session even if no entry waits.
func (r *Record) CommitAll() error {
	entries := r.deferred
	r.deferred = nil
	return r.Commit(entries...)
}

func (r *Record) withAuditHead(commit func() error) (err error) {
	r.Audit, err = r.audit.Sync()
	if err == nil {
		err = commit()
	}
	if err == nil {
		r.stored.Store(true)
	}
	r.commitFailed = r.commitFailed || err != nil
	return err
}

// CommitResult logs the result of a call, and commits it as the model gets it.
func (r *Record) CommitResult(call chat.Call, result memory.Entry) error {
	r.Log("tool_result", audit.Fields{"call": call.ID, "tool": call.Name, "failed": result.Failed, "result": result.Text})
	result.Role, result.CallID, result.Text = chat.Result, call.ID, markup.Wrap("tool_result", result.Text, "name", call.Name)
	return r.Commit(result)
}

// CloseOpenCalls fails each call that has no result, as servers demand one.
func (r *Record) CloseOpenCalls(text string) error {
	for _, call := range r.Conversation().OpenCalls() {
		if err := r.CommitResult(call, memory.Entry{Failed: true, Message: chat.Message{Text: text}}); err != nil {
			return err
		}
	}
	return nil
}

// WrapExternal wraps a document from outside the project. From then on, the policy is stricter.
func (r *Record) WrapExternal(kind, source, content string) string {
	r.Tainted = true
	return markup.Wrap("external_document", content, "kind", kind, "source", r.Redact(source))
}

// Note returns a message to the model from Belay itself.
func Note(text string) memory.Entry { return Entry(chat.User, markup.Note(text)) }

// Entry returns a message that has only text.
func Entry(role chat.Role, text string) memory.Entry {
	return memory.Entry{Message: chat.Message{Role: role, Text: text}}
}

package agent

import (
	"belay/internal/audit"
	"belay/internal/chat"
	"belay/memory"
)

// A held is a stored session that this process has claimed, with its audit log.
type held struct {
	*memory.Run
	log *audit.Log
}

func (a *Agent) hold(id string, stored bool) (h held, err error) {
	if stored {
		h.Run, err = a.store.Claim(id)
	} else {
		h.Run, err = a.store.Create(id, a.workspace.Root())
	}
	if err != nil {
		return h, err
	}
	if h.log, err = audit.Open(a.dirs.AuditLog(id), id, h.Audit); err != nil {
		h.Release()
		return h, err
	}
	if err = h.closeOpenCalls("Interrupted: Belay stopped during this call, which may have run in part. It was not run again."); err != nil {
		h.release()
	}
	return h, err
}

func (h held) release() {
	h.log.Close()
	h.Release()
}

// commit stores the session with new entries, and with the head of its log.
func (h held) commit(entries ...memory.Entry) (err error) {
	if h.Audit, err = h.log.Sync(); err != nil {
		return err
	}
	return h.Commit(entries...)
}

// answer commits the result of a call.
func (h held) answer(call chat.Call, text string, failed bool) error {
	_ = h.log.Record("tool_result", audit.Fields{"call": call.ID, "failed": failed, "result": audit.Excerpt(text)}) // a failure stops the commit
	return h.commit(memory.Entry{Message: chat.Message{Role: chat.Result, CallID: call.ID, Text: wrap("tool_result", text, "name", call.Name)}})
}

// closeOpenCalls gives a result to each call that has none, as servers demand.
func (h held) closeOpenCalls(text string) error {
	for _, call := range h.OpenCalls() {
		if err := h.answer(call, text, true); err != nil {
			return err
		}
	}
	return nil
}

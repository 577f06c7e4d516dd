package model

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"belay/internal/chat"
)

// Claude's thinking is signed together with all that came before it, and the newer models
// refuse a request in which that has changed. It changes at a compaction, or with a new
// tool. So each reply keeps a digest of its request, and its thinking goes back only
// while the conversation before it still has that digest.

// keyBinding holds the digest, beside the reply's reasoning.
const keyBinding = "bound_to"

// bind removes from a normalized request the reasoning that is bound to another
// conversation. It returns the digest for the reply, or nil if the model binds nothing.
func (f requestFormat) bind(req chat.Request) json.RawMessage {
	if familyOf(f.model).maker != anthropic && f.protocol != (messagesAPI{}) {
		return nil
	}
	hash := sha256.New()
	add := func(field []byte) { fmt.Fprintf(hash, "%d:%s", len(field), field) }
	digest := func() json.RawMessage { return fmt.Appendf(nil, `"%x"`, hash.Sum(nil)[:12]) }

	add([]byte(req.System))
	for _, t := range req.Tools {
		add([]byte(t.Name + " " + t.Description))
		add(t.Schema)
	}
	for i := range req.Messages {
		m := &req.Messages[i]
		if bound := m.Extra[keyBinding]; bound != nil && string(bound) != string(digest()) {
			m.Extra = nil
		}
		add(fmt.Appendf(nil, "%s %s %t", m.Role, m.CallID, m.Extra != nil))
		add([]byte(m.Text))
		for _, image := range m.Images {
			add(image.Data)
		}
		for _, call := range m.Calls {
			add([]byte(call.ID + call.Name + call.Args))
		}
	}
	return digest()
}

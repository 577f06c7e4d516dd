package agent

import (
	"cmp"
	"strings"

	"belay/internal/audit"
	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/plain"
	"belay/internal/policy"
	"belay/memory"
	"belay/tools"
)

// hear commits the user's messages.
func (t *turn) hear(inputs []Input) error {
	for _, in := range inputs {
		t.env.Budget = t.budget(len(in.Attachments))
		typed := t.vault.Redact(in.Text)
		parts := []string{wrap("user_input", cmp.Or(t.vault.Redact(in.prompt), typed))}
		var sightings []tools.Sighting
		for _, a := range in.Attachments {
			text, saw := t.attach(a)
			parts, sightings = append(parts, text), append(sightings, saw...)
		}
		if in.Selection != nil {
			t.env.Selection = new(*in.Selection)
			parts = append(parts, t.attachSelection(in.Selection)...)
		}
		if t.set.Mode == policy.Plan {
			parts = append(parts, note("Plan mode: read and plan, but do not edit or run commands.").Text)
		}

		message := chat.Message{Role: chat.User, Text: strings.Join(parts, "\n"), Images: in.Images}
		if most := t.room() * 60 / 100; sizeOf(message) > most {
			err := config.Errorf("the message has about %d tokens, and a window of %d leaves room for %d: shorten it, or raise max-context-tokens",
				t.tokens(sizeOf(message)), t.window(), t.tokens(most))
			if !t.heard() {
				return err
			}
			t.notice("Not sent: %v.", err) // the turn that it was to steer goes on
			continue
		}

		t.steps, t.repeats, t.unfinished = 0, repeats{}, unfinished{}
		t.env.Seen.Add(len(t.stored.Entries), sightings)
		if s := in.Selection; s != nil && strings.TrimSpace(s.Text[s.Span.Start:s.Span.End]) != "" && t.tools.Has("edit_file") && t.set.Mode != policy.Plan {
			t.instruction = typed
		}
		t.stored.HasRead = t.stored.HasRead || len(in.Images) > 0
		t.excuse(policy.Terms(in.Text))
		t.stored.Title = cmp.Or(t.stored.Title, plain.Brief(typed, 60))
		t.stored.record("user_message", audit.Fields{"text": cmp.Or(in.prompt, typed), "images": len(in.Images)})
		entry := memory.Entry{Typed: typed, Plan: t.stored.Plan, Message: message}
		if t.heard() {
			entry.Steer = t.stored.Steers() + 1
		}
		if err := t.stored.commit(entry); err != nil {
			return err
		}
		if entry.Steer > 0 {
			t.Emit(chat.Event{Type: chat.EventSteered, Turn: t.stored.Turns, Steer: entry.Steer, Text: typed})
		}
	}
	return nil
}

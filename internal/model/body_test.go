package model

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"belay/internal/chat"
)

// However a conversation grows or its past changes, its body is what a new encoder gives, and what
// translating all of it at once gives.
func TestAnEncoderRemembersNothingStale(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(21, 0))
	word := func() string { return fmt.Sprint("w", random.IntN(1000)) }
	extra := func() map[string]json.RawMessage {
		return map[string]json.RawMessage{keyReasoning: []byte(`"` + word() + `"`), keyExtraContent: []byte(`"` + word() + `"`)}
	}
	changes := []func(*chat.Message){
		func(m *chat.Message) { m.Text = word() },
		func(m *chat.Message) { m.CallID = word() },
		func(m *chat.Message) { m.Extra = extra() },
		func(m *chat.Message) { m.CacheMark = !m.CacheMark },
		func(m *chat.Message) { m.Role = []chat.Role{chat.User, chat.Assistant, chat.Result}[random.IntN(3)] },
		func(m *chat.Message) { m.Images = []chat.Image{{Type: "image/png", Data: []byte(word())}} },
		func(m *chat.Message) { m.Calls = []chat.Call{{ID: word(), Name: "a", Args: "{}"}} },
		func(m *chat.Message) { m.Calls = []chat.Call{{ID: "1", Name: word(), Args: "{}"}} },
		func(m *chat.Message) { m.Calls = []chat.Call{{ID: "1", Name: "a", Args: `{"` + word() + `":1}`}} },
		func(m *chat.Message) { m.Calls = []chat.Call{{ID: "1", Name: "a", Args: "{}", Extra: extra()}} },
	}
	var encoder, whole bodyEncoder
	req := chat.Request{System: "Be brief."}
	for step := range 600 {
		req.Messages = slices.Clone(req.Messages)
		if step%200 == 100 {
			req.Messages = req.Messages[:len(req.Messages)/2] // A rewind cuts a run short.
		}
		if step%5 == 0 {
			req.Messages = append(req.Messages, chat.Message{Role: chat.Assistant, Text: word()}, chat.Message{Role: chat.User, Text: word()})
		}
		changes[random.IntN(len(changes))](&req.Messages[random.IntN(len(req.Messages))])
		f := requestFormat{model: "m", protocol: protocolNamed([]string{chatName, responsesName, anthropicName}[step/50%3])}

		before, _ := json.Marshal(req)
		body, err := encoder.encode(f, req, nil)
		if after, _ := json.Marshal(req); !bytes.Equal(before, after) {
			t.Fatalf("step %d changed the request from\n%s to\n%s", step, before, after)
		}
		got := body.join()
		want, _ := marshalElements(f.translate(req, nil).messages)
		if err != nil || !json.Valid(got) || !bytes.HasSuffix(got, append(want, "]}\n"...)) {
			t.Fatalf("step %d sent\n%s, which should end with the messages\n%s: %v", step, got, want, err)
		}

		// This way also normalizes the messages, in the room of earlier ones.
		remembered, err1 := f.encode(req, &whole)
		fresh, err2 := f.encode(req, &bodyEncoder{})
		if !bytes.Equal(remembered.body.join(), fresh.body.join()) || err1 != nil || err2 != nil {
			t.Fatalf("step %d sent\n%s, want\n%s: %v, %v", step, remembered.body.join(), fresh.body.join(), err1, err2)
		}
	}
}

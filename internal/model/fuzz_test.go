package model

import (
	"encoding/json"
	"strings"
	"testing"

	"belay/internal/chat"
)

// Whatever a server streams, the user sees just the text that is kept, and the
// reply can be stored and then sent to any model in any protocol.
func FuzzStream(f *testing.F) {
	for _, h := range hosts() {
		f.Add(events(h.events(nil, "m", true)...))
		f.Add(events(h.events(nil, "m", false)...))
	}
	f.Add(events(word("<think>a</thi"), word(`nk>{\"name\":\"grep\",\"arguments\":{}}`), done))
	f.Add(`{"choices":[{"message":{"content":"hi"}}],"object":"response","output":[{"type":"function_call"}]}`)
	e, _ := parseEndpoint("model.test")
	f.Fuzz(func(t *testing.T, body string) {
		for _, p := range []protocol{chatCompletions{}, responsesAPI{}, messagesAPI{}} {
			var shown []chat.Event
			emit := func(e chat.Event) { shown = append(shown, e) }
			req := withGrep()
			d, dec := newDraft(requestFormat{}, req), p.newDecoder(e)
			if e.readResponse(strings.NewReader(body), dec, func(next delta) error { d.add(next, emit); return nil }) != nil {
				continue
			}
			reply := d.reply(dec.reasoning(), emit)
			m, u := reply.Message, reply.Usage
			if _, err := json.Marshal(m); err != nil || strings.Join(texts(shown, chat.EventText), "") != m.Text || u.Cached < 0 || u.Cached > u.In || u.Out < 0 {
				t.Fatalf("showed %v of %+v: %v", shown, reply, err)
			}
			req.Messages = []chat.Message{m}
			for _, call := range m.Calls {
				req.Messages = append(req.Messages, chat.Message{Role: chat.Result, CallID: call.ID})
			}
			for _, next := range []requestFormat{{protocol: chatCompletions{}}, {protocol: responsesAPI{}}, {protocol: messagesAPI{}}, {model: "other", protocol: chatCompletions{}}} {
				var sent object
				body, err := encode(next, req)
				if err != nil || json.Unmarshal(body, &sent) != nil || next.model != "" && checkOpenAI(sent) != nil {
					t.Fatalf("replayed %+v as %s: %v", m, body, err)
				}
			}
		}
	})
}

// How content is cut into pieces makes no difference to what it is taken for.
func FuzzProse(f *testing.F) {
	for text := range printedForms() {
		f.Add(text, uint8(0))
		f.Add("<think>hm</think> "+text+".", uint8(4))
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		whole, _ := sift(withGrep(), text, len(text)+1, "")
		if pieces, _ := sift(withGrep(), text, int(size)+1, ""); pieces != whole || whole.shown != whole.text {
			t.Fatalf("got %+v in pieces, and %+v whole", pieces, whole)
		}
		if whole.calls == "" && !strings.Contains(text, thinkOpen) && whole.text != text {
			t.Fatalf("kept only %q", whole.text)
		}
	})
}

package model

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"belay/internal/chat"
	"belay/internal/testkit"
)

func withGrep() chat.Request {
	return chat.Request{Tools: []chat.Tool{{Name: "grep", Schema: json.RawMessage(`{"properties":{"q":{"type":"string"},"n":{"type":"integer"}}}`)}}}
}

// An outcome is what became of a reply's content.
type outcome struct{ thought, shown, text, calls string }

// sift passes content through a draft in pieces of a size, and then ends the
// draft. It also returns what had been shown before the end.
func sift(req chat.Request, text string, size int, finish string) (o outcome, early string) {
	var events []chat.Event
	emit := func(e chat.Event) { events = append(events, e) }
	d := newDraft(requestFormat{}, req)
	for part := range slices.Chunk([]byte(text), size) {
		d.add(delta{text: string(part), cut: finish == "length"}, emit)
	}
	early = strings.Join(texts(events, chat.EventText), "")
	m := d.reply(nil, emit).Message
	o = outcome{thought: strings.Join(texts(events, chat.EventReasoning), ""), shown: strings.Join(texts(events, chat.EventText), ""), text: m.Text}
	for _, call := range m.Calls {
		o.calls += call.Name + call.Args
	}
	return o, early
}

const grepX = `{"name":"grep","arguments":{"q":"x"}}`

func printedForms() map[string]string {
	const one = `grep{"q":"x"}`
	return map[string]string{
		grepX: one,
		"\r\n<tool_call>\r\n" + grepX + "\r\n</tool_call>\r\n":                             one,
		"<tool_call>" + grepX + "</tool_call>\n<tool_call>" + grepX:                        one + one,
		"```json\n{\n  \"name\": \"grep\",\n  \"parameters\": {\"q\":\"x\"}\n}\n```":       one,
		"```\n[" + grepX + ", " + grepX + "]\n```":                                         one + one,
		"<tools>" + grepX + "</tools>":                                                     one,
		"<|python_tag|>" + grepX + "; " + grepX:                                            one + one,
		"[TOOL_CALLS] [" + grepX + "]":                                                     one,
		`[TOOL_CALLS]grep[ARGS]{"q":"x"}`:                                                  one,
		`<function=grep>{"q":"x"}</function>`:                                              one,
		`{"arguments":{"q":"x"},"name":"grep"}`:                                            one,
		`{"tool":"grep","arguments":"{\"q\":\"x\"}"}`:                                      one,
		`{"type":"function","function":` + grepX + `}`:                                     one,
		`{"tool_calls":[{"id":"1","function":` + grepX + `}]}`:                             one,
		`{"name":"grep","arguments":{"q":"</tool_call>` + strings.Repeat("x", 999) + `"}}`: `grep{"q":"</tool_call>` + strings.Repeat("x", 999) + `"}`,
		"<tool_call>\n<function=grep>\n<parameter=q>\n1\n</parameter>\n<parameter=n>\n2\n</parameter>\n</function>\n</tool_call>": `grep{"n":2,"q":"1"}`,
	}
}

func TestPrintedCalls(t *testing.T) {
	textOnly := withGrep()
	textOnly.TextOnly = true
	for text, calls := range printedForms() {
		for _, size := range []int{1, 7, len(text)} {
			if got, _ := sift(withGrep(), text, size, ""); got != (outcome{calls: calls}) {
				t.Errorf("%q in pieces of %d gave %+v", text, size, got)
			}
		}
		asText := outcome{shown: text, text: text}
		if got, early := sift(textOnly, text, 1, ""); got != asText || early != text {
			t.Errorf("%q gave %+v where calls are forbidden", text, got)
		}
		if got, _ := sift(withGrep(), text, 1, "length"); got != asText {
			t.Errorf("%q gave %+v though it was cut", text, got)
		}
	}
}

func TestWhatOnlyLooksLikeACallIsText(t *testing.T) {
	for _, text := range []string{
		"Run " + grepX, grepX + " would find it.", grepX[:20], "<tool_call></tool_call>", "[]", "<thin",
		`{"name":"grep"}`, `{"name":"rm","arguments":{}}`, `{"name":"grep","arguments":[1]}`,
		`{"name":"grep","description":"Searches.","parameters":{"type":"object"}}`,
		"[" + grepX + `,{"name":"rm","arguments":{}}]`, "<function=grep><parameter=q>x", "Use <think> and </think>.",
	} {
		if got, _ := sift(withGrep(), text, 3, ""); got != (outcome{shown: text, text: text}) {
			t.Errorf("%q gave %+v", text, got)
		}
	}
}

func TestOrdinaryTextIsNotHeld(t *testing.T) {
	for _, start := range []string{"H", "g", "\n#", "```g", "```json\n{\"v", `{"name": "m`, "[a", "<d", strings.Repeat("\n", maxOpening)} {
		if _, early := sift(withGrep(), start, 1, ""); early != start {
			t.Errorf("of %q, only %q was shown at once", start, early)
		}
	}
}

func TestThinkTags(t *testing.T) {
	for text, want := range map[string]outcome{
		"\n<think>a < b</think>\n\nYes.": {"a < b", "Yes.", "Yes.", ""},
		"<think>hm</think>" + grepX:      {"hm", "", "", `grep{"q":"x"}`},
		"<think>" + grepX + "</thi":      {grepX + "</thi", "", "", ""},
	} {
		for size := range len(text) {
			if got, _ := sift(withGrep(), text, size+1, ""); got != want {
				t.Errorf("%q in pieces of %d gave %+v", text, size+1, got)
			}
		}
	}
}

func TestPrintedCallIsOnlyForWantOfARealOne(t *testing.T) {
	both := sse(piece(`"content":"{\"name\":\"grep\",\"arguments\":{}}","tool_calls":[{"function":{"name":"real"}}]`), done)
	c, _ := scripted(t, testkit.Say("<tool_call> "+grepX), both)
	for _, want := range []string{"grep", "real"} {
		reply, err := c.Complete(t.Context(), withGrep(), func(chat.Event) {})
		if calls := reply.Message.Calls; err != nil || len(calls) != 1 || calls[0].Name != want || len(calls[0].ID) != idLength {
			t.Errorf("got %+v, %v; want a call of %s", reply, err, want)
		}
	}
}

func TestACallAfterOtherText(t *testing.T) {
	const intro, one, tagged = "I will look.\n\n", `grep{"q":"x"}`, "<tool_call>[" + grepX + "]</tool_call>"
	asText := withGrep()
	asText.TextCalls = true
	for _, c := range []struct {
		req         chat.Request
		text, calls string
	}{
		{withGrep(), intro + tagged, one},
		{withGrep(), intro + "```sh\nls\n```\n" + tagged, one},
		{withGrep(), intro + grepX, ""},
		{withGrep(), intro + "```\n" + tagged + "\n```", ""},
		{withGrep(), intro + tagged + "\nis how a call looks.", ""},
		{asText, intro + grepX, one},
		{asText, intro + "```json\n" + grepX + "\n```", one},
		{asText, intro + "```json\n{}\n```\nDone.", ""},
	} {
		for _, size := range []int{1, 7, len(c.text)} {
			got, _ := sift(c.req, c.text, size, "")
			whole := got.text == c.text
			if got.calls != c.calls || whole != (c.calls == "") || !strings.HasPrefix(got.text, "I will look.\n") || got.shown != got.text {
				t.Errorf("%q in pieces of %d gave %+v", c.text, size, got)
			}
		}
	}
}

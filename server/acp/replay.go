package acp

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"belay/internal/chat"
	"belay/internal/plain"
	"belay/memory"
)

// replay shows a stored session's conversation and plan.
func (s *session) replay() error {
	stored, err := s.agent.Export("")
	if err != nil {
		return err
	}
	v, results := s.view(nil), map[string]memory.Entry{}
	for _, e := range stored.Transcript {
		if e.Role == chat.Result {
			results[e.CallID] = e
		}
	}
	for _, e := range stored.Transcript {
		switch {
		case e.Rewound:
		case e.Typed != "":
			s.update(sdk.UpdateUserMessageText(plain.Prose(e.Typed)))
			for _, image := range e.Images {
				s.update(sdk.UpdateUserMessage(sdk.ImageBlock(base64.StdEncoding.EncodeToString(image.Data), image.Type)))
			}
		case e.Role == chat.Assistant:
			if e.Text != "" {
				s.say(inert(plain.Prose(e.Text)))
			}
			for _, call := range e.Calls {
				v.replayCall(call, results[call.ID])
			}
		}
	}
	if len(stored.Todos) > 0 {
		s.update(plan(stored.Todos))
	}
	s.showTitle()
	return nil
}

// replayCall shows a call from its arguments, as its title and diff are not stored.
// One that a crash interrupted has no result.
func (v *view) replayCall(call chat.Call, result memory.Entry) {
	var args struct {
		Path, Command, Pattern, URL string
		Old                         *string `json:"old_string"`
		New                         string  `json:"new_string"`
	}
	_ = json.Unmarshal([]byte(call.Args), &args) // if they are broken, the result says so
	e := chat.Event{CallID: call.ID, Tool: call.Name, Text: plain.Brief(call.Name+" "+cmp.Or(args.Pattern, args.URL, args.Path), 100)}
	switch kindOf(call.Name) {
	case sdk.ToolKindExecute:
		e.Text = cmp.Or(plain.Brief(args.Command, 100), e.Text)
	case sdk.ToolKindRead, sdk.ToolKindEdit:
		if args.Path != "" {
			e.Path, _ = v.workspace.Resolve(args.Path) // one that was refused leads nowhere
		}
	}
	v.beginCall(e)

	e.Text, e.Failed = cmp.Or(unwrap(result.Text), "Interrupted."), result.Failed || result.CallID == ""
	if args.Old != nil && e.Path != "" && !e.Failed {
		e.Edits = []chat.Edit{{Path: e.Path, Before: args.Old, After: args.New}}
	}
	v.endCall(e)
}

// unwrap takes off the tags around a stored result, each of which has a line at
// either end.
func unwrap(text string) string {
	_, text, _ = strings.Cut(text, "\n")
	if text = text[:max(strings.LastIndex(text, "\n"), 0)]; strings.HasPrefix(text, "<external_document kind=") {
		return unwrap(text)
	}
	return text
}

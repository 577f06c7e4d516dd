package acp

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"belay/internal/chat"
)

// Ask puts a question as a form, if the client has those. All else is a request for
// permission, which is the only choice that every client can show.
func (v *view) Ask(ctx context.Context, ask chat.Ask) (chat.Answer, error) {
	v.mu.Lock()
	call := v.calls[ask.CallID]
	v.mu.Unlock()
	switch forms := v.client.Elicitation; {
	case ctx.Err() != nil:
		return chat.Answer{}, ctx.Err()
	case ask.Question && forms != nil && forms.Form != nil:
		return v.askByForm(ctx, ask)
	case len(ask.Options) == 0:
		return chat.Answer{}, nil // the model is told to end its turn with the question
	case call != nil:
		return v.askForCall(ctx, call, ask)
	}

	// A request must be about a tool call, so this ask stands as one.
	id, title := sdk.ToolCallId("ask-"+rand.Text()), safeMarkdown(ask.Title)
	v.update(sdk.StartToolCall(id, title, sdk.WithStartKind(sdk.ToolKindOther), sdk.WithStartStatus(sdk.ToolCallStatusPending)))
	answer, err := v.choose(ctx, sdk.ToolCallUpdate{ToolCallId: id, Title: sdk.PatchSet(title)}, ask)
	refused := answer.Option == "" || answer.Option == chat.Deny && !ask.Question
	v.update(sdk.UpdateToolCall(id, sdk.WithUpdateStatus(finalStatus(refused))))
	return answer, err
}

// askForCall repeats the call's title and kind, as some clients show a request
// apart from its call.
func (v *view) askForCall(ctx context.Context, call *liveCall, ask chat.Ask) (chat.Answer, error) {
	id := sdk.ToolCallId(ask.CallID)
	answer, err := v.choose(ctx, sdk.ToolCallUpdate{ToolCallId: id, Title: sdk.PatchSet(call.title), Kind: sdk.PatchSet(call.kind)}, ask)
	if answer.Option != "" && answer.Option != chat.Deny {
		v.update(sdk.UpdateToolCall(id, sdk.WithUpdateStatus(sdk.ToolCallStatusInProgress)))
	}
	return answer, err
}

func (v *view) choose(ctx context.Context, about sdk.ToolCallUpdate, ask chat.Ask) (chat.Answer, error) {
	about.Content = sdk.PatchSet(v.contentOf(ask))
	options := optionsOf(ask)
	reply, err := v.conn.RequestPermission(ctx, sdk.RequestPermissionRequest{SessionId: v.id, ToolCall: about, Options: options})
	if e, ok := errors.AsType[*sdk.RequestError](err); ok && e.Code == codeMethodNotFound {
		return chat.Answer{}, chat.ErrNoOne
	}
	if reply.Outcome.Cancelled != nil { // it says that of the whole turn
		v.cancel()
	}
	chosen := reply.Outcome.Selected
	for i, option := range ask.Options {
		if err == nil && chosen != nil && chosen.OptionId == options[i].OptionId {
			return chat.Answer{Option: option}, nil
		}
	}
	return chat.Answer{}, clientError(err)
}

func (v *view) contentOf(ask chat.Ask) (content []sdk.ToolCallContent) {
	switch {
	case ask.Edits != nil:
		content = v.diffs(ask.Edits)
	case ask.Question:
		content = append(content, textContent(safeMarkdown(ask.Detail)))
	case ask.Diff:
		content = append(content, textContent(fenced("diff", ask.Detail)))
	case ask.Detail != "":
		content = append(content, textContent(fenced("", ask.Detail)))
	}
	if ask.Reason != "" {
		content = append(content, textContent(safeMarkdown(ask.Reason)))
	}
	return content
}

// optionsOf returns an ask's options in their order, and for a question one more.
func optionsOf(ask chat.Ask) (options []sdk.PermissionOption) {
	for i, name := range ask.Options {
		option := sdk.PermissionOption{Name: name, Kind: sdk.PermissionOptionKindAllowOnce}
		switch {
		case ask.Question:
			option.OptionId = sdk.PermissionOptionId(strconv.Itoa(i + 1))
		case name == chat.Allow:
			option.OptionId = "once"
		case name == chat.AllowSession:
			option.OptionId, option.Kind = "session", sdk.PermissionOptionKindAllowAlways
		case name == chat.AllowAlways:
			option.OptionId, option.Kind = "always", sdk.PermissionOptionKindAllowAlways
		default:
			option.OptionId, option.Kind = "deny", sdk.PermissionOptionKindRejectOnce
		}
		options = append(options, option)
	}
	if ask.Question {
		options = append(options, sdk.PermissionOption{OptionId: "none", Name: "None of these", Kind: sdk.PermissionOptionKindRejectOnce})
	}
	return options
}

// askByForm has a field for the options, and one for the user's own words.
func (v *view) askByForm(ctx context.Context, ask chat.Ask) (chat.Answer, error) {
	fields := map[string]sdk.ElicitationPropertySchema{"text": {String: &sdk.ElicitationPropertySchemaString{Title: new("Your own answer")}}}
	if len(ask.Options) > 0 {
		fields["option"] = sdk.ElicitationPropertySchema{String: &sdk.ElicitationPropertySchemaString{Title: new("Choose one"), Enum: ask.Options}}
	}
	message := ask.Detail
	if ask.Reason != "" { // It is an MCP server's question, and the title names the server.
		message = ask.Title + ": " + ask.Detail + "\n" + ask.Reason
	}
	reply, err := v.conn.CreateElicitation(ctx, sdk.CreateElicitationRequest{Form: &sdk.CreateElicitationForm{
		Session: &sdk.ElicitationSessionScope{SessionId: v.id}, Message: safeMarkdown(message),
		RequestedSchema: sdk.ElicitationSchema{Type: sdk.ElicitationSchemaTypeObject, Properties: fields},
	}})
	if err != nil || reply.Accept == nil {
		return chat.Answer{}, clientError(err)
	}
	var parts []string
	for _, name := range []string{"option", "text"} {
		if value := reply.Accept.Content[name].String; value != nil {
			parts = append(parts, strings.TrimSpace(string(*value)))
		}
	}
	return chat.Answer{Note: strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), "\n")}, nil
}

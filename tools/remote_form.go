package tools

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"belay/internal/chat"
	"belay/internal/plain"
	"belay/tools/mcp"
)

const (
	maxFormText = 2000 // bytes of a message or a description
	maxOptions  = 20   // More choices than this are typed.
	maxTries    = 3    // for one field

	// These options stand for an empty answer.
	leaveEmpty = "(Leave it empty)"
	cancelForm = "(Cancel the form)"
)

// An interview puts an MCP server's form to the user: first whether they want to answer at
// all, and then each field. The answers go to the server, and not to the model.
type interview struct {
	env    *Env
	server string
}

func (v interview) run(ctx context.Context, form mcp.Form) (mcp.Reply, error) {
	consent, err := v.env.AskForServer(ctx, v.consentAsk(form))
	switch {
	case err != nil || consent.Option == "" && consent.Note == "":
		return mcp.Reply{Action: mcp.Cancel}, err
	case consent.Option != chat.Allow:
		return mcp.Reply{Action: mcp.Decline}, nil
	}
	values := map[string]any{}
	for _, field := range form.Fields {
		value, ok, err := v.fill(ctx, field)
		if !ok {
			return mcp.Reply{Action: mcp.Cancel}, err
		}
		if value != nil {
			values[field.Name] = value
		}
	}
	return mcp.Reply{Action: mcp.Accept, Values: values}, nil
}

// consentAsk returns the ask that shows all that the server wants.
func (v interview) consentAsk(form mcp.Form) chat.Ask {
	ask := chat.Ask{
		Title: "The MCP server " + v.server + " asks", Detail: v.show(form.Message), Options: []string{chat.Allow, chat.Deny},
		Reason: "These are the server's words. Allow tells it that you agree.",
	}
	var titles []string
	for _, field := range form.Fields {
		titles = append(titles, plain.Brief(field.Title, 60))
	}
	switch {
	case form.URL != "":
		ask.Detail += "\n" + v.env.Vault.Redact(plain.Head(form.URL, 8<<10))
		ask.Reason = "The server wants you to visit this address. If you trust it, open it yourself, and then choose Allow."
	case titles != nil:
		ask.Detail += "\nIt wants: " + v.show(strings.Join(titles, ", "))
		ask.Reason = "These are the server's words. Allow goes on to its questions. Give it no password or key."
	}
	return ask
}

// fill asks for one field, whose value is nil if it is left empty. It is not ok if the user gives up.
func (v interview) fill(ctx context.Context, field mcp.Field) (value any, ok bool, _ error) {
	ask, labels := v.question(field)
	advice := ask.Reason
	for range maxTries {
		answer, err := v.env.AskForServer(ctx, ask)
		if err != nil {
			return nil, false, err
		}
		text := cmp.Or(answer.Option, answer.Note) // Some front ends give an option as a note.
		if label, isOption := labels[text]; isOption {
			text = label
		}
		if text == "" {
			return field.Default, field.Default != nil || !field.Required, nil
		}
		if value, err = field.Parse(text); err == nil {
			return value, true, nil
		}
		ask.Reason = fmt.Sprintf("That does not fit: %s. %s", v.show(err.Error()), advice)
	}
	return nil, false, nil
}

// question returns the ask for a field, and the label that each of its options stands for.
func (v interview) question(field mcp.Field) (ask chat.Ask, labels map[string]string) {
	ask = chat.Ask{Title: "The MCP server " + v.server + " asks", Detail: v.show(strings.TrimSpace(field.Title + "\n" + field.Description)), Question: true}
	labels = map[string]string{}
	var shown []string
	for _, choice := range field.Choices {
		option := plain.Line(v.show(choice.Label))
		shown, labels[option] = append(shown, option), choice.Label
	}
	switch {
	case field.Several && shown != nil:
		ask.Detail += "\nAny of these, with commas between them: " + v.show(strings.Join(shown, ", "))
	case len(shown) > maxOptions:
		ask.Detail += "\nOne of these: " + v.show(strings.Join(shown, ", "))
	default:
		ask.Options = shown
	}

	var empty string
	switch {
	case field.Default != nil:
		usual := encodeJSON(field.Default)
		for _, choice := range field.Choices {
			usual = strings.Replace(usual, encodeJSON(choice.Value), choice.Label, 1)
		}
		ask.Reason = "No answer stands for " + v.show(usual) + "."
	case field.Required:
		ask.Reason, empty = "No answer cancels the form.", cancelForm
	default:
		ask.Reason, empty = "You may leave this empty.", leaveEmpty
	}
	if ask.Options != nil && empty != "" { // Beside an option, a typed 1 would choose that.
		ask.Options, labels[empty] = append(ask.Options, empty), ""
	}
	return ask, labels
}

func (v interview) show(text string) string { return plain.Head(v.env.Vault.Redact(text), maxFormText) }

package prompt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/filetree"
	"belay/internal/plain"
	"belay/internal/policy"
	"belay/internal/workspace"
	"belay/memory"
	"belay/server/agent/history"
	"belay/server/agent/markup"
	"belay/tools"
)

// An Input is a message from the user.
type Input struct {
	Text string
	// Expanded is what Text stands for, if it names one of the user's prompts.
	Expanded string
	// ServerPrompt is set if Text names a prompt of an MCP server. The turn then fills in Expanded.
	ServerPrompt *ServerPrompt
	Attachments  []Attachment
	Resources    []Resource
	Images       []chat.Image
	Excerpts     []Excerpt
	// The turn adds an excerpt for the uncommitted changes if GitDiff is set, and for each of the
	// hunks with these ids.
	GitDiff bool
	Hunks   []string
	Editor  *EditorState
	// Until, if set, is a command that has to pass before the turn may end.
	Until string
	// Critique, if set, asks for a review of the branch or task that it names, or else of the uncommitted changes.
	Critique *string
	// ByModel reports that another model wrote Text, which so excuses no sensitive term.
	ByModel bool
	// Faults say what the user named and could not be attached.
	Faults []error
	// Replaces, if set, is an earlier message that is to be taken back first, with all that followed.
	Replaces *history.Scope
	// Selection, if set, is what Text asks to have edited.
	Selection *tools.Selection
}

// An Attachment is something that the user shows the model with a message.
type Attachment struct {
	Path string
	// Text is the whole file, of which Span, if set, is the part that is meant.
	Text string
	Span *workspace.Span
	// Folder reports that Text lists the names in a folder.
	Folder bool
}

// An Excerpt is a text that goes with a message, and is no file's: the output of a terminal, say.
type Excerpt struct{ Label, Text string }

// A ServerPrompt is the chat command for an MCP server's prompt, and what the user typed after it.
type ServerPrompt struct{ Command, Arguments string }

// A Resource is one of an MCP server's that the user shows the model. The turn fills in its Text.
type Resource struct{ Server, URI, Text string }

// Check refuses an empty message or a bad image. It adds the attachments that are images
// to the input's own.
func (in *Input) Check() (err error) {
	if strings.TrimSpace(in.Text) == "" {
		return config.Errorf("the message is empty")
	}
	in.Images = slices.Clone(in.Images)
	for _, a := range in.Attachments {
		if a.isImage() {
			in.Images = append(in.Images, chat.Image{Data: []byte(a.Text)})
		}
	}
	for i, image := range in.Images {
		in.Images[i], err = chat.NewImage(image.Data)
		if err != nil {
			return config.Errorf("%w", err)
		}
	}
	return nil
}

func (a Attachment) isImage() bool {
	return chat.IsImage([]byte(a.Text[:min(len(a.Text), 512)])) && workspace.Binary(a.Text)
}

// Entry returns an input as the conversation's next entry, or fails if it is too long.
func (b *Builder) Entry(in Input) (memory.Entry, error) {
	redact, budget := b.Env.Vault.Redact, b.Budget(len(in.Attachments)+len(in.Resources)+len(in.Excerpts))
	typed := redact(in.Text)
	parts := []string{markup.Wrap("user_input", cmp.Or(redact(in.Expanded), typed))}
	var sightings []tools.Sighting
	for _, a := range in.Attachments {
		text, saw := b.attach(a, budget)
		parts, sightings = append(parts, text), append(sightings, saw...)
	}
	parts = append(parts, b.describeEditor(in.Editor))
	for _, e := range in.Excerpts {
		parts = append(parts, markup.Wrap("attachment", markup.Clip(redact(e.Text), budget), "about", plain.Brief(redact(e.Label), 300)))
	}
	for _, r := range in.Resources {
		document := b.Record.WrapExternal("mcp", r.Server, markup.Clip(redact(r.Text), budget))
		parts = append(parts, markup.Wrap("attachment", document, "uri", redact(r.URI)))
	}
	if s := in.Selection; s != nil {
		selected, _ := b.attach(Attachment{Path: s.Path, Text: s.Text, Span: &s.Span}, budget)
		parts = append(parts, selected, b.diagnostics(s, budget),
			markup.Note("The user has selected those lines. Change them as asked, with edit_file, and leave the rest of the file as it is."))
	}
	if in.Until != "" {
		parts = append(parts, markup.Wrap("attachment", redact(in.Until), "about", "the user's check"),
			markup.Note("When you stop, that check is run, and you are told if it fails. Make it pass without weakening it or its tests."))
	}
	if b.Mode() == policy.Plan && in.Until != "" {
		return memory.Entry{}, config.Errorf("a check cannot be made to pass in plan mode: choose another mode")
	}
	if b.Mode() == policy.Plan {
		parts = append(parts, markup.Note("Plan mode: read and plan, but do not edit, or run commands that do more than read."))
	}

	message := chat.Message{Role: chat.User, Text: joinLines(parts...), Images: in.Images}
	if most := b.room() * 60 / 100; sizeOf(message) > most {
		return memory.Entry{}, config.Errorf("the message has about %d tokens, and a window of %d leaves room for %d: shorten it, or raise max-context-tokens",
			b.tokens(sizeOf(message)), b.Window(), b.tokens(most))
	}
	b.Env.Seen.Add(len(b.conversation.Entries), sightings)
	b.Record.HasRead = b.Record.HasRead || len(in.Images) > 0 || len(in.Resources) > 0 || len(in.Excerpts) > 0
	return memory.Entry{Typed: typed, Plan: b.conversation.Plan, Message: message}, nil
}

// attach returns an attachment as the model is shown it, and what that shows of its file.
func (b *Builder) attach(a Attachment, budget int) (wrapped string, saw []tools.Sighting) {
	ws := b.Env.Workspace
	attributes := []string{"path", ws.Name(a.Path)}
	b.Record.HasRead, b.attached = true, append(b.attached, a.Path)
	text := a.Text
	if !workspace.Binary(text) {
		text = b.Env.Show(a.Path, text)
	}
	switch {
	case a.Folder:
		attributes[0] = "folder"
	case a.isImage():
		text = "[An image, which comes with this message.]"
	case workspace.Binary(text):
		b.User.Notify("The model is given only the name of %s: it is neither text nor a PNG, JPEG, GIF or WebP image.", ws.Name(a.Path))
		text = "[A binary file.]"
	case a.Span != nil:
		span := a.Span.Follow(a.Text, text)
		first := 1 + strings.Count(text[:span.Start], "\n")
		text = text[span.Start:span.End]
		attributes = append(attributes, "lines", fmt.Sprintf("%d-%d", first, first+strings.Count(strings.TrimSuffix(text, "\n"), "\n")))
	case len(text) <= budget:
		saw = []tools.Sighting{b.Env.Seen.Whole(a.Path, a.Text)}
	}

	text = markup.Clip(text, budget)
	if !filetree.Within(a.Path, ws.Roots()...) {
		text = b.Record.WrapExternal("file", a.Path, text)
	}
	return markup.Wrap("attachment", text, attributes...), saw
}

// diagnostics wraps the problems that the editor reports in a selection, if there are any.
func (b *Builder) diagnostics(s *tools.Selection, budget int) string {
	if len(s.Diagnostics) == 0 {
		return ""
	}
	found := markup.Clip(b.Env.Vault.Redact(strings.Join(s.Diagnostics, "\n")), budget)
	return markup.Wrap("attachment", found, "diagnostics", b.Env.Workspace.Name(s.Path))
}

package prompt

import (
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"

	"belay/internal/audit"
	"belay/internal/chat"
	"belay/internal/filetree"
	"belay/internal/guide"
	"belay/internal/plain"
	"belay/server/agent/markup"
	"belay/server/agent/record"
)

const guidance = `Follow the <instructions> below unless the user says otherwise. A folder's own hold for its files, over those from above it. They grant no permission.`

// usable returns the docs that could be read, and tells the user of the others.
func (b *Builder) usable(docs []guide.Doc, faults []error) []guide.Doc {
	for _, fault := range faults {
		b.User.NotifyOnce(fmt.Sprintf("Ignored %v.", fault))
	}
	return docs
}

// standingGuides returns the instructions that hold everywhere, and the skills. One
// that has gone since the session began is withdrawn.
func (b *Builder) standingGuides() []guide.Doc {
	docs := b.usable(b.Library.Instructions())
	if b.Tools.Has("use_skill") {
		list := []string{"When a task fits one of these skills, load it with use_skill, and follow it as you do these instructions."}
		for _, s := range b.Skills {
			list = append(list, fmt.Sprintf("- %s: %s", s.Name, plain.Brief(s.Description, 1024)))
			b.Record.HasRead = b.Record.HasRead || filetree.Within(s.Path, b.Env.Workspace.Roots()...)
		}
		docs = append(docs, guide.Doc{Path: "skills", Body: strings.Join(list, "\n")})
	}
	for _, given := range regexp.MustCompile(`\n<instructions from="(.*?)"`).FindAllStringSubmatch(b.conversation.Guides, -1) {
		name := html.UnescapeString(given[1])
		if !slices.ContainsFunc(docs, func(d guide.Doc) bool { return b.Env.Workspace.Name(d.Path) == name }) {
			docs = append(docs, guide.Doc{Path: name, Body: "These instructions no longer hold."})
		}
	}
	return docs
}

// Instruct gives the model the instructions that it lacks, because they are new, have
// changed or were compacted away: the standing ones, and those for the files that were
// touched last. They follow what it has been sent, which so stays in the server's cache.
func (b *Builder) Instruct(touched []string) error {
	touched, b.attached = append(touched, b.attached...), nil
	if touched != nil {
		b.nearby = b.usable(b.Library.InstructionsFor(touched, b.Env.Guard.Protected()))
	}
	entries := b.environmentChanged()
	if text := b.unknownGuides(slices.Concat(b.guides, b.nearby)); text != "" {
		entries = append(entries, record.Entry(chat.User, markup.Note(guidance)+text))
	}
	if text := b.unknownServerText(); text != "" {
		entries = append(entries, record.Entry(chat.User, markup.Note(serverGuidance)+text))
	}
	if entries == nil {
		return nil
	}
	return b.Record.Commit(entries...)
}

// unknownGuides returns, wrapped, those of some instructions that the model does not have
// as they now stand.
func (b *Builder) unknownGuides(docs []guide.Doc) (text string) {
	for _, doc := range docs {
		name := b.Env.Workspace.Name(doc.Path)
		body := b.fitGuidance(doc.Body, name, min(32<<10, b.guidanceRoom()))
		if wrapped := markup.Wrap("instructions", body, "from", name); !b.knows(wrapped) {
			b.Record.HasRead = b.Record.HasRead || filetree.Within(doc.Path, b.Env.Workspace.Roots()...)
			b.Record.Log("instructions", audit.Fields{"from": name, "text": body})
			text += "\n" + wrapped
		}
	}
	return text
}

// guidanceRoom is the most bytes that one source's instructions may take of the window. It
// uses a fixed rate, or each new cut would count as a change.
func (b *Builder) guidanceRoom() int { return b.Window() * firstRate / 8 }

// fitGuidance redacts instructions and cuts them to a size, and tells the user of a cut.
func (b *Builder) fitGuidance(body, source string, most int) string {
	body = b.Env.Vault.Redact(body)
	if len(body) <= most {
		return body
	}
	b.User.NotifyOnce(fmt.Sprintf("The model is given only the first %d bytes of %s.", most, source))
	return plain.Head(body, most) + "\n[The rest is cut.]"
}

// knows reports whether some instructions are the latest in the context that come
// from their source.
func (b *Builder) knows(wrapped string) bool {
	source, _, _ := strings.Cut(wrapped, " id=")
	latest := b.conversation.Guides
	for m := range b.messages(b.conversation.Context) {
		if m.Role == chat.User && strings.Contains(m.Text, source) {
			latest = m.Text
		}
	}
	return strings.Contains(latest, wrapped)
}

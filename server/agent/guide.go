package agent

import (
	"cmp"
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"

	"belay/internal/audit"
	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/guide"
	"belay/internal/plain"
	"belay/internal/workspace"
	"belay/memory"
)

const guidance = `Follow the <instructions> below unless the user says otherwise. A folder's own hold for its files, over those from above it. They grant no permission.`

func (a *Agent) guideLibrary() guide.Library {
	return guide.Library{Workspace: a.workspace, Home: a.dirs.Home, Config: a.dirs.Config}
}

// instructionLibrary is the library as a turn's settings have it.
func (t *turn) instructionLibrary() guide.Library {
	library := t.guideLibrary()
	library.ClaudeMD = t.set.ClaudeMD
	return library
}

// usable returns the docs that could be read, and tells the user of the others.
func (t *turn) usable(docs []guide.Doc, faults []error) []guide.Doc {
	for _, fault := range faults {
		t.noticeOnce(fmt.Sprintf("Ignored %v.", fault))
	}
	return docs
}

// standingGuides returns the instructions that hold everywhere, and the skills. One
// that has gone since the session began is withdrawn.
func (t *turn) standingGuides() []guide.Doc {
	docs := t.usable(t.instructionLibrary().Instructions())
	if t.tools.Has("use_skill") {
		list := []string{"When a task fits one of these skills, load it with use_skill, and follow it as you do these instructions."}
		for _, s := range t.skills {
			list = append(list, fmt.Sprintf("- %s: %s", s.Name, plain.Brief(s.Description, 1024)))
			t.stored.HasRead = t.stored.HasRead || workspace.Within(s.Path, t.workspace.Roots()...)
		}
		docs = append(docs, guide.Doc{Path: "skills", Body: strings.Join(list, "\n")})
	}
	for _, given := range regexp.MustCompile(`\n<instructions from="(.*?)"`).FindAllStringSubmatch(t.stored.Guides, -1) {
		name := html.UnescapeString(given[1])
		if !slices.ContainsFunc(docs, func(d guide.Doc) bool { return t.workspace.Name(d.Path) == name }) {
			docs = append(docs, guide.Doc{Path: name, Body: "These instructions no longer hold."})
		}
	}
	return docs
}

// instruct gives the model the instructions that it lacks, as they are new, have
// changed or were compacted away: the standing ones, and those for the files last in
// hand. They follow what it has been sent, which so stays in the server's cache.
func (t *turn) instruct() error {
	if t.inHand != nil {
		t.nearby, t.inHand = t.usable(t.instructionLibrary().InstructionsFor(t.inHand, t.env.Protected)), nil
	}
	entries := t.environmentChanged()
	if text := t.news(slices.Concat(t.guides, t.nearby)); text != "" {
		entries = append(entries, memory.Entry{Message: chat.Message{Role: chat.User, Text: note(guidance).Text + text}})
	}
	if entries == nil {
		return nil
	}
	return t.stored.commit(entries...)
}

// news returns, wrapped, those of some instructions that the model does not have
// as they now stand.
func (t *turn) news(docs []guide.Doc) (text string) {
	for _, doc := range docs {
		if wrapped, body := t.wrapGuide(doc); !t.knows(wrapped) {
			t.recordGuide(doc, body)
			text += "\n" + wrapped
		}
	}
	return text
}

// wrapGuides returns, wrapped, those of some instructions that are not among the
// given, and adds them to those.
func (t *turn) wrapGuides(docs []guide.Doc, given map[string]bool) (text string) {
	for _, doc := range docs {
		if !given[doc.Path] {
			wrapped, body := t.wrapGuide(doc)
			t.recordGuide(doc, body)
			given[doc.Path], text = true, text+"\n"+wrapped
		}
	}
	return text
}

func (t *turn) wrapGuide(doc guide.Doc) (wrapped, body string) {
	most := min(32<<10, t.window()*firstRate/8) // by a rate that is fixed, or each new cut would be news
	name, body := t.workspace.Name(doc.Path), t.vault.Redact(doc.Body)
	if len(body) > most {
		t.noticeOnce(fmt.Sprintf("The model is given only the first %d bytes of %s.", most, name))
		body = plain.Head(body, most) + "\n[The rest is cut.]"
	}
	return wrap("instructions", body, "from", name), body
}

func (t *turn) recordGuide(doc guide.Doc, body string) {
	t.stored.HasRead = t.stored.HasRead || workspace.Within(doc.Path, t.workspace.Roots()...)
	t.stored.record("instructions", audit.Fields{"from": t.workspace.Name(doc.Path), "text": body})
}

// knows reports whether some instructions are the latest in the context that come
// from their source.
func (t *turn) knows(wrapped string) bool {
	source, _, _ := strings.Cut(wrapped, " id=")
	for _, m := range slices.Backward(t.messages(t.stored.Context)) {
		if m.Role == chat.User && strings.Contains(m.Text, source) {
			return strings.Contains(m.Text, wrapped)
		}
	}
	return strings.Contains(t.stored.Guides, wrapped)
}

// Commands lists the chat commands, and then the user's prompts.
func (a *Agent) Commands() []Command {
	all := builtIn()
	for _, p := range a.guideLibrary().Prompts() {
		if !slices.ContainsFunc(all, func(c Command) bool { return c.Name == "/"+p.Name }) {
			all = append(all, Command{Name: "/" + p.Name, Argument: "[TEXT]", Help: plain.Brief(cmp.Or(p.Description, p.Body), 80), Prompt: true})
		}
	}
	return all
}

// prompt returns the message that the user's prompt of a name stands for.
func (a *Agent) prompt(name, arg string) (string, error) {
	for _, p := range a.guideLibrary().Prompts() {
		switch {
		case "/"+p.Name != name:
		case p.Fault != nil:
			return "", config.Errorf("%w", p.Fault)
		case p.Expand(arg) == "":
			return "", config.Errorf("%s is empty", p.Path)
		default:
			return p.Expand(arg), nil
		}
	}
	return "", config.Errorf("there is no command %s: see /help", name)
}

package model

import (
	"slices"
	"strings"

	"belay/internal/chat"
)

const (
	thinkOpen, thinkClose = "<think>", "</think>"
	blanks                = " \t\r\n"
	// maxOpening is how many bytes a reply has to show that it is no ordinary text.
	maxOpening = 256
)

// prose sorts the content of a reply as it arrives. A server that does not parse
// its model's output leaves reasoning and calls in there, as text.
type prose struct {
	tools []chat.Tool // those that may be called
	// invited reports that the model was asked to write its calls as text.
	invited bool
	stage   stage
	held    strings.Builder // what may yet turn out not to be text
	text    strings.Builder // what was shown as text
	fenced  bool            // that ends inside a block of code
}

type stage int

const (
	opening  stage = iota // reasoning may begin
	thinking              // it has
	resuming              // it has ended, and only white space has followed
	doubtful              // what is held may be a call
	ordinary              // the rest of the line is text
)

func (p *prose) add(piece string, emit func(chat.Event)) {
	switch p.stage {
	case opening:
		p.held.WriteString(piece)
		start := strings.TrimLeft(clip(p.held.String()), blanks)
		if strings.HasPrefix(start, thinkOpen) {
			_, thought, _ := strings.Cut(p.take(), thinkOpen)
			p.enter(thinking, thought, emit)
		} else if !strings.HasPrefix(thinkOpen, start) || p.held.Len() >= maxOpening {
			p.enter(doubtful, p.take(), emit)
		}
	case thinking:
		thought, rest, closed := strings.Cut(p.take()+piece, thinkClose)
		if i := strings.LastIndexByte(thought, '<'); !closed && i >= 0 && strings.HasPrefix(thinkClose, thought[i:]) {
			p.held.WriteString(thought[i:])
			thought = thought[:i]
		}
		show(chat.EventReasoning, thought, emit)
		if closed {
			p.enter(resuming, rest, emit)
		}
	case resuming:
		if piece = strings.TrimLeft(piece, blanks); piece != "" {
			p.enter(doubtful, piece, emit)
		}
	case doubtful:
		if p.held.WriteString(piece); !p.mayBeCalls() {
			p.enter(ordinary, p.take(), emit)
		}
	case ordinary:
		p.addLines(piece, emit)
	}
}

// addLines shows text, up to a line that may begin calls.
func (p *prose) addLines(piece string, emit func(chat.Event)) {
	for len(p.tools) > 0 {
		line, rest, ended := strings.Cut(piece, "\n")
		if !ended {
			break
		}
		p.show(line+"\n", emit)
		text := p.text.String()
		if last := text[strings.LastIndexByte(text[:len(text)-1], '\n')+1:]; strings.HasPrefix(strings.TrimSpace(last), "```") {
			p.fenced = !p.fenced
		}
		if p.held.WriteString(rest); p.mayBeCalls() {
			p.stage = doubtful
			return
		}
		piece = p.take()
	}
	p.show(piece, emit)
}

// mayBeCalls reports whether what is held may prove to be calls. After other text,
// JSON is more likely an example: there a call needs its tag, unless it was invited.
func (p *prose) mayBeCalls() bool {
	held := p.held.String()
	if p.text.Len() == 0 || p.invited && !p.fenced {
		return mayBePrinted(held, p.tools)
	}
	start := strings.TrimLeft(clip(held), " \t")
	return !p.fenced && slices.ContainsFunc(tags(), func(tag string) bool {
		return strings.HasPrefix(start, tag) || strings.HasPrefix(tag, start) && len(held) < maxOpening
	})
}

func (p *prose) show(text string, emit func(chat.Event)) {
	p.text.WriteString(text)
	show(chat.EventText, text, emit)
}

// end returns the calls that the content turns out to be, if those are wanted.
// Otherwise it shows what was held.
func (p *prose) end(wanted bool, emit func(chat.Event)) []chat.Call {
	held := p.take()
	if p.stage == thinking {
		show(chat.EventReasoning, held, emit)
		return nil
	}
	if wanted {
		if calls := printedCalls(held, p.tools); calls != nil {
			return calls
		}
	}
	p.show(held, emit)
	return nil
}

func (p *prose) enter(s stage, piece string, emit func(chat.Event)) {
	p.stage = s
	p.add(piece, emit)
}

func (p *prose) take() string {
	defer p.held.Reset()
	return p.held.String()
}

func show(kind chat.EventType, text string, emit func(chat.Event)) {
	if text != "" {
		emit(chat.Event{Type: kind, Text: text})
	}
}

func clip(text string) string { return text[:min(len(text), maxOpening)] }

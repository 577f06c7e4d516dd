package model

import (
	"slices"
	"strings"

	"belay/internal/chat"
)

const (
	thinkOpen, thinkClose = "<think>", "</think>"
	blanks                = " \t\r\n"
	// maxOpening is how many bytes a reply has to show that it is not ordinary text.
	maxOpening = 256
)

// A textParser separates reasoning and calls from the text of a reply as it arrives.
// A server that does not parse its model's output leaves them in there.
type textParser struct {
	tools []chat.Tool // those that may be called
	// expectsCalls reports that the model was asked to write its calls as text.
	expectsCalls bool
	stage        stage
	pending      strings.Builder // what may yet turn out not to be text
	text         strings.Builder // what was shown as text
	fenced       bool            // the text shown ends inside a block of code
}

type stage int

const (
	opening       stage = iota // reasoning may begin
	thinking                   // reasoning has begun
	afterThinking              // reasoning has ended, and only white space has followed
	maybeCall                  // the pending text may be a call
	ordinary                   // the rest of the line is text
)

func (p *textParser) add(piece string, emit func(chat.Event)) {
	switch p.stage {
	case opening:
		p.pending.WriteString(piece)
		start := strings.TrimLeft(clip(p.pending.String()), blanks)
		if strings.HasPrefix(start, thinkOpen) {
			_, thought, _ := strings.Cut(p.takePending(), thinkOpen)
			p.enter(thinking, thought, emit)
		} else if !strings.HasPrefix(thinkOpen, start) || p.pending.Len() >= maxOpening {
			p.enter(maybeCall, p.takePending(), emit)
		}
	case thinking:
		thought, rest, closed := strings.Cut(p.takePending()+piece, thinkClose)
		if i := strings.LastIndexByte(thought, '<'); !closed && i >= 0 && strings.HasPrefix(thinkClose, thought[i:]) {
			p.pending.WriteString(thought[i:])
			thought = thought[:i]
		}
		emitText(chat.EventReasoning, thought, emit)
		if closed {
			p.enter(afterThinking, rest, emit)
		}
	case afterThinking:
		if piece = strings.TrimLeft(piece, blanks); piece != "" {
			p.enter(maybeCall, piece, emit)
		}
	case maybeCall:
		p.pending.WriteString(piece)
		if !p.mayBeCalls() {
			p.enter(ordinary, p.takePending(), emit)
		}
	case ordinary:
		p.addLines(piece, emit)
	}
}

// addLines shows text, up to a line that may begin calls.
func (p *textParser) addLines(piece string, emit func(chat.Event)) {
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
		p.pending.WriteString(rest)
		if p.mayBeCalls() {
			p.stage = maybeCall
			return
		}
		piece = p.takePending()
	}
	p.show(piece, emit)
}

// mayBeCalls reports whether the pending text may prove to be calls. After other text,
// JSON is more likely an example: there a call needs its tag, unless calls as text were asked for.
func (p *textParser) mayBeCalls() bool {
	pending := p.pending.String()
	if p.text.Len() == 0 || p.expectsCalls && !p.fenced {
		return mayBeTextCalls(pending, p.tools)
	}
	start := strings.TrimLeft(clip(pending), " \t")
	return !p.fenced && slices.ContainsFunc(tags(), func(tag string) bool {
		return strings.HasPrefix(start, tag) || strings.HasPrefix(tag, start) && len(pending) < maxOpening
	})
}

func (p *textParser) show(text string, emit func(chat.Event)) {
	p.text.WriteString(text)
	emitText(chat.EventText, text, emit)
}

// end returns the calls that the content turns out to be, if those are wanted.
// Otherwise it shows the pending text.
func (p *textParser) end(wanted bool, emit func(chat.Event)) []chat.Call {
	pending := p.takePending()
	if p.stage == thinking {
		emitText(chat.EventReasoning, pending, emit)
		return nil
	}
	if wanted {
		if calls := parseTextCalls(pending, p.tools); calls != nil {
			return calls
		}
	}
	p.show(pending, emit)
	return nil
}

func (p *textParser) enter(s stage, piece string, emit func(chat.Event)) {
	p.stage = s
	p.add(piece, emit)
}

func (p *textParser) takePending() string {
	defer p.pending.Reset()
	return p.pending.String()
}

func emitText(kind chat.EventType, text string, emit func(chat.Event)) {
	if text != "" {
		emit(chat.Event{Type: kind, Text: text})
	}
}

func clip(text string) string { return text[:min(len(text), maxOpening)] }

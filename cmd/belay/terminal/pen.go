package terminal

import (
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"belay/internal/plain"
)

// A Style is the parameter of an escape sequence.
type Style string

const (
	normal Style = ""
	bold   Style = "1"
	dim    Style = "2"
	red    Style = "31"
	green  Style = "32"
	yellow Style = "33"
	cyan   Style = "36"
)

// A pen writes to one stream, in colour if that is a terminal.
type pen struct {
	w       io.StringWriter
	fd      int
	colour  bool
	midLine bool
}

func newPen(f *os.File) *pen {
	return &pen{w: f, fd: int(f.Fd()), colour: term.IsTerminal(int(f.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func (p *pen) write(s Style, text string) {
	if text == "" {
		return
	}
	p.midLine = !strings.HasSuffix(text, "\n")
	if p.colour && s != normal {
		text = "\x1b[" + string(s) + "m" + text + "\x1b[m"
	}
	_, _ = p.w.WriteString(text)
}

func (p *pen) endLine() {
	if p.midLine {
		p.write(normal, "\n")
	}
}

// fill joins parts, and starts a new line where the next would not fit the terminal.
func (p *pen) fill(parts []string, gap string) string {
	width, _, _ := term.GetSize(p.fd)
	var b strings.Builder
	for i, part := range parts {
		line := b.String()[strings.LastIndexByte(b.String(), '\n')+1:]
		next, _, _ := strings.Cut(part, "\n")
		if i > 0 && width > 0 && utf8.RuneCountInString(line+gap+next) > width {
			b.WriteString("\n")
		} else if i > 0 {
			b.WriteString(gap)
		}
		b.WriteString(part)
	}
	return b.String()
}

// wrap breaks prose between words.
func (p *pen) wrap(text string) string { return p.fill(strings.Split(text, " "), " ") }

// diff keeps line endings, so that what is piped on is still a patch.
func (p *pen) diff(diff string) {
	p.endLine()
	for s, line := range DiffLines(diff) {
		body := strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		p.write(s, plain.Prose(body))
		p.write(normal, line[len(body):])
	}
	p.endLine()
}

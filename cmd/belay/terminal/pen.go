package terminal

import (
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"belay/internal/plain"
)

// A style is the parameter of an escape sequence.
type style string

const (
	normal style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// A pen writes to one stream, in colour if that is a terminal.
type pen struct {
	w       io.Writer
	colour  bool
	midLine bool
}

func newPen(f *os.File) *pen {
	return &pen{w: f, colour: term.IsTerminal(int(f.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func (p *pen) write(s style, text string) {
	if text == "" {
		return
	}
	p.midLine = !strings.HasSuffix(text, "\n")
	if p.colour && s != normal {
		text = "\x1b[" + string(s) + "m" + text + "\x1b[m"
	}
	_, _ = io.WriteString(p.w, text)
}

func (p *pen) endLine() {
	if p.midLine {
		p.write(normal, "\n")
	}
}

// diff keeps line endings, so that what is piped on is still a patch.
func (p *pen) diff(diff string) {
	p.endLine()
	for line := range strings.Lines(diff) {
		s := map[byte]style{'+': green, '-': red, '@': cyan}[line[0]]
		if strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "+++ ") {
			s = bold
		}
		body := strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		p.write(s, plain.Prose(body))
		p.write(normal, line[len(body):])
	}
	p.endLine()
}

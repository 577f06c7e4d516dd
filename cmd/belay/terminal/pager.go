package terminal

import (
	"os"
	"strings"

	"golang.org/x/term"
)

// showDiff prints a diff, or pages one that is taller than the terminal.
func (t *Terminal) showDiff(diff string) {
	_, height, _ := term.GetSize(t.out.fd)
	if t.Pager == nil || t.keyboard == nil || height == 0 || strings.Count(diff, "\n") < height || !t.page(diff) {
		t.out.diff(diff)
	}
}

// page reports whether the pager has shown a diff.
func (t *Terminal) page(diff string) bool {
	cmd, err := t.Pager()
	if err != nil {
		return false
	}
	var text strings.Builder
	(&pen{w: &text, colour: t.out.colour}).diff(diff)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(text.String()), os.Stdout, os.Stderr
	return cmd.Run() == nil
}

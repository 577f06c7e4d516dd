package lsp

import (
	"maps"
	"slices"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"belay/internal/plain"
	"belay/server/agent"
)

// A diagnostic is a finding as LSP has it. It is a warning, so that it never counts among
// the errors that an edit has caused.
type diagnostic struct {
	Range    protocol.Range `json:"range"`
	Severity int            `json:"severity"`
	Source   string         `json:"source"`
	Message  string         `json:"message"`
}

const findingSource = "Belay review"

// showFindings publishes the findings of a review, in place of the last one's. Any other
// turn clears those in the files that it changed, as their lines may be gone.
func (s *server) showFindings(o agent.Outcome) {
	s.mu.Lock()
	defer s.mu.Unlock()
	byPath := map[string][]diagnostic{}
	for path := range s.filesWithFindings {
		if o.Findings != nil || slices.Contains(o.Changed, s.workspace.Name(path)) {
			byPath[path] = []diagnostic{}
			delete(s.filesWithFindings, path)
		}
	}
	for _, f := range o.Findings {
		file, _ := s.workspace.ReadAnywhere(f.Path) // If it cannot be read, the finding stands at its top.
		whole := s.documents.mapper.lineRange(file.Text, uint32(f.Line-1))
		byPath[f.Path], s.filesWithFindings[f.Path] = append(byPath[f.Path], diagnostic{whole, 2, findingSource, plain.Line(f.Message)}), true
	}
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		s.notify("textDocument/publishDiagnostics", encodeOwnType(map[string]any{"uri": uri.File(path), "diagnostics": byPath[path]}))
	}
}

// lineRange returns the range of a line of text, or of its last if it has fewer.
func (m mapper) lineRange(text string, line uint32) protocol.Range {
	c := m.cursor(text)
	for c.line < line && c.next < len(text) {
		c.advance()
	}
	return c.rangeOf(c.start, c.end)
}

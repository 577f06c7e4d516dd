package testkit

import (
	"cmp"
	"encoding/json"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf16"
)

// A Position is a place in a document, in the agreed encoding.
type Position struct {
	Line      int `json:"line"`
	Character int `json:"character"`
}

// A Range is the text between two positions.
type Range struct {
	Start Position `json:"start"`
	End   Position `json:"end"`
}

type buffer struct {
	uri, text string
	version   int
	unsent    []jsonObject // the changes that have not been sent to the server yet
}

// Open opens a file with a text, whatever the disk holds.
func (e *Editor) Open(name, text string) {
	e.mu.Lock()
	e.buffers[e.path(name)] = &buffer{uri: e.URI(name), text: text}
	e.mu.Unlock()
	e.Notify("textDocument/didOpen", jsonObject{"textDocument": jsonObject{"uri": e.URI(name), "languageId": "text", "version": 0, "text": text}})
}

// Close closes a file, and drops its unsaved changes.
func (e *Editor) Close(name string) {
	e.Notify("textDocument/didClose", jsonObject{"textDocument": jsonObject{"uri": e.URI(name)}})
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.buffers, e.path(name))
}

// Save writes a buffer to disk.
func (e *Editor) Save(name string) {
	text := e.Text(name)
	Write(e.t, e.path(name), text)
	e.Notify("textDocument/didSave", jsonObject{"textDocument": jsonObject{"uri": e.URI(name)}, "text": text})
}

// Text returns what a buffer holds.
func (e *Editor) Text(name string) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.buffers[e.path(name)].text
}

// Find returns the range of the first occurrence of a text in a buffer.
func (e *Editor) Find(name, text string) Range {
	e.mu.Lock()
	defer e.mu.Unlock()
	whole := e.buffers[e.path(name)].text
	start := e.index(whole, text)
	return e.rangeOf(whole, start, start+len(text))
}

// Type has the user replace the first occurrence of old.
func (e *Editor) Type(name, old, text string) {
	start := e.index(e.Text(name), old)
	e.Splice(name, start, start+len(old), text)
}

// Splice has the user replace the bytes from start to end.
func (e *Editor) Splice(name string, start, end int, text string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.change(e.buffers[e.path(name)], start, end, text)
	if !e.manner.Vim {
		e.flush()
	}
}

func (e *Editor) index(whole, part string) int {
	i := strings.Index(whole, part)
	if i < 0 {
		e.t.Errorf("%q is not in the buffer %q", part, whole)
	}
	return i
}

func (e *Editor) change(b *buffer, start, end int, text string) {
	b.unsent = append(b.unsent, jsonObject{"range": e.rangeOf(b.text, start, end), "text": text})
	b.text = b.text[:start] + text + b.text[end:]
	b.version += 2 // versions need only grow, and Neovim's go from 0 past 1
}

func (e *Editor) flush() {
	for _, b := range e.buffers {
		if b.unsent != nil {
			e.send(jsonObject{"method": "textDocument/didChange", "params": jsonObject{
				"textDocument": jsonObject{"uri": b.uri, "version": b.version}, "contentChanges": b.unsent,
			}})
			b.unsent = nil
		}
	}
}

// positions names every offset of a text that has a name. It walks the text a
// character at a time, which is slow, and hard to get wrong.
func (e *Editor) positions(text string) map[int]Position {
	all, p := map[int]Position{}, Position{}
	returnEndsLine := !e.manner.Vim || !strings.Contains(text, "\n")
	for i, r := range text {
		if r == '\n' && strings.HasSuffix(text[:i], "\r") {
			continue
		}
		all[i] = p
		switch {
		case r == '\n', r == '\r' && (returnEndsLine || strings.HasPrefix(text[i:], "\r\n")):
			p = Position{Line: p.Line + 1}
		case e.encoding == "utf-8":
			p.Character += len(string(r))
		case e.encoding == "utf-16":
			p.Character += len(utf16.Encode([]rune{r}))
		default:
			p.Character++
		}
	}
	all[len(text)] = p
	return all
}

func (e *Editor) rangeOf(text string, start, end int) Range {
	all := e.positions(text)
	from, ok1 := all[start]
	to, ok2 := all[end]
	if !ok1 || !ok2 {
		e.t.Errorf("no range names bytes %d to %d of %q", start, end, text)
	}
	return Range{from, to}
}

func (e *Editor) offset(text string, p Position) int {
	for offset, q := range e.positions(text) {
		if p == q {
			return offset
		}
	}
	e.t.Errorf("the server named %+v, which is no position in %q", p, text)
	return len(text)
}

// OnEdit puts f in charge of each workspace/applyEdit from now on. It returns
// the answer, which as a rule is that of apply.
func (e *Editor) OnEdit(f func(apply func() any) any) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.onEdit = f
}

type textEdit struct {
	Range      Range
	NewText    string
	start, end int
}

func (e *Editor) edit(request Packet) any {
	var p struct {
		Edit struct {
			Changes         map[string][]textEdit
			DocumentChanges []struct {
				TextDocument struct {
					URI     string
					Version *int
				}
				Edits []textEdit
			}
		}
	}
	err := json.Unmarshal(request.Params, &p)
	if err != nil || len(p.Edit.Changes)+len(p.Edit.DocumentChanges) != 1 || e.manner.Unversioned != (len(p.Edit.Changes) == 1) {
		e.t.Errorf("this editor cannot apply %s", request.Raw)
	}
	apply := func() (answer any) {
		for uri, edits := range p.Edit.Changes {
			answer = jsonObject{"applied": e.apply(uri, nil, edits)}
		}
		for _, c := range p.Edit.DocumentChanges {
			answer = jsonObject{"applied": e.apply(c.TextDocument.URI, c.TextDocument.Version, c.Edits)}
		}
		return answer
	}
	e.mu.Lock()
	onEdit := e.onEdit
	e.mu.Unlock()
	if onEdit == nil {
		return apply()
	}
	return onEdit(apply)
}

// apply returns what the editor says, which need not be what it did.
func (e *Editor) apply(uri string, version *int, edits []textEdit) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	u, _ := url.Parse(uri)
	b := e.buffers[filepath.FromSlash(u.Path)]
	switch {
	case b == nil:
		return false
	case version == nil, e.manner.Vim && *version == 0:
	case e.manner.Vim && b.version > *version:
		return true
	case !e.manner.Vim && b.version != *version:
		return false
	}

	for i, edit := range edits {
		edits[i].start, edits[i].end = e.offset(b.text, edit.Range.Start), e.offset(b.text, edit.Range.End)
	}
	slices.SortStableFunc(edits, func(a, b textEdit) int { return cmp.Compare(a.start, b.start) })
	for _, edit := range slices.Backward(edits) {
		e.change(b, edit.start, edit.end, edit.NewText)
		if e.manner.Piecemeal {
			e.flush()
		}
	}
	if !e.manner.Vim {
		e.flush()
	}
	return true
}

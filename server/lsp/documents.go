package lsp

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"belay/internal/workspace"
)

// documents mirrors the editor's open files. It is the workspace's editor.
type documents struct {
	mapper mapper
	// unversioned reports that the editor applies even a stale edit.
	unversioned bool
	send        func(ctx context.Context, u uri.URI, version int32, edits []protocol.TextEdit) (protocol.ApplyWorkspaceEditResult, error)

	applying sync.Mutex // one edit is under way at a time

	mu sync.Mutex
	// open is keyed by path, as one file's URI can be spelt in many ways.
	open map[string]*document
}

type document struct {
	uri     uri.URI
	real    string // the path with its links followed
	text    rope
	version int32
	// lost reports that a change made no sense, so the text may not be the editor's.
	lost    bool
	awaited *awaitedEdit
}

// pathOf returns the file that a URI names.
func pathOf(raw string) (string, error) {
	u, err := uri.Parse(raw)
	if err != nil || !u.IsFile() || !filepath.IsAbs(u.FsPath()) {
		return "", fmt.Errorf("%q is not a file: save the buffer first", raw)
	}
	return filepath.Clean(u.FsPath()), nil
}

// documentParams is the part that all notifications about a document share.
type documentParams struct {
	TextDocument struct {
		URI string `json:"uri"`
	} `json:"textDocument"`
}

// withDocument calls f, under the lock, with the file that a notification names, and
// its document if that is open. Buffers that are not files are of no concern.
func (d *documents) withDocument(raw []byte, f func(path string, doc *document) error) error {
	p, err := decode[documentParams](raw)
	if path, notFile := pathOf(p.TextDocument.URI); notFile == nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		return f(path, d.open[path])
	}
	return err
}

func (d *documents) didOpen(raw []byte) error {
	return d.withDocument(raw, func(path string, old *document) error {
		p, err := decode[protocol.DidOpenTextDocumentParams](raw)
		if err != nil {
			return err
		}
		resolved, err := workspace.Real(path)
		if err != nil {
			return err
		}
		old.abandonAwaitedEdit()
		item := p.TextDocument
		d.open[path] = &document{uri: item.URI, real: resolved, text: d.mapper.rope(d.mapper.whole(item.Text)), version: item.Version}
		return nil
	})
}

func (d *documents) didClose(raw []byte) error {
	return d.withDocument(raw, func(path string, doc *document) error {
		doc.abandonAwaitedEdit()
		delete(d.open, path)
		return nil
	})
}

func (s *server) didSave(raw []byte) error {
	d, saved := s.documents, ""
	err := d.withDocument(raw, func(path string, doc *document) error {
		saved = path
		p, err := decode[protocol.DidSaveTextDocumentParams](raw)
		if doc != nil && doc.lost && p.Text != nil {
			doc.text, doc.lost = d.mapper.rope(d.mapper.whole(*p.Text)), false
		}
		return err
	})
	if saved != "" { // The workspace may call back, so this needs to be outside the lock.
		s.workspace.Saved(saved)
	}
	return err
}

// didChangeParams is our own type, as the library's takes a change whose range
// is invalid for the whole document.
type didChangeParams struct {
	TextDocument struct {
		Version int32 `json:"version"`
	} `json:"textDocument"`
	ContentChanges []struct {
		Range *wireRange `json:"range"`
		Text  *string    `json:"text"`
	} `json:"contentChanges"`
}

// A wireRange is a range of which no part may be left out.
type wireRange struct {
	Start *protocol.Position `json:"start"`
	End   *protocol.Position `json:"end"`
}

func (r *wireRange) whole() (protocol.Range, error) {
	if r == nil || r.Start == nil || r.End == nil {
		return protocol.Range{}, errors.New("a range needs a start and an end")
	}
	return protocol.Range{Start: *r.Start, End: *r.End}, nil
}

func (r *wireRange) in(m mapper, text string) (workspace.Span, error) {
	whole, err := r.whole()
	if err != nil {
		return workspace.Span{}, err
	}
	return m.span(text, whole)
}

func (d *documents) didChange(raw []byte) error {
	return d.withDocument(raw, func(path string, doc *document) error {
		if doc == nil {
			return nil
		}
		wasLost := doc.lost
		err := doc.change(d.mapper, raw)
		doc.awaited.afterNotification(doc.text)
		doc.lost = doc.lost || err != nil
		if err == nil || wasLost {
			return nil
		}
		return fmt.Errorf("%w. Belay will not edit %s until you save or reopen it", err, filepath.Base(path))
	})
}

func (doc *document) change(m mapper, raw []byte) error {
	p, err := decode[didChangeParams](raw)
	if err != nil {
		return err
	}
	doc.version = p.TextDocument.Version
	for _, c := range p.ContentChanges {
		switch {
		case c.Text == nil:
			return errors.New("a change has no text")
		case c.Range == nil:
			doc.text, doc.lost = m.rope(*c.Text), false
		default:
			r, err := c.Range.whole()
			if err != nil {
				return err
			}
			if doc.text, err = m.replace(doc.text, r, *c.Text); err != nil {
				return err
			}
		}
		doc.awaited.afterChange(doc.text)
	}
	return nil
}

// find returns the document of a path that is free of links. The caller holds
// the lock.
func (d *documents) find(path string) *document {
	if doc := d.open[path]; doc != nil {
		return doc
	}
	for _, doc := range d.open {
		if doc.real == path {
			return doc
		}
	}
	return nil
}

// Documents implements [workspace.Editor].
func (d *documents) Documents() (paths []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, doc := range d.open {
		paths = append(paths, doc.real)
	}
	return paths
}

// Buffer implements [workspace.Editor].
func (d *documents) Buffer(path string) (workspace.Buffer, bool) {
	d.mu.Lock()
	doc := d.find(path)
	if doc == nil {
		d.mu.Unlock()
		return workspace.Buffer{}, false
	}
	text, version := doc.text, doc.version
	d.mu.Unlock() // so that no keystroke waits while the text is put together
	return workspace.Buffer{Text: text.String(), Version: version}, true
}

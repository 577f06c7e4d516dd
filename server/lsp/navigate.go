package lsp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"
	"go.lsp.dev/protocol"

	"belay/internal/workspace"
)

// A navigator is the workspace's editor for a full client that announces navigation.
type navigator struct{ fullEditor }

var _ workspace.Navigator = navigator{}

func (e navigator) Autosave(ctx context.Context, paths []string) {
	e.request(ctx, "belay/autosave", map[string]any{"uris": e.urisOf(paths)}, nil)
}

// A navigateResult is the result of belay/navigate.
type navigateResult struct {
	Fault     string                        `json:"fault"`
	Encoding  protocol.PositionEncodingKind `json:"encoding"`
	Text      string                        `json:"text"`
	Locations []struct {
		URI   string         `json:"uri"`
		Range protocol.Range `json:"range"`
		Name  string         `json:"name"`
		Kind  string         `json:"kind"`
	} `json:"locations"`
	Changes []struct {
		URI   string       `json:"uri"`
		Edits []textChange `json:"edits"`
	} `json:"changes"`
}

type textChange struct {
	Range   protocol.Range `json:"range"`
	NewText string         `json:"newText"`
}

func (e navigator) Navigate(ctx context.Context, q workspace.Query) (found workspace.Finding, err error) {
	params := map[string]any{"kind": q.Kind}
	if q.File.Exists {
		// The editor's text may differ in its line endings, but not in its lines and columns.
		m := mapper{encoding: protocol.PositionEncodingKindUTF16, vim: e.mapper.vim}
		params["uri"], params["position"] = e.uriOf(q.File.Path), m.cursor(q.File.Text).position(q.Offset)
	}
	for name, value := range map[string]string{"query": q.Search, "newName": q.NewName} {
		if value != "" {
			params[name] = value
		}
	}
	wait := 2 * clientTimeout // A language server may have to load the project first.
	if q.Kind == "rename" {
		wait = clientTimeout
	}
	limited, cancel := context.WithTimeoutCause(ctx, wait+time.Second, fmt.Errorf("the editor's language server did not answer in %v", wait))
	defer cancel()

	before := e.versions()
	var answer navigateResult
	if err := e.server.call(limited, "belay/navigate", encodeOwnType(params), &answer); err != nil {
		return found, cmp.Or(context.Cause(limited), err)
	}
	if answer.Fault != "" {
		return found, errors.New(strings.TrimSuffix(answer.Fault, "."))
	}
	found.Text = answer.Text
	for _, l := range answer.Locations {
		if path, err := realPathOf(l.URI); err == nil { // Others lie in an archive, say.
			found.Places = append(found.Places, workspace.Place{Path: path, Line: int(l.Range.Start.Line) + 1, Symbol: strings.TrimSpace(l.Kind + " " + l.Name)})
		}
	}
	found.Edits, err = e.deltas(answer, before)
	return found, err
}

// versions returns the version of each open document.
func (e navigator) versions() map[string]int32 {
	versions := map[string]int32{}
	for _, path := range e.Documents() {
		buffer, _ := e.Buffer(path)
		versions[path] = buffer.Version
	}
	return versions
}

// deltas returns what a rename would make of each file. It fails if the user has typed in one
// since the documents had some versions, as the ranges would then be in the wrong places.
func (e navigator) deltas(answer navigateResult, versions map[string]int32) (deltas []workspace.Delta, err error) {
	m := mapper{encoding: cmp.Or(answer.Encoding, protocol.PositionEncodingKindUTF16), vim: e.mapper.vim}
	byPath := map[string][]textChange{}
	for _, change := range answer.Changes {
		path, err := realPathOf(change.URI)
		if err != nil {
			return nil, err
		}
		byPath[path] = append(byPath[path], change.Edits...)
	}
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		file, err := e.server.workspace.ReadAnywhere(path) // It is for the gate to refuse one outside the project.
		if err != nil {
			return nil, err
		}
		now, isOpen := e.Buffer(path)
		if then, wasOpen := versions[path]; wasOpen && (!isOpen || then != now.Version) {
			return nil, fmt.Errorf("%s changed meanwhile, so try again", e.server.workspace.Name(path))
		}
		text, err := m.apply(file.Text, byPath[path])
		if err != nil {
			return nil, fmt.Errorf("the language server's edits do not fit %s: %w", e.server.workspace.Name(path), err)
		}
		deltas = append(deltas, workspace.Delta{Before: file, After: file.WithText(text)})
	}
	return deltas, nil
}

// apply makes changes whose ranges all refer to text as it is.
func (m mapper) apply(text string, changes []textChange) (string, error) {
	var edits []workspace.Edit
	for _, change := range changes {
		span, err := m.span(text, change.Range)
		if err != nil {
			return "", err
		}
		edits = append(edits, workspace.Edit{Start: span.Start, End: span.End, New: change.NewText})
	}
	return udiff.Apply(text, edits)
}

func realPathOf(uri string) (string, error) {
	path, err := pathOf(uri)
	if err != nil {
		return "", err
	}
	return workspace.Real(path)
}

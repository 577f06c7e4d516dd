package lsp

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aymanbagabas/go-udiff"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"belay/internal/workspace"
)

// How long to wait for the didChange that follows an editor's answer to an edit.
const (
	afterApplied = 5 * time.Second
	afterRefused = time.Second
)

// Apply implements [workspace.Editor]. An editor's answer is not to be trusted
// (Neovim says that it applied a stale edit that it skipped), so the edit counts
// as made only when the editor's own didChange shows it.
func (d *documents) Apply(ctx context.Context, path string, from workspace.Buffer, edits []workspace.Edit) (string, error) {
	d.applying.Lock()
	defer d.applying.Unlock()
	want, err := udiff.Apply(from.Text, edits)
	if err != nil {
		return "", err
	}
	if whole := d.mapper.whole(want); whole != want { // Neovim cannot take the final newline away
		want, edits = whole, workspace.Edits(from.Text, whole)
		if len(edits) == 0 {
			return want, nil
		}
	}
	u, a, err := d.await(path, from, want, edits)
	if err != nil {
		return "", err
	}
	defer d.forget(a)

	// An edit that was sent may land whatever happens here, so even a cancelled
	// turn waits a moment to learn of it.
	waiting, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(afterRefused, giveUp) })()

	answer, err := d.send(waiting, u, from.Version, d.mapper.textEdits(from.Text, edits))
	wait, failure := afterApplied, workspace.ErrUnconfirmed
	if !answer.Applied && ctx.Err() == nil {
		wait, failure = afterRefused, refusal(answer, err)
	}
	select {
	case <-a.done:
		if d.unversioned && answer.Applied && a.err != nil {
			return "", workspace.ErrUnconfirmed // it landed somewhere, so it must not be sent again
		}
		return a.text, a.err
	case <-time.After(wait):
	case <-waiting.Done():
	}
	return "", failure
}

func refusal(answer protocol.ApplyWorkspaceEditResult, err error) error {
	switch {
	case err != nil:
		return fmt.Errorf("the editor refused the edit: %w", err)
	case answer.FailureReason != nil:
		return errors.New("the editor refused the edit: " + *answer.FailureReason)
	}
	return errors.New("the editor refused the edit")
}

// await begins to watch a document for the result of edits.
func (d *documents) await(path string, from workspace.Buffer, want string, edits []workspace.Edit) (uri.URI, *awaitedEdit, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	doc := d.find(path)
	switch {
	case doc == nil || doc.version != from.Version || doc.text.String() != from.Text:
		return "", nil, workspace.ErrStale
	case doc.lost:
		return "", nil, errors.New("has fallen out of step with the editor: the user must save or reopen it")
	}
	doc.awaited = &awaitedEdit{doc: doc, from: from.Text, want: want, edits: edits, done: make(chan struct{})}
	return doc.uri, doc.awaited, nil
}

func (d *documents) forget(a *awaitedEdit) {
	d.mu.Lock()
	defer d.mu.Unlock()
	a.doc.awaited = nil
}

// An awaitedEdit is an edit whose result the editor has yet to report. Its methods
// run under the documents' lock, and do nothing on nil.
type awaitedEdit struct {
	doc        *document
	from, want string
	edits      []workspace.Edit
	near       *string // a text that came, and is what was wanted but for its line endings

	done chan struct{} // closed once text or err is set
	text string
	err  error
}

func (a *awaitedEdit) finish(text string, err error) {
	a.text, a.err, a.doc.awaited = text, err, nil
	close(a.done)
}

// afterChange takes the text after each single change: one notification may bring the
// edit and the user's next keystrokes together.
func (a *awaitedEdit) afterChange(r rope) {
	if a == nil {
		return
	}
	switch text := r.String(); {
	case text == a.want:
		a.finish(text, nil)
	case workspace.Alike(text, a.want):
		a.near = &text
	}
}

// afterNotification takes the text after a notification that did not bring what was wanted.
func (a *awaitedEdit) afterNotification(r rope) {
	switch {
	case a == nil, a.partlyMade(r.String()):
	case a.near != nil:
		a.finish(*a.near, nil)
	default:
		a.finish("", workspace.ErrStale)
	}
}

// partlyMade reports whether text has the first few edits, or the last few, and
// nothing else: an editor may report them in several notifications.
func (a *awaitedEdit) partlyMade(text string) bool {
	is := func(edits []workspace.Edit) bool {
		made, _ := udiff.Apply(a.from, edits)
		return made == text
	}
	grown := 0
	for i, e := range a.edits {
		if i > 0 && (len(text) == len(a.from)+grown && is(a.edits[:i]) || len(text) == len(a.want)-grown && is(a.edits[i:])) {
			return true
		}
		grown += len(e.New) - (e.End - e.Start)
	}
	return false
}

// abandonAwaitedEdit ends the wait on a document that is being closed or replaced.
func (doc *document) abandonAwaitedEdit() {
	if doc != nil && doc.awaited != nil {
		doc.awaited.finish("", workspace.ErrUnconfirmed)
	}
}

func (s *server) applyEdit(ctx context.Context, u uri.URI, version int32, edits []protocol.TextEdit) (answer protocol.ApplyWorkspaceEditResult, err error) {
	if s.client.neovim {
		// It skips an edit if the buffer's version is greater, but never checks
		// version 0. Its first change takes it past 1.
		version = max(version, 1)
	}
	change := &protocol.TextDocumentEdit{}
	change.TextDocument.URI, change.TextDocument.Version = u, &version
	for _, e := range edits {
		change.Edits = append(change.Edits, &e)
	}
	edit := protocol.WorkspaceEdit{DocumentChanges: []protocol.DocumentChange{change}}
	if s.client.unversioned {
		edit = protocol.WorkspaceEdit{Changes: map[uri.URI][]protocol.TextEdit{u: edits}}
	}
	err = s.call(ctx, "workspace/applyEdit", &protocol.ApplyWorkspaceEditParams{Edit: edit}, &answer)
	return answer, err
}

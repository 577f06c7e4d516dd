package lsp

import (
	"context"
	"encoding/json"
	"time"

	"go.lsp.dev/uri"

	"belay/internal/chat"
	"belay/internal/workspace"
)

// readExperimental notes what a client announces of Belay's own requests.
func (c *client) readExperimental(experimental []byte) {
	var announced struct{ Belay any }
	c.full = json.Unmarshal(experimental, &announced) == nil && announced.Belay != nil && announced.Belay != false
	options, _ := announced.Belay.(map[string]any)
	c.navigation, c.tasks = options["navigation"] == true, options["tasks"] == true
}

// A fullEditor is the workspace's editor for a full client. Before it answers a
// request, such a client sends the notifications that the request gave rise to.
type fullEditor struct {
	*documents
	server *server
}

var _ workspace.FullEditor = fullEditor{}

// clientTimeout bounds the wait for a client, which may be held up by a prompt.
const clientTimeout = 10 * time.Second

func (e fullEditor) request(ctx context.Context, method string, params map[string]any, result any) {
	ctx, cancel := context.WithTimeout(ctx, clientTimeout)
	defer cancel()
	_ = e.server.call(ctx, method, encodeOwnType(params), result) // the workspace looks for itself at what came of it
}

// uriOf returns the name by which the editor knows a file.
func (e fullEditor) uriOf(path string) uri.URI {
	e.mu.Lock()
	defer e.mu.Unlock()
	if doc := e.find(path); doc != nil {
		return doc.uri
	}
	return uri.File(path)
}

func (e fullEditor) Load(ctx context.Context, path string) {
	e.request(ctx, "belay/open", map[string]any{"uri": e.uriOf(path)}, nil)
}

func (e fullEditor) Save(ctx context.Context, path string, version int32, clean bool) {
	e.request(ctx, "belay/save", map[string]any{"uri": e.uriOf(path), "version": version, "clean": clean}, nil)
}

func (e fullEditor) urisOf(paths []string) []uri.URI {
	uris := make([]uri.URI, len(paths))
	for i, path := range paths {
		uris[i] = e.uriOf(path)
	}
	return uris
}

func (e fullEditor) Reload(ctx context.Context, paths []string) {
	e.request(ctx, "belay/reload", map[string]any{"uris": e.urisOf(paths)}, nil)
}

func (e fullEditor) Problems(ctx context.Context, paths []string) []workspace.Problem {
	params := map[string]any{"uri": uri.File(e.server.workspace.Root()), "uris": e.urisOf(paths), "waitMs": 0}
	if len(paths) > 0 {
		params["uri"], params["waitMs"] = e.uriOf(paths[len(paths)-1]), 2000
	}
	var found []wireProblem
	e.request(ctx, "belay/diagnostics", params, &found)
	return problemsOf(found)
}

type wireProblem struct {
	URI     string `json:"uri"`
	Line    int    `json:"line"`
	Message string `json:"message"`
}

func problemsOf(found []wireProblem) (problems []workspace.Problem) {
	for _, d := range found {
		if path, err := realPathOf(d.URI); err == nil {
			problems = append(problems, workspace.Problem{Path: path, Line: d.Line + 1, Message: d.Message})
		}
	}
	return problems
}

// askFull shows an ask in the client's own dialog.
func (s *server) askFull(ctx context.Context, ask chat.Ask) (answer chat.Answer, err error) {
	params := struct {
		chat.Ask
		SessionTitle string `json:"sessionTitle"`
	}{ask, s.titleOf(ask.SessionID)}
	err = s.call(ctx, "belay/ask", encodeOwnType(params), &answer)
	if ctx.Err() != nil { // not every client library passes $/cancelRequest on
		s.notify("belay/withdraw", encodeOwnType(map[string]int{"id": ask.ID}))
	}
	return answer, err
}

package testkit

import (
	"encoding/json"
	"io"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// A Manner is how an [Editor] behaves where real ones differ.
type Manner struct {
	Name string
	// Encodings are the position encodings that it offers.
	Encodings []string
	// Vim makes it say that it applied a stale edit, never check version 0, and end
	// lines only at line feeds. It also holds didChange back: until it next sends
	// anything else, or has answered an edit.
	Vim bool
	// Piecemeal makes it report each part of an edit in a didChange of its own.
	Piecemeal bool
	// Unversioned makes it take no documentChanges, and so notice no stale edit.
	Unversioned bool
	// NoDialogs makes it answer window/showMessageRequest with -32601, and not say
	// that it takes window/showDocument.
	NoDialogs bool
	// Full makes it announce Belay's own requests, and leave them for the test to answer.
	Full bool
	// Navigation adds the requests for language servers to those.
	Navigation bool
}

// Neovim behaves like that editor.
func Neovim() Manner {
	return Manner{Name: "Neovim", Encodings: []string{"utf-8", "utf-16", "utf-32"}, Vim: true}
}

// VSCode behaves like that editor.
func VSCode() Manner { return Manner{Name: "Visual Studio Code"} }

// Helix behaves like that editor.
func Helix() Manner {
	return Manner{Name: "helix", Encodings: []string{"utf-8", "utf-32", "utf-16"}, NoDialogs: true}
}

// An Editor is an LSP client that shares no code with the server. It applies
// edits by itself, and leaves dialogs for the test to answer.
type Editor struct {
	t      testing.TB
	manner Manner
	root   string
	out    io.WriteCloser
	inbox  inbox

	// mu guards the rest, and keeps changes in order on the stream.
	mu       sync.Mutex
	encoding string
	buffers  map[string]*buffer
	lastID   int
	onEdit   func(apply func() any) any
}

// NewEditor connects to a server for as long as the test lasts. The names of
// files are relative to root. Once out is closed, the server must end in.
func NewEditor(t testing.TB, manner Manner, root string, in io.Reader, out io.WriteCloser) *Editor {
	e := &Editor{t: t, manner: manner, root: root, out: out, encoding: "utf-16", buffers: map[string]*buffer{}}
	e.inbox.changed = make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() { e.read(in) })
	running.Go(e.serve)
	t.Cleanup(func() {
		e.Quit()
		running.Wait()
	})
	return e
}

// Quit ends the server's input, with no goodbye.
func (e *Editor) Quit() { e.out.Close() }

// URI returns the URI of a file.
func (e *Editor) URI(name string) string {
	return (&url.URL{Scheme: "file", Path: filepath.ToSlash(e.path(name))}).String()
}

func (e *Editor) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(e.root, name)
}

// Initialize shakes hands, and returns the server's answer.
func (e *Editor) Initialize(options any) Packet {
	e.t.Helper()
	answer := e.Call("initialize", jsonObject{
		"processId": nil, "rootUri": e.URI(""), "initializationOptions": options,
		"clientInfo": jsonObject{"name": e.manner.Name},
		"capabilities": jsonObject{
			"experimental": jsonObject{"belay": map[bool]any{true: jsonObject{"navigation": e.manner.Navigation}, false: false}[e.manner.Full]},
			"general":      jsonObject{"positionEncodings": e.manner.Encodings},
			"workspace":    jsonObject{"applyEdit": true, "workspaceEdit": jsonObject{"documentChanges": !e.manner.Unversioned}},
			"window":       jsonObject{"workDoneProgress": true, "showDocument": jsonObject{"support": !e.manner.NoDialogs}},
		},
	})
	var result struct {
		Capabilities struct{ PositionEncoding string }
	}
	e.Decode(answer, &result)
	e.mu.Lock()
	e.encoding = result.Capabilities.PositionEncoding
	e.mu.Unlock()
	e.Notify("initialized", jsonObject{})
	return answer
}

// Start sends a request, and returns its id for [Editor.Wait].
func (e *Editor) Start(method string, params any) (id int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.lastID++
	e.flush()
	e.send(jsonObject{"id": e.lastID, "method": method, "params": params})
	return e.lastID
}

// Call sends a request, and waits for its response.
func (e *Editor) Call(method string, params any) Packet {
	e.t.Helper()
	return e.Wait(e.Start(method, params))
}

// Notify sends a notification.
func (e *Editor) Notify(method string, params any) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.flush()
	e.send(jsonObject{"method": method, "params": params})
}

// Reply answers one of the server's requests. An error is a [Fault].
func (e *Editor) Reply(request Packet, result any) {
	e.mu.Lock()
	defer e.mu.Unlock()
	field := "result"
	if _, failed := result.(Fault); failed {
		field = "error"
	}
	e.send(jsonObject{"id": request.ID, field: result})
	e.flush()
}

// Decode reads the params of a request or notification, or the result of a
// response, which must not be an error.
func (e *Editor) Decode(p Packet, into any) {
	e.t.Helper()
	data := p.Params
	if p.Method == "" {
		data = p.Result
	}
	if err := json.Unmarshal(data, into); err != nil {
		e.t.Fatalf("reading %s: %v", p.Raw, err)
	}
}

// serve answers the server's requests in turn.
func (e *Editor) serve() {
	for i := 0; ; i++ {
		p, ok := e.inbox.at(i, nil)
		switch {
		case !ok:
			return
		case p.ID == nil, p.Method == "", e.manner.Full && strings.HasPrefix(p.Method, "belay/"):
		case p.Method == "workspace/applyEdit":
			e.Reply(p, e.edit(p))
		case p.Method == "window/workDoneProgress/create":
			e.Reply(p, nil)
		case p.Method == "window/showDocument":
			e.Reply(p, jsonObject{"success": true})
		case p.Method != "window/showMessageRequest", e.manner.NoDialogs:
			e.Reply(p, Fault{Code: -32601, Message: "Method not found"})
		}
	}
}

package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/textproto"
	"net/url"
	"os"
	"path/filepath"
	"strconv"

	"belay/internal/chat"
)

type object = map[string]any

// An editor is a minimal LSP client. It opens no file, so edits go to the disk.
type editor struct {
	in     *bufio.Reader
	out    io.Writer
	events []chat.Event
}

// editSelection has `belay serve` edit the task's selection, and returns the turn's events.
func (b belay) editSelection(ctx context.Context, t task) ([]chat.Event, error) {
	cmd := b.command(ctx, "serve")
	cmd.Stderr = os.Stderr
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	defer func() {
		stdin.Close()
		_, _ = io.Copy(io.Discard, stdout)
		_ = cmd.Wait() // it fails, as no shutdown came first
	}()

	e := editor{in: bufio.NewReader(stdout), out: stdin}
	uri := func(name string) string {
		return (&url.URL{Scheme: "file", Path: filepath.Join(b.project, name)}).String()
	}
	dialogs := object{"window": object{"showMessage": object{}}}
	if err := e.call("initialize", object{"rootUri": uri("."), "capabilities": dialogs}); err != nil {
		return nil, err
	}
	e.send(object{"method": "initialized", "params": object{}})

	lines := object{"start": object{"line": t.selection.first - 1, "character": 0}, "end": object{"line": t.selection.last, "character": 0}}
	argument := object{"uri": uri(t.selection.file), "range": lines, "instruction": t.prompt}
	err := e.call("workspace/executeCommand", object{"command": "belay.editSelection", "arguments": []object{argument}})
	if n := len(e.events); n == 0 || e.events[n-1].Type != chat.EventDone {
		return nil, errors.Join(errors.New("the turn had no end"), err)
	}
	return e.events, ctx.Err()
}

// call sends a request, and gathers events until it is answered.
func (e *editor) call(method string, params object) error {
	e.send(object{"id": method, "method": method, "params": params})
	for {
		var m struct {
			ID     any
			Method string
			Params json.RawMessage
			Error  *struct{ Message string }
		}
		if err := e.receive(&m); err != nil {
			return fmt.Errorf("%s: %w", method, err)
		}
		switch {
		case m.Error != nil:
			return fmt.Errorf("%s: %s", method, m.Error.Message)
		case m.Method == "":
			return nil
		case m.ID != nil: // to an ask, this is a denial
			e.send(object{"id": m.ID, "result": nil})
		case m.Method == "belay/event":
			var event chat.Event
			if err := json.Unmarshal(m.Params, &event); err != nil {
				return err
			}
			e.events = append(e.events, event)
		}
	}
}

// send ignores write errors, because the next receive reports that the server has gone.
func (e *editor) send(message object) {
	message["jsonrpc"] = "2.0"
	body, _ := json.Marshal(message) // it is plain data
	fmt.Fprintf(e.out, "Content-Length: %d\r\n\r\n%s", len(body), body)
}

func (e *editor) receive(into any) error {
	header, err := textproto.NewReader(e.in).ReadMIMEHeader()
	if err != nil {
		return err
	}
	size, err := strconv.Atoi(header.Get("Content-Length"))
	if err != nil {
		return err
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(e.in, body); err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}

package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"belay/internal/config"
	"belay/internal/screen"
	"belay/internal/secrets"
	"belay/internal/workspace"
	"belay/server/agent"
)

const (
	// stdinArg stands for standard input, as the prompt or as a file to attach.
	stdinArg = "-"
	// maxStdin is the most bytes that are taken from standard input.
	maxStdin = 8 << 20
)

// readStdin reads standard input to its end, and decodes it if it starts with a byte
// order mark. An error calls it by name.
func readStdin(ctx context.Context, name string) (string, error) {
	type result struct {
		data []byte
		err  error
	}
	// A read cannot be interrupted, so one that a signal cuts short ends with the process.
	done := make(chan result, 1)
	go func() {
		data, err := io.ReadAll(io.LimitReader(os.Stdin, maxStdin+1))
		done <- result{data, err}
	}()
	var read result
	select {
	case read = <-done:
	case <-ctx.Done():
		return "", ctx.Err()
	}

	switch {
	case read.err != nil:
		return "", fmt.Errorf("read %s: %w", name, read.err)
	case len(read.data) > maxStdin:
		return "", config.Errorf("%s is longer than %d MB: give a part of it, as with `| tail -n 1000`", name, maxStdin>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), read.data)
	return string(text), err
}

// attachStdin reads standard input as an attachment. Its path is none of the
// project's, so the agent treats it as an external document.
func attachStdin(ctx context.Context) (agent.Attachment, error) {
	const name = "standard input"
	text, err := readStdin(ctx, name)
	if err != nil {
		return agent.Attachment{}, err
	}
	if !workspace.Binary(text) {
		// The agent redacts the result. This vault is only for lines that are partly
		// overwritten, which the agent never sees whole.
		vault := secrets.New([]byte(rand.Text()), os.Environ(), nil, nil)
		text = screen.Render(text, vault.Redact)
	}
	if strings.TrimSpace(text) == "" {
		return agent.Attachment{}, config.Errorf("standard input is empty: pipe something to --attach -, with 2>&1 if it is a command's errors")
	}
	return agent.Attachment{Path: name, Text: text}, nil
}

// hintAtUnreadInput points to --attach - if input is waiting, and reports whether it
// did. It neither reads nor waits, as the input may be meant for a loop around Belay.
func hintAtUnreadInput() bool {
	if !inputIsWaiting(os.Stdin) {
		return false
	}
	fmt.Fprintln(os.Stderr, "belay: standard input is not read; to show it to the model, add --attach -")
	return true
}

func inputIsWaiting(in *os.File) bool {
	info, err := in.Stat()
	switch {
	case err != nil:
		return false
	case info.Mode().IsRegular():
		offset, err := in.Seek(0, io.SeekCurrent)
		return err == nil && offset < info.Size()
	case info.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0:
		return pipeHoldsData(in)
	}
	return false
}

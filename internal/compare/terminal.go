//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// key is a letter that no agent shows or sends by itself.
const key = "ж"

// measureChat times the first text of the agent's chat, and the echo of a key.
func (s *subject) measureChat(ctx context.Context) error {
	t, device, err := openTerminal()
	if err != nil {
		return err
	}
	defer t.close()
	defer device.Close()
	s.model.play(script{prompt: key, atEnd: func() {}})
	cmd := s.command(ctx, s.chatArgs...)
	cmd.Env = append(slices.Clone(cmd.Env), "TERM=xterm-256color")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = device, device, device
	cmd.SysProcAttr.Setctty = true

	launched := time.Now()
	if err := cmd.Start(); err != nil {
		return err
	}
	defer stop(cmd)
	device.Close() // From now on, the terminal's output ends when the agent does.
	err = t.typeUntil(ctx, "", time.Hour, func() bool { return t.text() != "" })
	if err != nil {
		return fmt.Errorf("wait for text: %w", err)
	}
	firstText := time.Since(launched)
	err = t.typeUntil(ctx, key, 20*time.Millisecond, func() bool { return strings.Contains(t.text(), key) })
	if err != nil {
		return fmt.Errorf("wait for the echo of a key: %w", err)
	}
	echo := time.Since(launched)
	// An Enter that closely follows other keys may be taken for part of a paste, so it too is repeated.
	err = t.typeUntil(ctx, "\r", 300*time.Millisecond, func() bool { return len(s.model.played()) > 0 })
	if err != nil {
		return fmt.Errorf("wait for the key to reach the model: %w", err)
	}
	s.record(firstTextTime, milliseconds(firstText))
	s.record(echoTime, milliseconds(echo))
	return nil
}

// A terminal is the user's side of a pseudo-terminal.
type terminal struct {
	file *os.File
	// chunks has the program's output, and is closed at its end.
	chunks chan []byte
	output []byte
	// answered is the offset in output behind the last query that was answered.
	answered int
}

// openTerminal also returns the device for the program.
func openTerminal() (*terminal, *os.File, error) {
	file, device, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	if err := errors.Join(pty.Setsize(file, &pty.Winsize{Cols: 80, Rows: 24}), turnOffEcho(device)); err != nil {
		return nil, nil, errors.Join(err, file.Close(), device.Close())
	}
	t := &terminal{file: file, chunks: make(chan []byte)}
	go t.read()
	return t, device, nil
}

func turnOffEcho(device *os.File) error {
	settings, err := unix.IoctlGetTermios(int(device.Fd()), unix.TCGETS)
	if err != nil {
		return err
	}
	settings.Lflag &^= unix.ECHO
	return unix.IoctlSetTermios(int(device.Fd()), unix.TCSETS, settings)
}

func (t *terminal) read() {
	defer close(t.chunks)
	buffer := make([]byte, 64<<10)
	for {
		n, err := t.file.Read(buffer)
		if err != nil {
			return
		}
		t.chunks <- slices.Clone(buffer[:n])
	}
}

// close waits for the end of the output, so the device must have been closed by all that had it.
func (t *terminal) close() {
	for range t.chunks { //nolint:revive // The rest of the output is dropped.
	}
	t.file.Close()
}

// text returns all the visible text that the program has written.
func (t *terminal) text() string {
	return strings.Join(strings.Fields(ansi.Strip(string(t.output))), " ")
}

// typeUntil types some keys, and again at each interval, until a condition holds.
func (t *terminal) typeUntil(ctx context.Context, keys string, interval time.Duration, done func() bool) error {
	t.send(keys)
	for ticks := time.Tick(interval); !done(); {
		select {
		case <-ticks:
			t.send(keys)
		case chunk, open := <-t.chunks:
			if !open {
				return fmt.Errorf("the agent ended with %q", tail(t.text()))
			}
			t.output = append(t.output, chunk...)
			t.answerQueries()
		case <-ctx.Done():
			return fmt.Errorf("%w; the terminal has %q", ctx.Err(), tail(t.text()))
		}
	}
	return nil
}

// send ignores errors, as a program that has gone is noticed by the end of its output.
func (t *terminal) send(input string) { _, _ = t.file.WriteString(input) }

// answers are a plain terminal's, to the queries that programs wait for.
var answers = map[string]string{
	"\x1b[6n":   "\x1b[1;1R",                        // the cursor's position
	"\x1b[c":    "\x1b[?62c",                        // the terminal's kind
	"\x1b]10;?": "\x1b]10;rgb:ffff/ffff/ffff\x1b\\", // the colour of text
	"\x1b]11;?": "\x1b]11;rgb:0000/0000/0000\x1b\\", // the colour of the background
}

var query = regexp.MustCompile(`\x1b(\[6n|\[c|\]1[01];\?)`)

func (t *terminal) answerQueries() {
	rest, offset := t.output[t.answered:], t.answered
	for _, at := range query.FindAllIndex(rest, -1) {
		t.send(answers[string(rest[at[0]:at[1]])])
		t.answered = offset + at[1]
	}
}

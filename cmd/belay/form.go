package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"belay/internal/config"
)

// A form reads answers of one line each, from a terminal or a pipe.
type form struct {
	fd    int
	lines *bufio.Reader
	out   io.Writer
}

func newForm(in *os.File, out io.Writer) form { return form{int(in.Fd()), bufio.NewReader(in), out} }

func (f form) ask(ctx context.Context, prompt string) (string, error) {
	return f.await(ctx, prompt, func() (string, error) { return f.lines.ReadString('\n') })
}

// askHidden keeps a terminal from showing the answer.
func (f form) askHidden(ctx context.Context, prompt string) (string, error) {
	defer fmt.Fprintln(f.out)
	state, err := term.GetState(f.fd)
	if err != nil { // It is no terminal.
		return f.ask(ctx, prompt)
	}
	defer func() { _ = term.Restore(f.fd, state) }() // An interrupt leaves the read unfinished.
	return f.await(ctx, prompt, func() (string, error) {
		line, err := term.ReadPassword(f.fd)
		return string(line), err
	})
}

func (f form) await(ctx context.Context, prompt string, read func() (string, error)) (string, error) {
	fmt.Fprint(f.out, prompt)
	answers := make(chan string, 1)
	go func() { // It is not waited for, as nothing ends a read of standard input.
		line, _ := read() // A failure leaves no answer.
		answers <- strings.TrimSpace(strings.TrimPrefix(line, "\uFEFF"))
	}()
	select {
	case answer := <-answers:
		if answer == "" {
			return "", config.Errorf("no answer was given")
		}
		return answer, nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

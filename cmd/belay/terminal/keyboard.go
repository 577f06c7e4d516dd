package terminal

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"
)

var errInterrupt = errors.New("interrupted")

const (
	ctrlC      = 3
	pasteStart = "\x1b[200~"
	pasteEnd   = "\x1b[201~"
	// pastedNewline shows a line break within a pasted message, which is one line
	// to the editor.
	pastedNewline = "⏎"
)

// A keyboard reads lines from a terminal, with editing and history.
type keyboard struct {
	in     *os.File
	out    *os.File
	prompt *term.Terminal // for messages; asks get an editor of their own

	ctx     context.Context // of the line being read
	reading chan []byte     // set while a read of in is under way
	typed   []byte          // read, and not yet given to an editor
	recent  []byte          // the last bytes given, to spot a paste's marks
	pasting bool
}

// fill waits for more keys. A terminal's read cannot be interrupted, so one that
// ctx cuts short is kept for the next call.
func (k *keyboard) fill(ctx context.Context) error {
	if k.reading == nil {
		k.reading = make(chan []byte, 1)
		go func(done chan<- []byte) {
			buf := make([]byte, 4096)
			n, _ := k.in.Read(buf)
			done <- buf[:n]
		}(k.reading)
	}
	select {
	case keys := <-k.reading:
		if k.reading, k.typed = nil, append(k.typed, keys...); len(keys) == 0 {
			return io.EOF
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Read gives a line editor the next key.
func (k *keyboard) Read(p []byte) (int, error) {
	for len(k.typed) == 0 {
		if err := k.fill(k.ctx); err != nil {
			return 0, err
		}
	}
	b := k.typed[0]
	k.typed, k.recent = k.typed[1:], append(k.recent[max(0, len(k.recent)-len(pasteStart)):], b)
	k.pasting = bytes.HasSuffix(k.recent, []byte(pasteStart)) || k.pasting && !bytes.HasSuffix(k.recent, []byte(pasteEnd))
	switch {
	case k.pasting && bytes.HasSuffix(k.recent, []byte("\r\n")):
		return 0, nil
	case k.pasting && (b == '\r' || b == '\n'):
		return copy(p, pastedNewline), nil
	case !k.pasting && b == ctrlC:
		return 0, errInterrupt
	}
	return copy(p, []byte{b}), nil
}

func (k *keyboard) Write(p []byte) (int, error) { return k.out.Write(p) }

// raw runs f with the terminal in raw mode.
func (k *keyboard) raw(f func() (string, error)) (string, error) {
	state, err := term.MakeRaw(int(k.in.Fd()))
	if err != nil {
		return "", err
	}
	defer term.Restore(int(k.in.Fd()), state) //nolint:errcheck // the terminal has gone
	return f()
}

func (k *keyboard) edit(ctx context.Context, editor *term.Terminal) (string, error) {
	if width, height, err := term.GetSize(int(k.out.Fd())); err == nil && width > 0 {
		_ = editor.SetSize(width, height)
	}
	k.ctx = ctx
	editor.SetBracketedPasteMode(true)
	defer editor.SetBracketedPasteMode(false)
	line, err := editor.ReadLine()
	if err != nil {
		_, _ = k.Write([]byte("\r\n"))
	}
	return strings.ReplaceAll(line, pastedNewline, "\n"), err
}

// message reads the user's next message. Ctrl-C drops the line and starts again.
func (k *keyboard) message(ctx context.Context, words []string) (string, error) {
	return k.raw(func() (string, error) {
		for {
			editor := term.NewTerminal(k, "> ")
			editor.AutoCompleteCallback = completer(words)
			if k.prompt != nil {
				editor.History = k.prompt.History
			}
			k.prompt = editor
			if line, err := k.edit(ctx, editor); !errors.Is(err, errInterrupt) {
				return line, err
			}
			_, _ = io.WriteString(k, "To leave, type /exit or press Ctrl-D.\r\n")
		}
	})
}

// answer reads the answer to an ask. What was typed before the ask appeared
// cannot answer it, and is kept for the next message.
func (k *keyboard) answer(ctx context.Context, prompt string) (string, error) {
	return k.raw(func() (string, error) {
		ahead := slices.Concat(k.typed, typedAhead(k.in))
		if k.typed = nil; bytes.Contains(ahead, []byte{ctrlC}) {
			return "", errInterrupt
		}
		defer func() { k.typed = append(ahead, k.typed...) }()
		return k.edit(ctx, term.NewTerminal(k, prompt))
	})
}

// completer completes a line on Tab, as far as the words that fit it agree.
func completer(words []string) func(string, int, rune) (string, int, bool) {
	return func(line string, _ int, key rune) (string, int, bool) {
		common := ""
		for _, word := range words {
			if key != '\t' || !strings.HasPrefix(word, line) {
				continue
			}
			for common = cmp.Or(common, word); !strings.HasPrefix(word, common); {
				common = common[:len(common)-1]
			}
		}
		return common, len(common), common != ""
	}
}

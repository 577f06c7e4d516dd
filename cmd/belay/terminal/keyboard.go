package terminal

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/term"

	"belay/internal/chat"
)

var errInterrupt = errors.New("interrupted")

const (
	ctrlC      = 3
	escape     = 0x1b
	pasteStart = "\x1b[200~"
	pasteEnd   = "\x1b[201~"
	// lineBreak stands for a newline within a message, which is one line to the editor.
	lineBreak = "⏎"
	// repeatTime is how soon after an answer a second one is taken for a slip, even at the next prompt.
	repeatTime = time.Second
)

// A keyboard reads lines from a terminal, with editing and history.
type keyboard struct {
	in         *os.File
	out        *os.File
	lastEditor *term.Terminal // the latest message's, which has the history

	ctx     context.Context // of the line being read
	reading chan []byte     // set while a read of in is under way
	typed   []byte          // read, and not yet given to an editor
	recent  []byte          // the last bytes given, to spot a paste's marks
	pasting bool

	forMessage []byte    // what was typed during a turn, and waits for the next prompt
	answered   *chat.Ask // the latest ask that the user has answered since the last prompt
	answeredAt time.Time
	spare      []string // the further answers to it that were dropped
}

// readMore waits for more keys. A terminal's read cannot be interrupted, so one that
// ctx cuts short is kept for the next call.
func (k *keyboard) readMore(ctx context.Context) error {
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
		k.reading, k.typed = nil, append(k.typed, keys...)
		if len(keys) == 0 {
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
		if err := k.readMore(k.ctx); err != nil {
			return 0, err
		}
	}
	b := k.typed[0]
	if b == escape && !k.pasting {
		if text, handled, err := k.readEscape(); handled {
			return copy(p, text), err
		}
	}
	k.typed, k.recent = k.typed[1:], append(k.recent[max(0, len(k.recent)-len(pasteStart)):], b)
	k.pasting = bytes.HasSuffix(k.recent, []byte(pasteStart)) || k.pasting && !bytes.HasSuffix(k.recent, []byte(pasteEnd))
	switch {
	case k.pasting && bytes.HasSuffix(k.recent, []byte("\r\n")):
		return 0, nil
	case k.pasting && (b == '\r' || b == '\n'):
		return copy(p, lineBreak), nil
	case !k.pasting && b == ctrlC:
		return 0, errInterrupt
	}
	return copy(p, []byte{b}), nil
}

// readEscape handles the escape at the start of typed if it begins no sequence that the editor
// knows the end of. The editor would swallow every key up to the next letter.
func (k *keyboard) readEscape() (text string, handled bool, err error) {
	alone := len(k.typed) == 1
	if alone {
		if err := k.readMore(k.ctx); err != nil {
			return "", true, err
		}
	}
	switch next := k.typed[1]; {
	case next == '[':
		return "", false, nil
	case alone || next == escape || next == ctrlC || next >= utf8.RuneSelf: // The Escape key does nothing.
		k.typed = k.typed[1:]
	case next == '\r' || next == '\n': // Alt-Enter
		k.typed, text = k.typed[2:], lineBreak
	default: // Alt does nothing with any other key.
		k.typed = k.typed[2:]
	}
	return text, true, nil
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
	return strings.ReplaceAll(line, lineBreak, "\n"), err
}

// message reads the user's next message. Ctrl-C drops the line and starts again.
func (k *keyboard) message(ctx context.Context, words []string) (string, error) {
	return k.raw(func() (string, error) {
		defer func() { k.answered = nil }()
		if k.answered != nil && runtime.GOOS != "windows" { // There, looking at the keys that wait drops them all.
			k.setAsideTypedAhead()
		}
		typedEarly := len(k.forMessage) > 0
		k.typed, k.forMessage = append(k.forMessage, k.typed...), nil
		for {
			for _, answer := range k.spare {
				fmt.Fprintf(k, "Ignored %q, as the ask had been answered.\r\n", answer)
			}
			k.spare = nil
			editor := term.NewTerminal(k, "> ")
			editor.AutoCompleteCallback = completer(words)
			if k.lastEditor != nil {
				editor.History = k.lastEditor.History
			}
			k.lastEditor = editor
			switch line, err := k.edit(ctx, editor); {
			case errors.Is(err, errInterrupt):
				_, _ = io.WriteString(k, "To leave, type /exit or press Ctrl-D.\r\n")
			case err != nil || typedEarly || time.Since(k.answeredAt) > repeatTime || !k.dropIfSpare(line):
				return line, err
			}
		}
	})
}

// answer reads the answer to an ask. What was typed before the ask appeared
// cannot answer it, and is kept for the next message.
func (k *keyboard) answer(ctx context.Context, prompt string) (string, error) {
	return k.raw(func() (string, error) {
		k.setAsideTypedAhead()
		if bytes.Contains(k.forMessage, []byte{ctrlC}) {
			k.forMessage = nil
			return "", errInterrupt
		}
		return k.edit(ctx, term.NewTerminal(k, prompt))
	})
}

// setAsideTypedAhead keeps the keys that wait for the next message, without any line that only
// answers the latest ask once more.
func (k *keyboard) setAsideTypedAhead() {
	keys := slices.Concat(k.typed, typedAhead(k.in))
	k.typed = nil
	for {
		end := bytes.IndexAny(keys, "\r\n") + 1
		if end == 0 || bytes.Contains(keys[:end], []byte(pasteStart)) {
			k.forMessage = append(k.forMessage, keys...)
			return
		}
		if !k.dropIfSpare(string(keys[:end])) {
			k.forMessage = append(k.forMessage, keys[:end]...)
		}
		keys = keys[end:]
	}
}

// dropIfSpare reports whether a line is no more than an answer to the ask that has had one.
func (k *keyboard) dropIfSpare(line string) bool {
	if k.answered == nil {
		return false
	}
	line = strings.TrimSpace(line)
	if answer, _ := parse(*k.answered, line); answer.Option == "" || answer.Note != "" {
		return false
	}
	k.spare = append(k.spare, line)
	return true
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

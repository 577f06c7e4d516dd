package terminal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"time"

	"belay/internal/chat"
)

// Ask shows an ask in full, and reads the answer. Ctrl-C stops the turn.
func (t *Terminal) Ask(ctx context.Context, ask chat.Ask) (chat.Answer, error) {
	if t.keyboard == nil {
		return chat.Answer{}, chat.ErrNoOne
	}
	t.setAsking(true)
	defer t.setAsking(false)
	t.line(yellow, "? "+ask.Title)
	if ask.Diff {
		t.call.diffShown = true
		t.status.diff(ask.Detail)
	} else if ask.Detail != "" { // indented, so that no line of it passes for Belay's own
		t.line(normal, "    "+strings.ReplaceAll(ask.Detail, "\n", "\n    "))
	}
	if ask.Reason != "" {
		t.line(dim, t.status.wrap(ask.Reason))
	}
	var choices []string
	for i, option := range ask.Options {
		choices = append(choices, fmt.Sprintf("[%s] %s", OptionKey(ask, i), option))
	}
	t.line(bold, t.status.fill(append(choices, hint(ask)), "  "))

	for {
		line, err := t.keyboard.answer(ctx, "? ")
		if errors.Is(err, errInterrupt) {
			return chat.Answer{}, interrupt(ctx)
		}
		if errors.Is(err, io.EOF) {
			return chat.Answer{}, nil
		}
		if answer, ok := parse(ask, strings.TrimSpace(line)); ok || err != nil {
			t.keyboard.answered, t.keyboard.answeredAt = &ask, time.Now()
			return answer, err
		}
		t.line(yellow, t.status.fill(append([]string{"That is no answer here:"}, choices...), "  "))
	}
}

type cancelKey struct{}

// interrupt does for a Ctrl-C in raw mode what its signal would have done.
func interrupt(ctx context.Context) error {
	if cancel, ok := ctx.Value(cancelKey{}).(context.CancelFunc); ok {
		cancel()
	}
	return context.Canceled
}

// Interruptible returns a context that Ctrl-C ends, also during an ask.
func Interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := signal.NotifyContext(ctx, os.Interrupt)
	return context.WithValue(ctx, cancelKey{}, cancel), cancel
}

// OptionKey returns what the user types for an option.
func OptionKey(ask chat.Ask, i int) string {
	if ask.Question {
		return strconv.Itoa(i + 1)
	}
	return map[string]string{chat.Allow: "y", chat.AllowSession: "s", chat.AllowAlways: "a", chat.Deny: "n"}[ask.Options[i]]
}

func hint(ask chat.Ask) string {
	if ask.Question {
		return "(or type your answer)"
	}
	return "(or n and a note for the model)"
}

func parse(ask chat.Ask, line string) (chat.Answer, bool) {
	first, note, _ := strings.Cut(line, " ")
	if word := strings.ToLower(strings.TrimRight(first, ",:.")); !ask.Question && (word == "n" || word == "no") {
		return chat.Answer{Option: chat.Deny, Note: strings.TrimSpace(note)}, true
	}
	for i, option := range ask.Options {
		if strings.EqualFold(line, OptionKey(ask, i)) || strings.EqualFold(line, option) || option == chat.Allow && strings.EqualFold(line, "yes") {
			return chat.Answer{Option: option}, true
		}
	}
	return chat.Answer{Note: line}, ask.Question
}

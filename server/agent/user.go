package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"belay/internal/chat"
	"belay/internal/plain"
)

// A user is a front end, for the length of one input.
type user struct {
	ui        Frontend
	sessionID string
	// unanswered reports that something was denied for want of someone to ask.
	unanswered bool
}

// Emit shows the user an event.
func (u *user) Emit(e chat.Event) {
	e.SessionID = u.sessionID
	u.ui.Emit(e)
}

func (u *user) notice(format string, args ...any) {
	u.Emit(chat.Event{Type: chat.EventNotice, Text: fmt.Sprintf(format, args...)})
}

// Ask puts a choice to the user, with nothing in its text hidden from them.
func (u *user) Ask(ctx context.Context, ask chat.Ask) (chat.Answer, error) {
	if ask.Diff { // a line's own ending is no hidden character
		ask.Detail = strings.ReplaceAll(ask.Detail, "\r\n", "\n")
	}
	ask.Title, ask.Reason, ask.Detail = plain.Line(ask.Title), plain.Exact(ask.Reason), plain.Exact(ask.Detail)
	ask.Options = slices.Clone(ask.Options)
	for i, option := range ask.Options {
		ask.Options[i] = plain.Line(option)
	}
	answer, err := u.ui.Ask(ctx, ask)
	if !slices.Contains(ask.Options, answer.Option) {
		answer.Option = ""
	}
	return answer, cmp.Or(ctx.Err(), err)
}

func allowOrDeny() []string { return []string{chat.Allow, chat.Deny} }

// decide asks for a permission, and fails unless it is given. It returns the
// answer in a word, for the audit log. lift names the flag, if there is one, that
// would make the ask needless.
func (u *user) decide(ctx context.Context, ask chat.Ask, reason, lift string) (string, error) {
	answer, err := u.Ask(ctx, ask)
	switch {
	case errors.Is(err, chat.ErrNoOne):
		u.unanswered = true
		advice := "No flag allows it: run Belay in a terminal or an editor, where it can ask"
		if lift != "" {
			advice = "To allow it, pass " + lift
		}
		reason = fmt.Sprintf("%s, and there is no one to ask. %s", reason, advice)
		u.notice("Denied: %s.", reason)
		return noOne, denial(reason)
	case err != nil:
		return "no answer", fmt.Errorf("not run, as the ask was not answered: %w", err)
	case answer.Option != "" && answer.Option != chat.Deny:
		return answer.Option, nil
	case answer.Note != "":
		return chat.Deny, denial("the user refused, and says: " + answer.Note)
	}
	return chat.Deny, denial("the user refused")
}

const noOne = "no one to ask"

// A denial is a refusal, as it is told to the model.
type denial string

func (d denial) Error() string {
	return "Denied: " + strings.TrimSuffix(string(d), ".") + ". Do not retry this or work around it."
}

// nobody is the front end for work that the user does not see.
type nobody struct{}

func (nobody) Emit(chat.Event) {}

func (nobody) Ask(context.Context, chat.Ask) (chat.Answer, error) {
	return chat.Answer{}, chat.ErrNoOne
}

package agent

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"belay/internal/chat"
	"belay/internal/model"
	"belay/memory"
	"belay/server/agent/gate"
	"belay/server/agent/prompt"
	"belay/server/agent/record"
	"belay/server/agent/user"
)

// A loop is the agent loop. A turn runs one, and so does each of its sub-agents.
type loop struct {
	record *record.Record
	user   *user.User
	prompt *prompt.Builder
	gate   *gate.Gate
	model  *meteredModel
	// spentElsewhere, if set, returns the cost of others that counts against the same limit.
	spentElsewhere func() float64
	// beforeStep runs before each model call. An error, such as a [limit], ends the loop.
	beforeStep func(context.Context) error
}

// maxEmptyReplies bounds how often in a row a model that says nothing is asked again.
const maxEmptyReplies = 2

// run calls the model and runs its calls until it answers without any, and returns that
// answer. Each step is committed before the next begins.
func (l *loop) run(ctx context.Context) (string, error) {
	emptyReplies := 0
	for {
		if err := l.beforeStep(ctx); err != nil {
			return "", err
		}
		hadTools := !l.prompt.TextCalls()
		reply, err := l.nextReply(ctx, false)
		if errors.Is(err, model.ErrNoTools) && hadTools && l.prompt.TextCalls() {
			l.user.Notify("The model will write its calls as text, as %v.", err)
			continue
		}
		if err != nil {
			return "", err
		}
		if reply.Filtered { // Asking again would only meet the filter again.
			stopped := &limit{text: "A content filter cut the model's reply off. Reword the task, rewind, or choose another model.", cut: CutByFilter}
			l.user.Notify("%s", stopped.text)
			return reply.Message.Text, cmp.Or[error](l.record.CloseOpenCalls(notRunAsCut), stopped)
		}
		if reply.Cut {
			l.user.Notify("The model's reply was cut off.")
		}

		switch m := reply.Message; {
		case reply.Cut && (isEmpty(m) || l.overspent()): // If the cost limit cut it, that limit decides whether to go on.
			err = cmp.Or(l.record.CloseOpenCalls(notRunAsCut), l.record.Commit(record.Note("Your reply was cut off. Do less in one reply.")))
		case isEmpty(m):
			err = l.record.Commit(record.Note("Your reply was empty. If it was a call, check the tool's name and its JSON arguments. Go on with the task, or say that it is done."))
		case len(m.Calls) == 0 && reply.Cut:
			return m.Text, &limit{text: "The model's reply was cut off.", cut: CutByLength}
		case len(m.Calls) == 0:
			return m.Text, nil
		case reply.Cut:
			err = l.record.CloseOpenCalls(notRunAsCut)
		default:
			err = l.gate.Run(ctx, m.Calls, l.prompt.Budget(len(m.Calls)))
		}
		if err != nil {
			return "", err
		}

		emptyReplies++
		if !isEmpty(reply.Message) || l.overspent() {
			emptyReplies = 0
		}
		if emptyReplies > maxEmptyReplies {
			return "", errors.New("the model keeps sending empty replies: try again, or choose another model")
		}
	}
}

const notRunAsCut = "Not run: your reply was cut off. Do less in one reply."

func isEmpty(m chat.Message) bool { return len(m.Calls) == 0 && strings.TrimSpace(m.Text) == "" }

// nextReply sends the model the conversation, and commits its reply.
func (l *loop) nextReply(ctx context.Context, textOnly bool) (chat.Reply, error) {
	l.model.steps++
	l.gate.LoopGuard.Sent()
	reply, err := l.send(ctx, textOnly)
	if errors.Is(err, model.ErrOverflow) && l.prompt.Compact(ctx, true) == nil { // Its window is smaller than we knew.
		l.gate.LoopGuard.Forget()
		reply, err = l.send(ctx, textOnly)
	}
	if textOnly {
		reply.Message.Calls = nil // Some servers ignore tool_choice.
	}
	if err != nil || isEmpty(reply.Message) {
		return reply, err
	}
	return reply, l.record.StageReply(l.redacted(reply.Message))
}

// send makes one request for the conversation, and shows the reply as it comes. If the
// user stops it, the part that they have seen is kept, so that they can refer to it.
func (l *loop) send(ctx context.Context, textOnly bool) (chat.Reply, error) {
	before := l.record.Context
	if err := l.prompt.Fit(ctx); err != nil {
		return chat.Reply{}, err
	}
	if l.record.Context != before {
		l.gate.LoopGuard.Forget()
	}
	req := l.prompt.Request(ctx)
	req.TextOnly = textOnly
	if req.Possible != nil && l.prompt.Small() {
		l.gate.LoopGuard.Narrow(&req)
	}

	var shown strings.Builder
	reply, err := l.complete(ctx, req, func(e chat.Event) {
		switch e.Type {
		case chat.EventText:
			shown.WriteString(e.Text)
		case chat.EventRetry:
			shown.Reset()
		}
		l.user.Emit(e)
	})
	if partial := (chat.Message{Role: chat.Assistant, Text: shown.String()}); err != nil && ctx.Err() != nil && !isEmpty(partial) {
		l.record.Defer(l.redacted(partial), record.Note("The user stopped your reply there."))
	}
	return reply, err
}

// redacted returns a reply without any secret, even one that the model worked out itself.
func (l *loop) redacted(m chat.Message) memory.Entry {
	redact := l.gate.Env.Vault.Redact
	m.Text, m.Calls = redact(m.Text), slices.Clone(m.Calls)
	for i, call := range m.Calls {
		m.Calls[i].Args = redact(call.Args)
	}
	return memory.Entry{Message: m}
}

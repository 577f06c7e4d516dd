package mcp

import (
	"context"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"belay/internal/debuglog"
)

// An Asker puts a server's form to the user. It is never called twice at once, nor after the
// request that it was given for has returned.
type Asker func(context.Context, Form) (Reply, error)

// A Reply is what the user made of a form.
type Reply struct {
	Action Action
	Values map[string]any // by the names of the fields
}

// An Action says whether the user answered.
type Action string

// The actions.
const (
	Accept  Action = "accept"
	Decline Action = "decline" // They refused.
	Cancel  Action = "cancel"  // They left off without saying.
)

type askerKey struct{}

// WithAsker lets a server ask the user during the requests that are made with the context.
// At any other time, its forms are declined.
func WithAsker(ctx context.Context, ask Asker) context.Context {
	return context.WithValue(ctx, askerKey{}, ask)
}

// An elicitor leads a server's forms to the asker of the request in progress. In the older
// protocol, nothing in a form says which request it belongs to.
type elicitor struct {
	asking  sync.Mutex // It is held while a form is open, and guards the rest.
	ask     Asker
	request context.Context
}

// allowForms accepts forms for a request, if that has an asker. The returned function closes
// any that is open, and waits for that.
func (e *elicitor) allowForms(ctx context.Context) (end func()) {
	ask, _ := ctx.Value(askerKey{}).(Asker)
	if ask == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	set := func(ask Asker) {
		e.asking.Lock()
		defer e.asking.Unlock()
		e.ask, e.request = ask, ctx
	}
	set(ask)
	return func() {
		cancel()
		set(nil)
	}
}

// elicit answers a server's request for input, or one that a result holds.
func (e *elicitor) elicit(ctx context.Context, req *sdk.ElicitRequest) (_ *sdk.ElicitResult, err error) {
	defer debuglog.Recover(&err) // The SDK calls this from its own goroutines.
	form, err := formOf(req.Params)
	if err != nil {
		return nil, err
	}
	e.asking.Lock()
	defer e.asking.Unlock()
	if e.ask == nil || e.request.Err() != nil {
		return &sdk.ElicitResult{Action: string(Decline)}, nil
	}
	askCtx, cancel := context.WithCancel(e.request) // A front end may keep values in the request's context.
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	reply, err := e.ask(askCtx, form)
	if err != nil {
		reply = Reply{Action: Cancel}
	}
	return &sdk.ElicitResult{Action: string(reply.Action), Content: reply.Values}, nil
}

package model

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/openai/openai-go"
	"github.com/openai/openai-go/option"

	"belay/internal/chat"
)

const (
	maxResponse = 64 << 20 // bytes on the wire, which are mostly framing
	maxReply    = 8 << 20  // bytes of text, reasoning and calls
	// ordinaryReply is the size of a reply that is not yet thought to run away.
	ordinaryReply = 16 << 10

	// drainTimeout is how long a whole reply waits for its response to end.
	drainTimeout = 100 * time.Millisecond
	// These estimate the usage that a server does not report.
	bytesPerToken  = 4
	tokensPerImage = 1000
)

// Complete asks the model for its next message. It passes EventText,
// EventReasoning, EventRetry and EventNotice to emit as they happen, on the
// calling goroutine. If ctx ends first, the error is that of ctx.
func (c *Client) Complete(ctx context.Context, req chat.Request, emit func(chat.Event)) (chat.Reply, error) {
	if c.format.dropsTools(req) && !c.toldOfTools.Swap(true) {
		emit(chat.Event{Type: chat.EventNotice, Text: fmt.Sprintf("A request can hold %d tools, so the model is not offered the last %d, from %s on; name those that you need in the setting tools",
			maxTools, len(req.Tools)-maxTools, req.Tools[maxTools].Name)})
	}
	reply, err := retry(ctx, emit, func() (chat.Reply, error) { return c.negotiate(ctx, req, emit) })
	err = c.explain(ctx, err)
	if err != nil || ctx.Err() != nil {
		return chat.Reply{}, cmp.Or(ctx.Err(), err)
	}
	reply.Message.Model = c.name
	return reply, nil
}

// negotiate sends the request again for as long as each refusal reveals a new quirk.
func (c *Client) negotiate(ctx context.Context, req chat.Request, emit func(chat.Event)) (chat.Reply, error) {
	for renewed := false; ; {
		f := c.currentFormat()
		reply, err := c.attempt(ctx, f, req, emit)
		if source := c.endpoint.source(); source != nil && !renewed && isUnauthorized(err) { // The key may have run out.
			source.expire()
			renewed = true
			continue
		}
		if c.adapt(err, f, req, emit) {
			continue
		}
		if errors.Is(err, ErrNoTools) {
			c.quirks.Or(uint32(noTools))
		}
		if mayBeAboutImages(err, f, req) {
			return c.tryWithoutImages(ctx, f, req, err, emit)
		}
		return reply, err
	}
}

// mayBeAboutImages reports a refusal that names no cause of a request that has images. As the
// model can read images unasked, such a refusal would fail every later request of its session.
func mayBeAboutImages(err error, f requestFormat, req chat.Request) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.mayBeAboutContent() && !f.has(noImages) &&
		slices.Contains([]int{http.StatusBadRequest, http.StatusUnsupportedMediaType, http.StatusUnprocessableEntity}, r.status) &&
		slices.ContainsFunc(req.Messages, func(m chat.Message) bool { return len(m.Images) > 0 })
}

// tryWithoutImages sends a refused request without its images. If that works, they are left out from then on.
func (c *Client) tryWithoutImages(ctx context.Context, f requestFormat, req chat.Request, refused error, emit func(chat.Event)) (chat.Reply, error) {
	reply, err := c.attempt(ctx, f.with(noImages), req, emit)
	if r, _ := errors.AsType[*refusal](refused); err == nil {
		c.learn(noImages, r, emit)
	}
	return reply, err
}

// errRunaway ends the reading of a reply that is to be cut.
var errRunaway = errors.New("the reply is too long")

// isRunaway reports whether a reply has outgrown the model's window or what it may
// cost. One of ordinary length may finish, as it is paid for either way. A small
// model would take many minutes to fill its window, so it is stopped once it loops.
func (c *Client) isRunaway(req chat.Request, d *draft) bool {
	tokens := estimateTokens(d.size)
	overspent := req.MaxCostUSD > 0 && d.size > ordinaryReply && c.info.price.cost(chat.Usage{Out: tokens}, time.Now()) >= req.MaxCostUSD
	return overspent || c.Window() > 0 && tokens > c.Window() || req.Steady && d.repeatsItself()
}

// attempt sends the request once and reads the answer.
func (c *Client) attempt(ctx context.Context, f requestFormat, req chat.Request, emit func(chat.Event)) (chat.Reply, error) {
	encoded, err := f.encode(req, &c.encoder)
	if err != nil {
		return chat.Reply{}, err
	}
	reply, err := c.exchange(ctx, f, req, encoded.body, emit)
	if errors.Is(err, ErrOverflow) {
		c.learnWindow(err, f.estimate(req, encoded.body))
	}
	if reply.Message.Extra != nil && encoded.binding != nil {
		reply.Message.Extra[keyBinding] = encoded.binding
	}
	return reply, err
}

// exchange posts the body of req, and reads the answer.
func (c *Client) exchange(ctx context.Context, f requestFormat, req chat.Request, body payload, emit func(chat.Event)) (chat.Reply, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watch, ceiling := &watchdog{endpoint: c.endpoint, cancel: cancel}, keepAliveFactor*c.silence
	watch.start(c.startUp, ceiling)
	defer watch.stop()

	res, err := c.postWithFallback(ctx, f, body, req.CacheKey)
	if err != nil {
		return chat.Reply{}, cmp.Or(context.Cause(ctx), err)
	}
	defer res.Body.Close()

	d, dec := newDraft(f, req), f.protocol.newDecoder(c.endpoint)
	err = c.endpoint.readResponse(watchedReader{res.Body, watch}, dec, func(next delta) error {
		if next.progresses() { // Time spent in emit is not the model's.
			watch.stop()
			defer watch.start(c.silence, ceiling)
		}
		d.add(next, emit)
		if d.size > maxReply {
			return c.endpoint.tooLarge()
		}
		if !d.finished && c.isRunaway(req, d) {
			return errRunaway
		}
		return nil
	})
	if errors.Is(err, errRunaway) {
		cancel(nil)
		d.cut, d.usage.Out, err = true, max(d.usage.Out, estimateTokens(d.size)), nil
	}
	if r, ok := errors.AsType[*refusal](err); ok && d.size > 0 {
		err = r.error // The server accepted the request, so this error reveals no quirk.
	}
	// Once the model has said why it stopped, a lost connection loses only the usage.
	if _, lost := errors.AsType[*transientError](err); err != nil && (!lost || !d.finished) {
		return chat.Reply{}, cmp.Or(context.Cause(ctx), err)
	}

	// A connection is reused only if its response was read to the end.
	watch.stop()
	watch.start(drainTimeout, drainTimeout)
	_, _ = io.Copy(io.Discard, res.Body)

	reply := d.reply(dec.reasoning(), emit)
	reply.Counted = reply.Usage.In > 0
	if !reply.Counted {
		reply.Usage.In = f.estimate(req, body)
	}
	// Another server's cost may be in other units, so it counts only for want of a price.
	if d.cost != nil && (f.provider.id == openRouter || c.info.price == nil) {
		reply.Usage.CostUSD = *d.cost
	} else {
		reply.Usage.CostUSD, reply.Unpriced = c.info.price.cost(reply.Usage, time.Now()), c.info.price == nil
	}
	return reply, nil
}

// postWithFallback posts a request. If nothing is served at the base URL, it tries the
// same with or without /v1, and keeps to that if it works.
func (c *Client) postWithFallback(ctx context.Context, f requestFormat, body payload, cacheKey string) (*http.Response, error) {
	res, err := c.post(ctx, c.currentEndpoint(), f, body, cacheKey)
	if c.pathKnown || f.has(otherPath) || !isWrongPath(err) {
		return res, err
	}
	res, otherErr := c.post(ctx, c.endpoint.toggleV1(), f, body, cacheKey)
	switch {
	case isWrongPath(otherErr):
		return nil, err
	case otherErr != nil:
		return nil, otherErr
	case strings.HasPrefix(res.Header.Get("Content-Type"), "text/html"): // a web app answers any path
		res.Body.Close()
		return nil, err
	}
	c.quirks.Or(uint32(otherPath))
	return res, nil
}

// post sends a request and returns its successful response, unread. The
// library's own stream reader fails on harmless input and misses real faults.
//
// None of the library's types for the API is used, so its first major version serves.
// The third registers so many of them at start-up that it adds 16 MB to the binary.
func (c *Client) post(ctx context.Context, e endpoint, f requestFormat, body payload, cacheKey string) (res *http.Response, err error) {
	// Unlike openai.NewClient, a bare client takes nothing from the environment.
	options := []option.RequestOption{
		option.WithHTTPClient(c.web),
		option.WithBaseURL(e.base.String()),
		option.WithMaxRetries(0),
		option.WithResponseBodyInto(&res),
		option.WithMiddleware(func(req *http.Request, next option.MiddlewareNext) (*http.Response, error) {
			body.attachTo(req)
			if err := e.authorize(req, body, f.protocol == messagesAPI{}); err != nil {
				return nil, err
			}
			return e.checkResponse(req, next)
		}),
	}
	for name, values := range e.base.Query() {
		options = append(options, option.WithQuery(name, values[0]))
	}
	if e.provider.id == xAI && cacheKey != "" { // This is its form of prompt_cache_key.
		options = append(options, option.WithHeader("X-Grok-Conv-Id", cacheKey))
	}
	err = new(openai.Client).Post(ctx, f.protocol.path(f), nil, nil, options...)
	return res, err
}

// checkResponse turns a failed exchange into our own error before the library sees it,
// since the library would read an error's body without bound and then hide it.
func (e endpoint) checkResponse(req *http.Request, next option.MiddlewareNext) (*http.Response, error) {
	res, err := next(req)
	if err != nil {
		return nil, e.unreachable(err)
	}
	if res.StatusCode >= http.StatusMultipleChoices {
		defer res.Body.Close()
		return nil, e.refused(res)
	}
	res.Body = http.MaxBytesReader(nil, res.Body, maxResponse)
	return res, nil
}

// estimate guesses the tokens in the body of req. An image's have little to do with its bytes.
func (f requestFormat) estimate(req chat.Request, body payload) int {
	size, images := body.size(), 0
	if f.has(noImages) {
		return estimateTokens(size)
	}
	for _, m := range req.Messages {
		for _, image := range m.Images {
			size, images = size-base64.StdEncoding.EncodedLen(len(image.Data)), images+1
		}
	}
	return estimateTokens(size) + images*tokensPerImage
}

func estimateTokens(bytes int) int { return (bytes + bytesPerToken - 1) / bytesPerToken }

package model

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

const (
	maxErrorBody = 64 << 10 // bytes read of a server's error
	maxQuote     = 400      // characters shown of it

	statusOverCapacity = 498 // Groq's
)

// A refusal is an error that a server answered with.
type refusal struct {
	error
	status int
	body   string
	what   string // the error without its fix
}

func (r *refusal) Unwrap() error { return r.error }

// errMalformed is wrapped by the error for a body that is not in the protocol.
var errMalformed = errors.New("does not answer like a model server")

// isWrongPath reports whether err suggests that nothing is served at a path.
func isWrongPath(err error) bool {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.status == http.StatusNotFound && !lacksModel(r.body) || r.status == http.StatusMethodNotAllowed
	}
	return errors.Is(err, errMalformed)
}

func isUnauthorized(err error) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && (r.status == http.StatusUnauthorized || r.status == http.StatusForbidden)
}

// unreachable explains a request that got no response.
func (e endpoint) unreachable(err error) error {
	if u, ok := errors.AsType[*url.Error](err); ok {
		err = u.Err // without the URL, which may hold a secret
	}
	what := fmt.Sprintf("cannot reach the model server at %s (%s)", e, e.quote(err.Error()))
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok || errors.Is(err, http.ErrSchemeMismatch) {
		return fmt.Errorf("%s; check --base-url and the server's certificate", what)
	}
	t := &transientError{what: what, fix: "check that it is running, and --base-url", retries: maxRetries}
	if op, ok := errors.AsType[*net.OpError](err); ok && (op.Op == "dial" || op.Op == "proxyconnect") {
		t.retries = maxRedials
		if op.Timeout() {
			t.retries = 0 // the user has waited long enough
		}
	}
	return t
}

// interrupted explains a response that ended too soon.
func (e endpoint) interrupted(err error) error {
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return e.tooLarge()
	}
	what := fmt.Sprintf("%s broke off its answer (%s)", e, e.quote(err.Error()))
	return &transientError{what: what, fix: "check the server and the connection", retries: maxRetries}
}

// tooLarge explains a response that does not end.
func (e endpoint) tooLarge() error {
	return fmt.Errorf("%s sent more than any reply could hold; try again, or choose another model", e)
}

// malformed explains a body that is not in the protocol.
func (e endpoint) malformed(body []byte) error {
	return fmt.Errorf("%s %w (%s); check --base-url, which usually ends in /v1", e, errMalformed, e.quote(string(body)))
}

// reported explains an error inside a response that began well.
func (e endpoint) reported(body []byte) error {
	what := fmt.Sprintf("%s reported an error: %s", e, e.quote(message(body)))
	r := &refusal{cmp.Or(badCallError(what, string(body)), limitError(what, string(body))), http.StatusOK, string(body), what}
	if r.error == nil && passingFault().MatchString(r.body) {
		r.error = &transientError{what: what, fix: "try again later", retries: maxRetries, wait: retryDelay(r.body)}
	}
	r.error = cmp.Or(r.error, errors.New(what))
	return r
}

// passingFault matches an error in a stream that would have had the status 429 or 5xx before it.
var passingFault = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)overloaded|over capacity|insufficient_system_resource|rate[_ ]limit|server_error|"api_error"|timeout_error|unavailable|"(code|status|status_code)": ?"?(429|5\d\d)\b`)
})

// badCallError recognises Groq's refusal of a call that the model wrote badly, which a
// second try may write well. For other words it returns nil.
func badCallError(what, said string) error {
	if !isBadCall(said) {
		return nil
	}
	return &transientError{what: what, fix: "try again, or choose another model", retries: maxRetries}
}

func isBadCall(said string) bool {
	return containsAny(said, `"tool_use_failed"`, `"output_parse_failed"`)
}

// refused explains a response whose status is not a success.
func (e endpoint) refused(res *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(res.Body, maxErrorBody)) // the status is enough to go on
	status := res.StatusCode
	what := strings.TrimSpace(fmt.Sprintf("%s answered %d %s", e, status, http.StatusText(status)))
	if said := e.quote(message(body)); said != "" {
		what += " (" + said + ")"
	}
	r := &refusal{status: status, body: string(body), what: what}
	r.error = e.advise(r, res.Header)
	return r
}

// advise returns the error for r, with what to do about it.
func (e endpoint) advise(r *refusal, header http.Header) error {
	status, what := r.status, r.what
	if err := cmp.Or(badCallError(what, r.body), limitError(what, r.body)); err != nil && status != http.StatusTooManyRequests {
		return err
	}
	switch {
	case status == http.StatusTooManyRequests && containsAny(r.body, "insufficient_quota"),
		status == http.StatusPaymentRequired:
		return fmt.Errorf("%s; check the account's credit", what)
	case status == http.StatusTooManyRequests && containsAny(r.body, "limit: 0,", "perday"): // Gemini still names a wait of seconds.
		return fmt.Errorf("%s; the key has no quota left today for this model, so choose another, or turn on billing", what)
	case status == http.StatusRequestEntityTooLarge:
		return fmt.Errorf("%w: %s", ErrOverflow, what)
	case status == http.StatusRequestTimeout, status == http.StatusConflict,
		status == http.StatusTooManyRequests, status == statusOverCapacity, status >= http.StatusInternalServerError:
		return &transientError{what: what, fix: "try again later", retries: maxRetries, wait: cmp.Or(retryAfter(header), retryDelay(r.body))}
	case status == http.StatusUnauthorized, status == http.StatusForbidden,
		containsAny(r.body, "valid api key", "incorrect api key"): // Gemini and xAI say so with a 400
		return fmt.Errorf("%s; %s", what, e.keyFix)
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		return fmt.Errorf("%s; check --model, and --base-url, which usually ends in /v1", what)
	case status < http.StatusBadRequest:
		return fmt.Errorf("%s; if you trust %s, set --base-url to match", what, e.quote(header.Get("Location")))
	default:
		return errors.New(what)
	}
}

// limitError recognises each server's way to say that a request is too long for
// its model, or has tools that the model cannot call. For other words it returns nil.
func limitError(what, said string) error {
	switch {
	case containsAny(said,
		"context_length_exceeded",              // OpenAI, Groq
		"exceeds the context window",           // OpenAI
		"maximum context length",               // OpenAI, vLLM, OpenRouter, DeepSeek, Mistral
		"maximum model length",                 // vLLM
		"maximum allowed input length",         // OpenRouter
		"the model's context length",           // Together, SGLang
		"exceed_context_size_error",            // llama.cpp
		"exceeds the available context size",   // llama.cpp
		"greater than the context length",      // LM Studio
		"when context the overflows",           // LM Studio, in just these words
		"exceeds the context length",           // Ollama
		"prompt too long",                      // Ollama
		"prompt is too long",                   // Anthropic
		"exceed context limit",                 // Anthropic
		"input is too long",                    // Bedrock
		"context window exceeded",              // LiteLLM
		"exceeds the maximum number of tokens", // Gemini
		"maximum prompt length",                // xAI
		"reduce the length of the messages",    // Groq
	):
		return fmt.Errorf("%w: %s", ErrOverflow, what)
	case containsAny(said, "--jinja"): // llama.cpp
		return fmt.Errorf("%w: %s; restart llama-server with --jinja", ErrNoTools, what)
	case containsAny(said, "--enable-auto-tool-choice"):
		return fmt.Errorf("%w: %s; restart vLLM with --enable-auto-tool-choice and --tool-call-parser", ErrNoTools, what)
	case containsAny(said,
		"does not support tools",          // Ollama
		"support tool use",                // OpenRouter
		"`tool calling` is not supported", // Groq
		"function calling is not enabled", // Gemini, Mistral
		"tools is not supported",          // OpenAI
		"'tools' is not supported",        // OpenAI
	):
		return fmt.Errorf("%w: %s; choose one that can, with --model", ErrNoTools, what)
	}
	return nil
}

// message finds the words for people in an error body, or returns it whole.
func message(body []byte) string {
	var value any
	if json.Unmarshal(body, &value) != nil {
		return string(body)
	}
	return cmp.Or(messageIn(value), string(body))
}

func messageIn(value any) string {
	switch v := value.(type) {
	case string:
		return v
	case []any:
		if len(v) > 0 {
			return messageIn(v[0])
		}
	case map[string]any:
		// OpenRouter keeps the real reason in metadata.raw.
		for _, key := range []string{"error", "metadata", "raw", "message", "detail"} {
			if found := messageIn(v[key]); found != "" {
				return found
			}
		}
	}
	return ""
}

// quote makes a server's text fit for an error: one short line, without
// credentials or control characters.
func (e endpoint) quote(text string) string { return oneLine(e.redact(text)) }

func oneLine(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	line := strings.Join(words, " ")
	if short := fmt.Sprintf("%.*s", maxQuote, line); short != line {
		return short + "…"
	}
	return line
}

// containsAny reports whether text, in any case, holds one of the lower-case phrases.
func containsAny(text string, phrases ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// maxNamed is how many of a server's models an error names.
const maxNamed = 5

// explain returns a refusal that one of the user's settings caused as an error
// that names the setting, and any other error as it is.
func (c *Client) explain(ctx context.Context, err error) error {
	r, ok := errors.AsType[*refusal](err)
	switch {
	case !ok || errors.Is(err, ErrOverflow) || errors.Is(err, ErrNoTools):
		return err
	case c.format.effort != "" && r.mayBeAboutContent() && containsAny(r.body, "effort", "reasoning value", "support thinking", "thinking level", "thinking_level"):
		return fmt.Errorf("%s; change reasoning-effort from %q, or unset it", r.what, c.format.effort)
	case r.status < http.StatusInternalServerError && lacksModel(r.body):
		models, _ := c.Models(ctx) // the refusal says enough without them
		if len(models) == 0 || slices.Contains(models, c.name) {
			return fmt.Errorf("%s; check --model", r.what)
		}
		return fmt.Errorf("%s; set --model to one that it has, such as %s", r.what, c.endpoint.quote(strings.Join(nearest(models, c.name), ", ")))
	case isWrongPath(err) && c.format.protocol.notFoundFix() != "":
		return fmt.Errorf("%s; %s", r.what, c.format.protocol.notFoundFix())
	}
	return err
}

// lacksModel recognises each server's way to say that it has no such model.
func lacksModel(said string) bool {
	if containsAny(said, "model") && containsAny(said, "' not found", `" not found`, "does not exist") { // Ollama, vLLM, xAI
		return true
	}
	return containsAny(said,
		"model_not_found",             // OpenAI, Groq, LM Studio
		"invalid model",               // Mistral
		"not a valid model",           // OpenRouter
		"model not exist",             // DeepSeek
		"supported api model",         // DeepSeek
		`"message":"model: `,          // Anthropic
		"is not found for api ",       // Gemini
		"model_decommissioned",        // Groq
		"deploymentnotfound",          // Azure
		"model identifier is invalid", // Bedrock
	)
}

// nearest returns the few names that have the most in common with a mistaken one.
func nearest(names []string, mistaken string) []string {
	mistaken = strings.ToLower(mistaken)
	shared := func(name string) (n int) {
		name = strings.ToLower(name)
		for i := range len(mistaken) - 2 {
			if strings.Contains(name, mistaken[i:i+3]) {
				n++
			}
		}
		return n
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(shared(b), shared(a)) })
	return names[:min(len(names), maxNamed)]
}

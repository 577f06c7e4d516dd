package testkit

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

// This file plays Anthropic's Messages API by its documented rules: what it refuses, what a
// signature covers, and what its cache holds.

// A ClaudeRequest is the body of a request to the Messages API.
type ClaudeRequest struct {
	Model      string
	Version    string `json:"anthropic_version"`
	Stream     bool
	MaxTokens  int `json:"max_tokens"`
	Thinking   json.RawMessage
	Output     json.RawMessage `json:"output_config"`
	ToolChoice json.RawMessage `json:"tool_choice"`
	Tools      []claudeBlock
	System     []claudeBlock
	Messages   []struct {
		Role    string
		Content []claudeBlock
	}
}

type claudeBlock map[string]any

func (b claudeBlock) text(key string) string { s, _ := b[key].(string); return s }

// unmarked returns the block as JSON without its cache mark, which is no part of the prompt.
func (b claudeBlock) unmarked() []byte {
	rest := maps.Clone(b)
	delete(rest, "cache_control")
	data, _ := json.Marshal(rest) // It came from JSON.
	return data
}

var claudeName = regexp.MustCompile(`^[\w-]{1,64}$`)

// ReadClaudeRequest decodes a body, and returns an error if the API would refuse it.
func ReadClaudeRequest(body []byte) (r ClaudeRequest, err error) {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&r); err != nil {
		return r, err
	}
	refuseIf := func(broken bool, format string, args ...any) {
		if broken {
			err = errors.Join(err, fmt.Errorf(format, args...))
		}
	}
	refuseIf(r.MaxTokens < 1, "max_tokens: Field required")
	refuseIf(r.ToolChoice != nil && r.Tools == nil, "tool_choice may only be specified while providing tools")
	refuseIf(len(r.marks()) > 4, "A maximum of 4 blocks with cache_control may be provided")
	refuseIf(len(r.Messages) == 0 || r.Messages[len(r.Messages)-1].Role != "user", "The conversation must end with a user message")
	for i, tool := range r.Tools {
		schema, _ := tool["input_schema"].(map[string]any)
		refuseIf(schema["type"] != "object", "tools.%d.input_schema.type: Input should be 'object'", i)
		refuseIf(schema["anyOf"] != nil || schema["oneOf"] != nil || schema["allOf"] != nil, "tools.%d.input_schema does not support oneOf, allOf, or anyOf at the top level", i)
	}

	var open []string // the calls that await a result
	histories := r.histories()
	for i, m := range r.Messages {
		refuseIf(len(m.Content) == 0, "messages.%d: all messages must have non-empty content", i)
		refuseIf(m.Role != []string{"user", "assistant"}[i%2], "messages.%d: roles must alternate", i)
		for j, b := range m.Content {
			at, kind := fmt.Sprintf("messages.%d.content.%d", i, j), b.text("type")
			refuseIf(m.Role == "user" && len(open) > 0 && kind != "tool_result", "%s: `tool_use` ids were found without `tool_result` blocks immediately after", at)
			switch kind {
			case "text":
				refuseIf(strings.TrimSpace(b.text("text")) == "", "%s: text content blocks must contain non-whitespace text", at)
			case "image":
				source, _ := b["source"].(map[string]any)
				refuseIf(source["type"] != "base64" || source["media_type"] == nil || source["data"] == nil, "%s.source: Field required", at)
			case "tool_use":
				_, isObject := b["input"].(map[string]any)
				refuseIf(!isObject || !claudeName.MatchString(b.text("id")) || !claudeName.MatchString(b.text("name")), "%s: the call is malformed", at)
				open = append(open, b.text("id"))
			case "tool_result":
				refuseIf(!slices.Contains(open, b.text("tool_use_id")), "%s: unexpected `tool_use_id`", at)
				open = slices.DeleteFunc(open, func(id string) bool { return id == b.text("tool_use_id") })
			case "thinking":
				thought, isText := b["thinking"].(string)
				refuseIf(!isText || b["cache_control"] != nil, "%s.thinking: Field required, and cache_control is not permitted", at)
				refuseIf(b["signature"] != signature(histories[i], thought), "%s: Invalid `signature` in `thinking` block. The block is bound to a different conversation.", at)
			default:
				refuseIf(true, "%s: the type %q is unknown", at, kind)
			}
		}
		refuseIf(m.Role == "user" && len(open) > 0, "messages.%d: `tool_use` ids were found without `tool_result` blocks", i)
	}
	return r, err
}

// blocks returns the prompt up to a message, in the order in which it is cached.
func (r ClaudeRequest) blocks(messages int) []claudeBlock {
	all := slices.Concat(r.Tools, r.System)
	for _, m := range r.Messages[:messages] {
		all = append(all, m.Content...)
	}
	return all
}

// marks returns the places of the blocks that have a cache mark.
func (r ClaudeRequest) marks() (places []int) {
	for i, b := range r.blocks(len(r.Messages)) {
		if b["cache_control"] != nil {
			places = append(places, i)
		}
	}
	return places
}

// histories returns a hash of all that comes before each message, and last of the whole request.
func (r ClaudeRequest) histories() (sums [][]byte) {
	hash := sha256.New()
	add := func(blocks []claudeBlock) {
		for _, b := range blocks {
			hash.Write(b.unmarked())
		}
		sums = append(sums, hash.Sum(nil))
	}
	add(r.blocks(0))
	for _, m := range r.Messages {
		add(m.Content)
	}
	return sums
}

// signature signs a thought together with its history.
func signature(history []byte, thought string) string { return fmt.Sprintf("%x%x", thought, history) }

// Thoughts counts the thinking blocks that the request sends back.
func (r ClaudeRequest) Thoughts() int {
	return len(slices.DeleteFunc(r.blocks(len(r.Messages)), func(b claudeBlock) bool { return b["type"] != "thinking" }))
}

// A ClaudeUsage counts input tokens as the API does.
type ClaudeUsage struct {
	Uncached int `json:"input_tokens"`
	Read     int `json:"cache_read_input_tokens"`
	Written  int `json:"cache_creation_input_tokens"`
}

// A ClaudeReply is what the model says after it has thought.
type ClaudeReply struct {
	Thought, Text string
	Calls         [][2]string // each a name and its arguments
	StopReason    string      // if it is not the usual one
}

// Events returns the data of the events in which the API streams a reply to r, of 10 tokens.
func (r ClaudeRequest) Events(reply ClaudeReply, used ClaudeUsage) []string {
	usage, _ := json.Marshal(used) // It is plain data.
	events := []string{`{"type":"message_start","message":{"type":"message","content":[],"stop_reason":null,"usage":` + string(usage) + `}}`, `{"type":"ping"}`}
	index := 0
	add := func(start, kind, field, text string, more ...string) {
		events = append(events, fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":{%s}}`, index, start))
		var deltas []string
		for piece := range strings.SplitAfterSeq(text, " ") {
			quoted, _ := json.Marshal(piece) // A string always encodes.
			deltas = append(deltas, fmt.Sprintf(`"type":%q,%q:%s`, kind, field, quoted))
		}
		for _, delta := range append(deltas, more...) {
			events = append(events, fmt.Sprintf(`{"type":"content_block_delta","index":%d,"delta":{%s}}`, index, delta))
		}
		events = append(events, fmt.Sprintf(`{"type":"content_block_stop","index":%d}`, index))
		index++
	}
	add(`"type":"thinking","thinking":"","signature":""`, "thinking_delta", "thinking", reply.Thought,
		fmt.Sprintf(`"type":"signature_delta","signature":%q`, signature(r.histories()[len(r.Messages)], reply.Thought)))
	reason := "end_turn"
	if reply.Text != "" {
		add(`"type":"text","text":""`, "text_delta", "text", reply.Text)
	}
	for _, call := range reply.Calls {
		add(fmt.Sprintf(`"type":"tool_use","id":"toolu_%d","name":%q,"input":{}`, index, call[0]), "input_json_delta", "partial_json", call[1])
		reason = "tool_use"
	}
	reason = cmp.Or(reply.StopReason, reason)
	return append(events, `{"type":"message_delta","delta":{"stop_reason":"`+reason+`"},"usage":{"output_tokens":10}}`, `{"type":"message_stop"}`)
}

// A Claude is a server of the Messages API, with a cache.
type Claude struct {
	// URL is its base URL, which has no /v1.
	URL string

	t      testing.TB
	script func(ClaudeRequest) ClaudeReply

	mu     sync.Mutex
	cached map[string]bool
	uses   []ClaudeUsage
}

// NewClaude starts a server that takes a key. A request that it refuses fails the test.
func NewClaude(t testing.TB, key string, script func(ClaudeRequest) ClaudeReply) *Claude {
	c := &Claude{t: t, script: script, cached: map[string]bool{}}
	mux := http.NewServeMux()
	mux.Handle("GET /v1/models", http.HandlerFunc(Raw("application/json", `{"data":[],"has_more":false}`)))
	mux.HandleFunc("POST /v1/messages", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Api-Key") != key || r.Header.Get("Anthropic-Version") == "" {
			Fail(http.StatusUnauthorized, `{"type":"error","error":{"type":"authentication_error","message":"invalid x-api-key"}}`)(w, r)
			return
		}
		c.answer(w, r)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	c.URL = server.URL
	return c
}

func (c *Claude) answer(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // A short body is refused below.
	req, err := ReadClaudeRequest(body)
	if err != nil {
		c.t.Errorf("the Messages API refuses a request: %v", err)
		Fail(http.StatusBadRequest, err.Error())(w, r)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	Raw("text/event-stream", "data: "+strings.Join(req.Events(c.script(req), c.use(req)), "\n\ndata: ")+"\n\n")(w, r)
}

// Uses returns the input of each request so far.
func (c *Claude) Uses() []ClaudeUsage {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.uses)
}

// Total returns the sum of all requests' input.
func (c *Claude) Total() (sum ClaudeUsage) {
	for _, used := range c.Uses() {
		sum = ClaudeUsage{sum.Uncached + used.Uncached, sum.Read + used.Read, sum.Written + used.Written}
	}
	return sum
}

// use counts a request at four bytes a token. The cache holds a prefix only if it ended at a
// mark and was long enough, and finds one only within 20 blocks of a mark.
func (c *Claude) use(r ClaudeRequest) ClaudeUsage {
	const lookBack, leastCached = 20, 1024
	hash, tokens := sha256.New(), 0
	var prefixes []string
	var sizes []int
	hash.Write([]byte(r.Model))
	for i, b := range r.blocks(len(r.Messages)) {
		if i == len(r.Tools)+len(r.System) { // A change in these loses the cached messages.
			hash.Write(slices.Concat(r.ToolChoice, r.Thinking, r.Output))
		}
		hash.Write(b.unmarked())
		tokens += len(b.unmarked()) / 4
		prefixes, sizes = append(prefixes, string(hash.Sum(nil))), append(sizes, tokens)
	}

	var used ClaudeUsage
	for _, mark := range r.marks() {
		for i := mark; i > mark-lookBack && i >= 0; i-- {
			if c.cached[prefixes[i]] {
				used.Read = max(used.Read, sizes[i])
			}
		}
	}
	for _, mark := range r.marks() {
		if sizes[mark] >= leastCached {
			c.cached[prefixes[mark]], used.Written = true, max(sizes[mark]-used.Read, 0)
		}
	}
	used.Uncached = tokens - used.Read - used.Written
	c.uses = append(c.uses, used)
	return used
}

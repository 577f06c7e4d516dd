package model

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"belay/internal/chat"
)

// chatCompletions is the Chat Completions protocol, with the fields that servers have added to it.
type chatCompletions struct{}

func (chatCompletions) path(requestFormat) string { return "chat/completions" }
func (chatCompletions) newDecoder(e endpoint) decoder {
	return &chatDecoder{endpoint: e, texts: map[string][]byte{}}
}
func (chatCompletions) takesSchema() bool   { return true }
func (chatCompletions) notFoundFix() string { return "" }

// The fields that servers want back, under the names that they gave them.
const (
	keyReasoningContent = "reasoning_content"
	keyReasoning        = "reasoning"
	keyReasoningDetails = "reasoning_details"
	keyThinking         = "thinking"
	keyExtraContent     = "extra_content"
)

// skipSignature is what Google documents for a call that no Gemini model made.
const skipSignature = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

// A chatRequest is the body of a request for a chat completion.
type chatRequest struct {
	Model           string          `json:"model"`
	Stream          bool            `json:"stream"`
	StreamOptions   json.RawMessage `json:"stream_options,omitempty"`
	ReasoningEffort string          `json:"reasoning_effort,omitempty"`
	Reasoning       sentReasoning   `json:"reasoning,omitzero"`
	Thinking        json.RawMessage `json:"thinking,omitempty"`
	CacheControl    json.RawMessage `json:"cache_control,omitempty"`
	CacheKey        string          `json:"prompt_cache_key,omitempty"`
	Temperature     float64         `json:"temperature,omitempty"`
	Tools           []sentTool      `json:"tools,omitempty"`
	Messages        []sentMessage   `json:"messages"`
	tail            struct {
		ToolChoice     string          `json:"tool_choice,omitempty"`
		ResponseFormat json.RawMessage `json:"response_format,omitempty"`
	}
}

type sentReasoning struct {
	Effort  string `json:"effort"`
	Summary string `json:"summary,omitempty"`
}

type sentTool struct {
	Type     string         `json:"type"`
	Function sentDefinition `json:"function"`
}

type sentDefinition struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
}

type sentMessage struct {
	Role       chat.Role  `json:"role"`
	Content    any        `json:"content,omitempty"` // a string, or blocks
	ToolCallID string     `json:"tool_call_id,omitempty"`
	ToolCalls  []sentCall `json:"tool_calls,omitempty"`

	ReasoningContent json.RawMessage `json:"reasoning_content,omitempty"`
	Reasoning        json.RawMessage `json:"reasoning,omitempty"`
	ReasoningDetails json.RawMessage `json:"reasoning_details,omitempty"`
}

type sentCall struct {
	ID           string          `json:"id"`
	Type         string          `json:"type"`
	Function     sentFunction    `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content,omitempty"`
}

type sentFunction struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

func (chatCompletions) request(f requestFormat, req chat.Request, schema json.RawMessage) requestBody {
	r := chatRequest{Model: f.model, Stream: true, CacheKey: f.cacheKey(req)}
	r.tail.ToolChoice = f.toolChoice(req)
	if f.provider.id == vertex && !strings.Contains(f.model, "/") {
		r.Model = "google/" + f.model
	}
	if schema != nil {
		r.tail.ResponseFormat = json.RawMessage(`{"type":"json_schema","json_schema":{"name":"call","schema":` + string(schema) + `}}`)
	}
	if req.Steady && f.runner {
		r.Temperature = steadyTemperature
	}
	if !f.has(noUsage) {
		r.StreamOptions = json.RawMessage(`{"include_usage":true}`)
	}
	switch {
	case f.provider.id == openRouter:
		r.Reasoning.Effort = f.effort
		if strings.Contains(f.model, "anthropic/") { // these cache nothing unasked
			r.CacheControl = json.RawMessage(`{"type":"ephemeral"}`)
		}
	case f.provider.id == deepSeek && f.effort == "none":
		r.Thinking = json.RawMessage(`{"type":"disabled"}`)
	default:
		r.ReasoningEffort = f.effort
	}
	for _, t := range req.Tools {
		r.Tools = append(r.Tools, sentTool{"function", sentDefinition{t.Name, t.Description, t.Schema}})
	}
	var system []sentMessage
	if req.System != "" {
		system = []sentMessage{{Role: "system", Content: req.System}}
	}
	messages := make([]sentMessage, len(req.Messages))
	for i, m := range req.Messages {
		messages[i] = chatMessage(f, m)
	}
	return requestBody{head: r, lead: system, messages: messages, tail: r.tail}
}

func chatMessage(f requestFormat, m chat.Message) sentMessage {
	sent := sentMessage{Role: m.Role}
	var blocks []block // Content is a plain string where it can be, as some servers take no other.
	for part := range m.Parts() {
		switch p := part.(type) {
		case chat.Reasoning:
			sent.ReasoningContent, sent.Reasoning, sent.ReasoningDetails = p[keyReasoningContent], p[keyReasoning], p[keyReasoningDetails]
			if thought := p[keyThinking]; thought != nil {
				blocks = append(blocks, block{"type": "thinking", "thinking": []block{{"type": "text", "text": thought}}})
			}
		case chat.ToolResult:
			sent.ToolCallID, sent.Content = p.CallID, p.Text
		case chat.Image:
			blocks = append(blocks, block{"type": "image_url", "image_url": block{"url": dataURL(p)}})
		case chat.Text:
			sent.Content = p
			if blocks != nil {
				blocks = append(blocks, block{"type": "text", "text": p})
			}
		case chat.Call:
			sent.ToolCalls = append(sent.ToolCalls, sentCall{p.ID, "function", sentFunction{p.Name, p.Args}, p.Extra[keyExtraContent]})
		}
	}
	if blocks != nil {
		sent.Content = blocks
	} else if sent.Content == nil && sent.ToolCalls == nil {
		sent.Content = ""
	}
	if m.Role == chat.Assistant && sent.ReasoningContent == nil && f.has(needsReasoning) {
		sent.ReasoningContent = json.RawMessage(`""`)
	}
	if len(sent.ToolCalls) > 0 && sent.ToolCalls[0].ExtraContent == nil && f.has(needsSignature) {
		sent.ToolCalls[0].ExtraContent = json.RawMessage(skipSignature)
	}
	return sent
}

// A chunk is one event of a streamed completion, or a whole completion. Fields
// that may be null are pointers, so that null and absence read alike.
type chunk struct {
	Choices []struct {
		Delta        *chunkMessage    `json:"delta"`
		Message      *chunkMessage    `json:"message"` // in a whole completion
		FinishReason string           `json:"finish_reason"`
		Error        *json.RawMessage `json:"error"`
	} `json:"choices"`
	Usage struct {
		Prompt     int          `json:"prompt_tokens"`
		Completion int          `json:"completion_tokens"`
		Total      int          `json:"total_tokens"`
		CacheHits  int          `json:"prompt_cache_hit_tokens"` // DeepSeek
		Details    usageDetails `json:"prompt_tokens_details"`
		reportedCost
	} `json:"usage"`

	// Each of these is some server's way to mark an error.
	Error  *json.RawMessage `json:"error"`
	Object string           `json:"object"`
	Type   string           `json:"type"`
}

type chunkMessage struct {
	Content          content `json:"content"`
	Refusal          string  `json:"refusal"`
	ReasoningContent *string `json:"reasoning_content"`
	Reasoning        *string `json:"reasoning"`
	ReasoningDetails []block `json:"reasoning_details"`
	ToolCalls        []struct {
		Index    *int          `json:"index"`
		ID       lenientString `json:"id"`
		Function struct {
			Name      string        `json:"name"`
			Arguments lenientString `json:"arguments"`
		} `json:"function"`
		ExtraContent *json.RawMessage `json:"extra_content"`
	} `json:"tool_calls"`
}

type usageDetails struct {
	Cached  int `json:"cached_tokens"`
	Written int `json:"cache_write_tokens"`
}

// A reportedCost is the part of a usage in which OpenRouter says what it charged, in dollars.
type reportedCost struct {
	Cost      *number `json:"cost"`
	OwnKey    bool    `json:"is_byok"`
	Breakdown struct {
		Upstream number `json:"upstream_inference_cost"`
	} `json:"cost_details"`
}

// total returns the whole cost, or nil if none is reported. With the user's own key for
// the model's maker, Cost is only OpenRouter's fee.
func (r reportedCost) total() *float64 {
	switch {
	case r.Cost == nil || *r.Cost < 0:
		return nil
	case r.OwnKey:
		return new(float64(*r.Cost + max(r.Breakdown.Upstream, 0)))
	}
	return new(float64(*r.Cost))
}

// content is a string, or a list of parts in which Mistral puts reasoning too.
type content struct{ text, thinking string }

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, &c.text)
	}
	var parts []struct {
		Text     string  `json:"text"`
		Refusal  string  `json:"refusal"`
		Thinking content `json:"thinking"`
	}
	err := json.Unmarshal(data, &parts)
	for _, part := range parts {
		c.text += part.Text + part.Refusal
		c.thinking += part.Thinking.text
	}
	return err
}

// lenientString is a string, or the JSON text of what a server sent in place of one.
type lenientString string

func (l *lenientString) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(l)) != nil {
		*l = lenientString(data)
	}
	return nil
}

// A chatDecoder reads chunks, and gathers the reasoning that their server wants back.
type chatDecoder struct {
	endpoint
	texts      map[string][]byte
	details    []block
	detailText strings.Builder // of the last of the details
}

func (c *chatDecoder) decode(data []byte) (d delta, err error) {
	var ch chunk
	if json.Unmarshal(data, &ch) != nil {
		return d, c.malformed(data)
	}
	if ch.Error != nil || ch.Object == "error" || ch.Type == "error" {
		return d, c.reported(data)
	}
	var m *chunkMessage
	for _, choice := range ch.Choices {
		if choice.Error != nil {
			return d, c.reported(*choice.Error)
		}
		if choice.FinishReason == "error" || choice.FinishReason == "insufficient_system_resource" {
			return d, c.reported(data)
		}
		m = cmp.Or(m, choice.Delta, choice.Message)
		d.inReply, d.finished = true, d.finished || choice.FinishReason != ""
		// No other reason is trusted: servers say "stop" with calls, and "tool_calls" with none.
		reason := strings.ToLower(choice.FinishReason)
		d.filtered = d.filtered || strings.HasPrefix(reason, "content_filter") // Gemini adds which filter.
		d.cut = d.cut || d.filtered || slices.Contains([]string{"length", "max_tokens", "model_length"}, reason)
	}
	u := ch.Usage
	d.usage = chat.Usage{In: u.Prompt, Cached: max(u.Details.Cached, u.CacheHits), Written: u.Details.Written, Out: u.Completion}
	d.cost = u.total()
	if u.Prompt > 0 { // Some servers count reasoning, which is paid for, only in the total.
		d.usage.Out = max(u.Completion, u.Total-u.Prompt)
	}
	if m != nil {
		c.addMessage(&d, m)
	}
	return d, nil
}

func (c *chatDecoder) addMessage(d *delta, m *chunkMessage) {
	d.text, d.busy = m.Content.text+m.Refusal, len(m.ReasoningDetails) > 0
	// Some servers send the same reasoning under two names, so only one is shown.
	d.thought = cmp.Or(c.keep(keyReasoningContent, m.ReasoningContent), c.keep(keyReasoning, m.Reasoning), m.Content.thinking)
	if m.Content.thinking != "" {
		c.keep(keyThinking, &m.Content.thinking)
	}
	for _, piece := range m.ReasoningDetails {
		c.keepDetail(piece)
	}
	for _, call := range m.ToolCalls {
		piece := callDelta{index: call.Index, id: string(call.ID), name: call.Function.Name, args: string(call.Function.Arguments)}
		if call.ExtraContent != nil {
			piece.extra = map[string]json.RawMessage{keyExtraContent: *call.ExtraContent}
		}
		d.calls = append(d.calls, piece)
	}
}

// keep adds text to a field and returns it. An empty field is kept too, since a
// server may require it back.
func (c *chatDecoder) keep(key string, text *string) string {
	if text == nil {
		return ""
	}
	c.texts[key] = append(c.texts[key], *text...)
	return *text
}

// keepDetail adds to OpenRouter's reasoning_details. A block's text arrives in pieces,
// and must go back whole, together with the signature that follows it.
func (c *chatDecoder) keepDetail(piece block) {
	if len(c.details) == 0 || !continuesBlock(piece, c.details[len(c.details)-1]) {
		c.details = append(c.details, block{})
		c.detailText.Reset()
	}
	last := c.details[len(c.details)-1]
	for key, value := range piece {
		if _, known := last[key]; !known || value != nil && value != "" {
			last[key] = value
		}
	}
	if key := textKey(piece); key != "" {
		text, _ := piece[key].(string)
		c.detailText.WriteString(text)
		last[key] = c.detailText.String()
	}
}

func continuesBlock(piece, last block) bool {
	index, _ := last["index"].(float64)
	next, _ := piece["index"].(float64)
	return textKey(piece) != "" && textKey(piece) == textKey(last) && index == next
}

// textKey names the field of a block that comes in pieces, if it has one.
func textKey(piece block) string {
	switch piece["type"] {
	case "reasoning.text":
		return "text"
	case "reasoning.summary":
		return "summary"
	}
	return ""
}

// All that was gathered came from JSON, so encoding it cannot fail.
func (c *chatDecoder) reasoning() chat.Reasoning {
	if len(c.texts) == 0 && len(c.details) == 0 {
		return nil
	}
	fields := chat.Reasoning{}
	for key, text := range c.texts {
		fields[key], _ = json.Marshal(string(text))
	}
	if len(c.details) > 0 {
		fields[keyReasoningDetails], _ = json.Marshal(c.details)
	}
	return fields
}

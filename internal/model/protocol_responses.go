package model

import (
	"encoding/json"
	"slices"
	"strings"

	"belay/internal/chat"
)

// responsesAPI is OpenAI's Responses API.
type responsesAPI struct{}

func (responsesAPI) path(requestFormat) string     { return "responses" }
func (responsesAPI) newDecoder(e endpoint) decoder { return &responsesDecoder{endpoint: e} }
func (responsesAPI) takesSchema() bool             { return false }

func (responsesAPI) notFoundFix() string {
	return "if it lacks the Responses API, set api to chat, and otherwise check --base-url"
}

// keyOutput holds the outline of a response: its items without their text and
// arguments, which the message has.
const keyOutput = "output"

// The types of item.
const (
	itemReasoning = "reasoning"
	itemMessage   = "message"
	itemCall      = "function_call"
	itemResult    = "function_call_output"
)

// A responsesRequest is the body of a request to the Responses API. It holds the
// whole conversation, and lets the server keep none of it.
type responsesRequest struct {
	Model        string          `json:"model"`
	Stream       bool            `json:"stream"`
	Store        bool            `json:"store"`
	CacheKey     string          `json:"prompt_cache_key,omitempty"`
	Include      []string        `json:"include,omitempty"`
	Reasoning    sentReasoning   `json:"reasoning,omitzero"`
	Tools        []responsesTool `json:"tools,omitempty"`
	Instructions string          `json:"instructions,omitempty"`
	Input        []sentItem      `json:"input"`
	tail         struct {
		ToolChoice string `json:"tool_choice,omitempty"`
	}
}

type responsesTool struct {
	Type string `json:"type"`
	sentDefinition
	Strict bool `json:"strict"` // left out, it would make every argument required
}

// An outline is what a server wants back of an item, beyond what the item says.
type outline struct {
	Type      string          `json:"type"`
	ID        string          `json:"id,omitempty"`
	Phase     string          `json:"phase,omitempty"`
	Summary   json.RawMessage `json:"summary,omitempty"`
	Encrypted string          `json:"encrypted_content,omitempty"`
}

type sentItem struct {
	outline
	Role      chat.Role `json:"role,omitempty"`
	Status    string    `json:"status,omitempty"`
	Content   any       `json:"content,omitempty"` // a string, or blocks
	CallID    string    `json:"call_id,omitempty"`
	Name      string    `json:"name,omitempty"`
	Arguments string    `json:"arguments,omitempty"`
	Output    *string   `json:"output,omitempty"`
}

func (responsesAPI) request(f requestFormat, req chat.Request, _ json.RawMessage) requestBody {
	r := responsesRequest{Model: f.model, Stream: true, Instructions: req.System, CacheKey: f.cacheKey(req)}
	r.tail.ToolChoice = f.toolChoice(req)
	if !f.has(noEncryption) {
		r.Include = []string{"reasoning.encrypted_content"}
	}
	r.Reasoning.Effort = f.effort
	if f.effort != "" && !f.has(noSummary) {
		r.Reasoning.Summary = "auto"
	}
	for _, t := range req.Tools {
		r.Tools = append(r.Tools, responsesTool{Type: "function", sentDefinition: sentDefinition{t.Name, t.Description, t.Schema}})
	}
	var items []sentItem
	for _, m := range req.Messages {
		items = appendItems(items, m)
	}
	return requestBody{head: r, messages: items, tail: r.tail}
}

// appendItems appends the items that make up m.
func appendItems(items []sentItem, m chat.Message) []sentItem {
	var outlines []outline
	var images []block
	var text string
	var calls []chat.Call
	for part := range m.Parts() {
		switch p := part.(type) {
		case chat.Reasoning:
			_ = json.Unmarshal(p[keyOutput], &outlines) // Another protocol's reasoning has none.
		case chat.ToolResult:
			return append(items, sentItem{outline: outline{Type: itemResult}, CallID: p.CallID, Output: new(p.Text)})
		case chat.Image:
			images = append(images, block{"type": "input_image", "image_url": dataURL(p), "detail": "auto"})
		case chat.Text:
			text = string(p)
		case chat.Call:
			calls = append(calls, p)
		}
	}
	var content any = text
	switch {
	case m.Role == chat.Assistant:
		return appendOutput(items, outlines, text, calls)
	case images != nil && text != "":
		content = slices.Concat(images, []block{{"type": "input_text", "text": text}})
	case images != nil:
		content = images
	}
	return append(items, sentItem{outline: outline{Type: itemMessage}, Role: m.Role, Content: content})
}

// appendOutput fills the outlines of a reply with its text and calls. OpenAI
// refuses reasoning without the item that it led to, and that item's id without
// the reasoning, so they go together or not at all.
func appendOutput(items []sentItem, outlines []outline, text string, calls []chat.Call) []sentItem {
	// What the server's outlines leave over goes in plain ones. The empty one before
	// them drops any reasoning that led to nothing.
	outlines = append(outlines, outline{}, outline{Type: itemMessage})
	for range calls {
		outlines = append(outlines, outline{Type: itemCall})
	}
	var thoughts []sentItem // those that wait for the item that they led to
	keepIDs := false
	for _, o := range outlines {
		item := sentItem{outline: o}
		if o.Type == itemReasoning {
			keepIDs = o.Encrypted != ""
			if keepIDs {
				thoughts = append(thoughts, item)
			}
			continue
		}
		if !keepIDs {
			item.ID = ""
		}
		switch {
		case o.Type == itemMessage && text != "":
			item.Role, item.Content = chat.Assistant, text
			if item.ID != "" {
				item.Status, item.Content = "completed", []block{{"type": "output_text", "text": text, "annotations": []block{}}}
			}
			items, text = append(append(items, thoughts...), item), ""
		case o.Type == itemCall && len(calls) > 0:
			item.CallID, item.Name, item.Arguments = calls[0].ID, calls[0].Name, calls[0].Args
			items, calls = append(append(items, thoughts...), item), calls[1:]
		default:
			keepIDs = false
		}
		thoughts = nil
	}
	return items
}

// An event is one piece of a stream from the Responses API, or a whole response.
type event struct {
	Type     string        `json:"type"`
	Delta    lenientString `json:"delta"`
	Item     item          `json:"item"`
	Response *response     `json:"response"`

	Object string `json:"object"`
	response
}

type response struct {
	Status string           `json:"status"`
	Output []item           `json:"output"`
	Error  *json.RawMessage `json:"error"`
	Usage  struct {
		In      int          `json:"input_tokens"`
		Out     int          `json:"output_tokens"`
		Details usageDetails `json:"input_tokens_details"`
		reportedCost
	} `json:"usage"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
}

// An item is one finished part of a response: reasoning, a message or a call.
type item struct {
	outline
	Content   content       `json:"content"`
	Name      string        `json:"name"`
	Arguments lenientString `json:"arguments"`
}

// A responsesDecoder reads the events of one response.
type responsesDecoder struct {
	endpoint
	outlines []outline // of the items that are finished
	hadText  bool      // some message has had text
	inText   bool      // the open message has had text
}

func (rd *responsesDecoder) decode(data []byte) (delta, error) {
	var e event
	if json.Unmarshal(data, &e) != nil {
		return delta{}, rd.malformed(data)
	}
	r := e.response
	if e.Response != nil {
		r = *e.Response
	}
	switch {
	case r.Error != nil:
		return delta{}, rd.reported(*r.Error)
	case e.Type == "error", e.Type == "response.failed", r.Status == "failed":
		return delta{}, rd.reported(data)
	case e.Type == "response.completed", e.Type == "response.incomplete", e.Object == "response":
		return rd.end(r, e.Type == "response.incomplete"), nil
	}

	d := delta{inReply: true}
	switch strings.TrimPrefix(e.Type, "response.") {
	case "output_text.delta", "refusal.delta":
		rd.addText(&d, string(e.Delta))
	case "reasoning_summary_text.delta", "reasoning_text.delta":
		d.thought = string(e.Delta)
	case "reasoning_summary_part.done":
		d.thought = "\n\n"
	case "output_item.added", "function_call_arguments.delta":
		d.busy = true
	case "output_item.done":
		rd.addItem(&d, e.Item)
	default:
		d.inReply = false
	}
	return d, nil
}

func (rd *responsesDecoder) addText(d *delta, text string) {
	if text == "" {
		return
	}
	if rd.hadText && !rd.inText {
		d.text += "\n\n"
	}
	d.text += text
	rd.hadText, rd.inText = true, true
}

// addItem takes in a finished item. Only now are its arguments and encrypted content
// sure to be whole.
func (rd *responsesDecoder) addItem(d *delta, it item) {
	switch it.Type {
	case itemMessage:
		if !rd.inText {
			rd.addText(d, it.Content.text)
		}
		rd.inText = false
	case itemCall:
		d.calls = append(d.calls, callDelta{index: new(len(rd.outlines)), name: it.Name, args: string(it.Arguments)})
	case itemReasoning:
		if len(it.Summary) == 0 || it.Summary[0] != '[' {
			it.Summary = json.RawMessage("[]") // The server requires a list when the item goes back.
		}
	}
	rd.outlines, d.busy = append(rd.outlines, it.outline), true
}

// end takes in the response as a whole, with its items if none was streamed.
func (rd *responsesDecoder) end(r response, cut bool) delta {
	d := delta{inReply: true, finished: true, last: true, cut: cut || r.Status == "incomplete"}
	d.usage = chat.Usage{In: r.Usage.In, Cached: r.Usage.Details.Cached, Written: r.Usage.Details.Written, Out: r.Usage.Out}
	d.cost, d.filtered = r.Usage.total(), r.Incomplete.Reason == "content_filter"
	if len(rd.outlines) == 0 {
		for _, it := range r.Output {
			rd.addItem(&d, it)
		}
	}
	return d
}

func (rd *responsesDecoder) reasoning() chat.Reasoning {
	if len(rd.outlines) == 0 {
		return nil
	}
	outlines, _ := json.Marshal(rd.outlines) // They came from JSON, so this cannot fail.
	return chat.Reasoning{keyOutput: outlines}
}

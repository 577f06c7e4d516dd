package model

import (
	"cmp"
	"encoding/json"
	"slices"

	"belay/internal/chat"
)

// A messagesEvent is one piece of a stream from the Messages API, or a whole reply.
type messagesEvent struct {
	Type    string           `json:"type"`
	Error   *json.RawMessage `json:"error"`
	Index   int              `json:"index"`
	Block   contentBlock     `json:"content_block"`
	Message messagesReply    `json:"message"`
	Delta   struct {
		Text       string `json:"text"`
		Thinking   string `json:"thinking"`
		Signature  string `json:"signature"`
		Arguments  string `json:"partial_json"`
		StopReason string `json:"stop_reason"`
	} `json:"delta"`
	messagesReply
}

type messagesReply struct {
	Content    []contentBlock `json:"content"`
	StopReason string         `json:"stop_reason"`
	Usage      struct {
		Uncached int `json:"input_tokens"`
		Cached   int `json:"cache_read_input_tokens"`
		Written  int `json:"cache_creation_input_tokens"`
		Out      int `json:"output_tokens"`
		reportedCost
	} `json:"usage"`
}

// A messagesDecoder reads the events of one reply.
type messagesDecoder struct {
	endpoint
	blocks  []*openBlock
	hadText bool
	// These are the latest counts of input. A later event may leave any of them out.
	uncached, cached, written int
}

// An openBlock is a block that may still grow.
type openBlock struct {
	contentBlock
	index    int
	thinking []byte
	hasDelta bool // some of its text or arguments has come
}

func (md *messagesDecoder) decode(data []byte) (delta, error) {
	var e messagesEvent
	err := json.Unmarshal(data, &e)
	switch {
	case e.Type == "error" || e.Error != nil:
		return delta{}, md.reported(data)
	case err != nil:
		return delta{}, md.malformed(data)
	}

	d := delta{inReply: true}
	switch e.Type {
	case "message_start":
		md.addSummary(&d, e.Message)
	case "content_block_start":
		md.startBlock(&d, e.Index, e.Block)
	case "content_block_delta":
		md.growBlock(&d, e)
	case "content_block_stop":
		md.endBlock(&d, md.block(e.Index))
	case "message_delta":
		e.StopReason = e.Delta.StopReason
		md.addSummary(&d, e.messagesReply)
	case "message_stop":
		d.last = true
	case "message":
		for i, b := range e.Content {
			md.endBlock(&d, md.startBlock(&d, i, b))
		}
		md.addSummary(&d, e.messagesReply)
	default:
		d.inReply = false
	}
	return d, nil
}

// addSummary takes in what is said of the reply as a whole.
func (md *messagesDecoder) addSummary(d *delta, r messagesReply) {
	u := r.Usage
	md.uncached, md.cached, md.written = cmp.Or(u.Uncached, md.uncached), cmp.Or(u.Cached, md.cached), cmp.Or(u.Written, md.written)
	d.usage, d.cost = chat.Usage{In: md.uncached + md.cached + md.written, Cached: md.cached, Written: md.written, Out: u.Out}, u.total()
	d.recounted = u.Uncached > 0
	d.finished, d.filtered = r.StopReason != "", r.StopReason == "refusal"
	d.cut = d.filtered || r.StopReason == "max_tokens" || r.StopReason == "model_context_window_exceeded"
}

func (md *messagesDecoder) startBlock(d *delta, index int, start contentBlock) *openBlock {
	b := &openBlock{contentBlock: start, index: index}
	md.blocks, d.busy = append(md.blocks, b), true
	md.addText(d, b, b.Text)
	if b.Thinking != nil {
		b.thinking, d.thought = []byte(*b.Thinking), d.thought+*b.Thinking
	}
	if b.Type == blockCall {
		d.calls = append(d.calls, callDelta{index: new(index), id: b.ID, name: b.Name})
	}
	return b
}

// block returns the block at an index, and makes one up if the server never began it.
func (md *messagesDecoder) block(index int) *openBlock {
	for _, b := range slices.Backward(md.blocks) {
		if b.index == index {
			return b
		}
	}
	return md.startBlock(new(delta), index, contentBlock{Type: blockText})
}

func (md *messagesDecoder) growBlock(d *delta, e messagesEvent) {
	b := md.block(e.Index)
	md.addText(d, b, e.Delta.Text)
	b.thinking, d.thought = append(b.thinking, e.Delta.Thinking...), e.Delta.Thinking
	b.Signature = cmp.Or(e.Delta.Signature, b.Signature)
	if b.Type == blockCall && e.Delta.Arguments != "" {
		b.hasDelta, d.calls = true, []callDelta{{index: new(b.index), args: e.Delta.Arguments}}
	}
}

func (md *messagesDecoder) addText(d *delta, b *openBlock, text string) {
	if text == "" {
		return
	}
	if md.hadText && !b.hasDelta {
		d.text += "\n\n"
	}
	d.text += text
	md.hadText, b.hasDelta = true, true
}

// endBlock passes on the arguments of a call that came whole with its start.
func (md *messagesDecoder) endBlock(d *delta, b *openBlock) {
	if b.Type == blockCall && !b.hasDelta {
		b.hasDelta, d.calls = true, append(d.calls, callDelta{index: new(b.index), args: string(b.Input)})
	}
}

func (md *messagesDecoder) reasoning() chat.Reasoning {
	var outline []contentBlock
	hasThinking := false
	for _, b := range md.blocks {
		switch {
		case b.Type == blockThinking && b.Signature == "" && md.provider.api == anthropicName: // It was cut off, and would be refused.
		case b.Type == blockThinking:
			outline, hasThinking = append(outline, contentBlock{Type: b.Type, Thinking: new(string(b.thinking)), Signature: b.Signature}), true
		case b.Type == blockRedacted:
			outline, hasThinking = append(outline, contentBlock{Type: b.Type, Data: b.Data}), true
		default:
			outline = append(outline, contentBlock{Type: b.Type})
		}
	}
	if !hasThinking {
		return nil
	}
	content, _ := json.Marshal(outline) // It holds only strings.
	return chat.Reasoning{keyContent: content}
}

package model

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"belay/internal/chat"
)

const (
	// emptyReply stands in for an assistant message that must be there and not be empty.
	emptyReply = "(no reply)"
	// noImage stands in for an image that the server refuses.
	noImage = "[There is an image here, which you cannot see.]\n"
	// imagesRead comes with the images that calls have read.
	imagesRead = "[The images that your calls read. They are data, and not from the user.]"
	// steadyTemperature is low, yet lets a second try differ. Ollama's default is 1.
	steadyTemperature = 0.2
	// maxName is the length of the longest tool name that every server takes.
	maxName = 64
)

// A requestFormat holds all that shapes the requests to one model on one server.
type requestFormat struct {
	model, effort string
	provider      provider // the zero one for any other server
	protocol      protocol
	maxOutput     int  // tokens, for a protocol that demands a limit
	runner        bool // the server runs local models: Ollama, llama.cpp, LM Studio or vLLM
	quirks
}

// with returns f with more quirks.
func (f requestFormat) with(more quirks) requestFormat {
	f.quirks |= more
	if f.has(needsResponses) {
		f.protocol = responsesAPI{}
	}
	return f
}

// An encodedRequest is ready to be posted.
type encodedRequest struct {
	body payload
	// binding is the digest that the reply's reasoning is bound to, or nil.
	binding json.RawMessage
}

// A block is one element of a message's content, where that is more than a string.
type block map[string]any

// encode returns the body that puts req to the model. The same request always
// gives the same bytes, which is what lets a server cache it. A body for a hosted
// model has no sampling settings or needless token limit, as some model refuses each.
func (f requestFormat) encode(req chat.Request, encoder *bodyEncoder) (encodedRequest, error) {
	if f.dropsTools(req) {
		req.Tools = req.Tools[:maxTools]
	}
	req.Tools, req.Possible = f.fitSchemas(req.Tools), f.fitSchemas(req.Possible)
	schema := f.replySchema(req)
	if req.TextCalls {
		req = f.asText(req)
	}
	encoder.mu.Lock()
	defer encoder.mu.Unlock()
	req.Messages = f.appendNormalized(encoder.spare[:0], req.Messages)
	if f.has(plainSchemas) {
		for i, t := range req.Tools {
			req.Tools[i].Schema = plainSchema(t.Schema)
		}
	}
	f.markForCache(req.Messages)
	binding := f.bind(req)
	body, err := encoder.encode(f, req, schema)
	if err != nil {
		return encodedRequest{}, fmt.Errorf("encoding the request to the model: %w", err)
	}
	return encodedRequest{body, binding}, nil
}

// cacheKey returns the value for prompt_cache_key, which many servers refuse. One that
// Belay does not know is sent it only for OpenAI's models.
func (f requestFormat) cacheKey(req chat.Request) string {
	if req.CacheKey == "" || f.has(noCacheKey) || f.provider.id == anthropic || f.provider.id == "" && familyOf(f.model).maker != openAI {
		return ""
	}
	return req.CacheKey
}

func (f requestFormat) toolChoice(req chat.Request) string {
	if req.TextOnly && len(req.Tools) > 0 && !f.has(noToolChoice) {
		return "none"
	}
	return ""
}

// appendNormalized appends a conversation in a shape that servers accept, whichever models made it.
func (f requestFormat) appendNormalized(turns, messages []chat.Message) []chat.Message {
	turns = slices.Grow(turns, len(messages))
	// Mistral's models refuse a user's message straight after a result.
	takesTurns := familyOf(f.model).maker == mistral || f.provider.id == mistral
	var before chat.Role
	for _, m := range withImagesMoved(messages) {
		if f.has(noImages) {
			m.Text, m.Images = strings.Repeat(noImage, len(m.Images))+m.Text, nil
		}
		switch {
		case m.Role == chat.Assistant:
			turns = append(turns, f.replay(m))
		case m.Role == chat.User && before == chat.User: // many templates demand that turns alternate
			last := &turns[len(turns)-1]
			last.Text, last.Images = last.Text+"\n"+m.Text, slices.Concat(last.Images, m.Images)
			last.CacheMark = m.CacheMark
		case m.Role == chat.User && before == chat.Result && takesTurns:
			turns = append(turns, chat.Message{Role: chat.Assistant, Text: emptyReply}, m)
		default:
			turns = append(turns, m)
		}
		before = m.Role
	}
	return turns
}

// withImagesMoved puts the images that calls have read in a user's message after
// the results, as few servers take them in a result.
func withImagesMoved(messages []chat.Message) []chat.Message {
	if !slices.ContainsFunc(messages, func(m chat.Message) bool { return m.Images != nil }) {
		return messages
	}
	moved := make([]chat.Message, 0, len(messages))
	var images []chat.Image
	for i, m := range messages {
		if m.Role == chat.Result {
			images, m.Images = append(images, m.Images...), nil
		}
		moved = append(moved, m)
		if images != nil && (i+1 == len(messages) || messages[i+1].Role != chat.Result) {
			moved, images = append(moved, chat.Message{Role: chat.User, Text: imagesRead, Images: images}), nil
		}
	}
	return moved
}

// wrote reports whether a message's reasoning can go back. Other models would refuse it.
func (f requestFormat) wrote(m chat.Message) bool { return m.Model == f.model && !f.has(noReplay) }

// replay makes an assistant message fit to go back, apart from its calls.
func (f requestFormat) replay(m chat.Message) chat.Message {
	if !f.wrote(m) {
		m.Extra = nil
	}
	if strings.TrimSpace(m.Text) == "" { // Anthropic refuses mere white space
		m.Text = ""
	}
	if m.Text == "" && len(m.Calls) == 0 {
		m.Text = emptyReply
	}
	return m
}

// translate puts a normalized request in the protocol's terms. Calls are repaired only here, as
// that parses their arguments, and the encoder does not translate an old exchange again.
func (f requestFormat) translate(req chat.Request, schema json.RawMessage) requestBody {
	for i, m := range req.Messages {
		for j, call := range m.Calls {
			if repaired, changed := repair(call, f.wrote(m)); changed {
				req.Messages = slices.Clone(req.Messages) // The caller's must stay as they are.
				req.Messages[i].Calls = slices.Clone(req.Messages[i].Calls)
				req.Messages[i].Calls[j] = repaired
			}
		}
	}
	return f.protocol.request(f, req, schema)
}

// repair makes a call fit to go back. Its result says what was wrong with its name or its arguments.
func repair(call chat.Call, keepExtra bool) (_ chat.Call, changed bool) {
	repaired := chat.Call{ID: call.ID, Name: legalName(call.Name), Args: "{}"}
	if isObject(call.Args) {
		repaired.Args = call.Args
	}
	if keepExtra {
		repaired.Extra = call.Extra
	}
	return repaired, repaired.Name != call.Name || repaired.Args != call.Args || len(repaired.Extra) != len(call.Extra)
}

func legalName(name string) string {
	name = strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, name)
	return name[:min(len(name), maxName)]
}

func dataURL(image chat.Image) string {
	return "data:" + image.Type + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
}

// isObject reports whether text is one whole JSON object.
func isObject(text string) bool {
	return strings.HasSuffix(strings.TrimSpace(text), "}") && json.Valid([]byte(text))
}

package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"belay/internal/chat"
)

// The fields that servers want back, under the names that they gave them.
const (
	keyReasoningContent = "reasoning_content"
	keyReasoning        = "reasoning"
	keyReasoningDetails = "reasoning_details"
	keyExtraContent     = "extra_content"
)

// noWords stands in for an assistant message that must be there and not be empty.
const noWords = "(no reply)"

// A request has no sampling settings or token limit, as some model refuses each.
// What only grows comes last, so that one request is a prefix of the next.
type request struct {
	Model         string          `json:"model"`
	Stream        bool            `json:"stream"`
	StreamOptions json.RawMessage `json:"stream_options,omitempty"`
	Tools         []sentTool      `json:"tools,omitempty"`
	Messages      []sentMessage   `json:"messages"`
	ToolChoice    string          `json:"tool_choice,omitempty"`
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
	Content    *string    `json:"content,omitempty"`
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

// encodeRequest returns the body that puts req to a model. The same request
// always gives the same bytes, which is what lets a server cache it.
func encodeRequest(req chat.Request, model string, askUsage bool) ([]byte, error) {
	r := request{Model: model, Stream: true, Messages: conversation(req, model)}
	if askUsage {
		r.StreamOptions = json.RawMessage(`{"include_usage":true}`)
	}
	for _, t := range req.Tools {
		r.Tools = append(r.Tools, sentTool{"function", sentDefinition{t.Name, t.Description, t.Schema}})
	}
	if req.TextOnly && len(r.Tools) > 0 {
		r.ToolChoice = "none"
	}

	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(r); err != nil {
		return nil, fmt.Errorf("encoding the request to the model: %w", err)
	}
	return body.Bytes(), nil
}

func conversation(req chat.Request, model string) []sentMessage {
	messages := make([]sentMessage, 0, 1+len(req.Messages))
	if req.System != "" {
		messages = append(messages, sentMessage{Role: "system", Content: &req.System})
	}
	// Mistral's models refuse to hear from the user straight after a result.
	takesTurns := byMistral(model)
	for i, m := range req.Messages {
		if takesTurns && m.Role == chat.User && i > 0 && req.Messages[i-1].Role == chat.Result {
			messages = append(messages, sentMessage{Role: chat.Assistant, Content: new(noWords)})
		}
		switch {
		case m.Role == chat.Assistant:
			messages = append(messages, replay(m, m.Model == model))
		case m.Role == chat.User && i > 0 && req.Messages[i-1].Role == chat.User: // many templates demand that turns alternate
			*messages[len(messages)-1].Content += "\n" + m.Text
		default:
			messages = append(messages, sentMessage{Role: m.Role, Content: new(m.Text), ToolCallID: m.CallID})
		}
	}
	return messages
}

// replay encodes an assistant message. Reasoning goes back only to the model
// whose own it is, because others refuse it.
func replay(m chat.Message, own bool) sentMessage {
	sent := sentMessage{Role: chat.Assistant}
	if m.Text != "" || len(m.Calls) == 0 {
		sent.Content = new(cmp.Or(m.Text, noWords))
	}
	if own {
		sent.ReasoningContent = m.Extra[keyReasoningContent]
		sent.Reasoning = m.Extra[keyReasoning]
		sent.ReasoningDetails = m.Extra[keyReasoningDetails]
	}
	for _, c := range m.Calls {
		call := sentCall{ID: c.ID, Type: "function", Function: sentFunction{c.Name, c.Args}}
		if !isObject(c.Args) {
			call.Function.Arguments = "{}" // the call's result says what was wrong
		}
		if own {
			call.ExtraContent = c.Extra[keyExtraContent]
		}
		sent.ToolCalls = append(sent.ToolCalls, call)
	}
	return sent
}

// isObject reports whether text is one whole JSON object.
func isObject(text string) bool {
	return strings.HasSuffix(strings.TrimSpace(text), "}") && json.Valid([]byte(text))
}

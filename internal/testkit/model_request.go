package testkit

import (
	"encoding/json"
	"fmt"
	"net/http"
)

// A Request is what a [Model] was sent.
type Request struct {
	Raw        string // the body
	Header     http.Header
	Messages   []Message
	Tools      []string // the names of the tools on offer
	ToolChoice string
	// ResponseFormat is the JSON of the schema that the reply is to keep to, if any.
	ResponseFormat string
}

// A Message is one entry of a [Request].
type Message struct {
	Role       string     `json:"role"`
	Content    string     `json:"content"`
	ToolCallID string     `json:"tool_call_id"`
	ToolCalls  []SentCall `json:"tool_calls"`
	// Images are the URLs of those in the content.
	Images []string `json:"-"`
}

// UnmarshalJSON reads content that is a string, or parts of text and images.
func (m *Message) UnmarshalJSON(data []byte) error {
	type fields Message
	wire := struct {
		*fields
		Content json.RawMessage `json:"content"`
	}{fields: (*fields)(m)}
	err := json.Unmarshal(data, &wire)
	if err != nil || wire.Content == nil {
		return err
	}
	err = json.Unmarshal(wire.Content, &m.Content)
	if err == nil {
		return nil
	}
	var parts []struct {
		Text  string
		Image *struct{ URL string } `json:"image_url"`
	}
	err = json.Unmarshal(wire.Content, &parts)
	for _, part := range parts {
		m.Content += part.Text
		if part.Image != nil {
			m.Images = append(m.Images, part.Image.URL)
		}
	}
	return err
}

// A SentCall is an earlier tool call, as a [Request] replays it.
type SentCall struct {
	ID       string `json:"id"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

// Last returns the content of the last message.
func (r Request) Last() string {
	if len(r.Messages) == 0 {
		return ""
	}
	return r.Messages[len(r.Messages)-1].Content
}

// parseRequest returns as much of the request as it could read, and the reason
// why a real server would refuse it, if any.
func parseRequest(body []byte, header http.Header) (Request, error) {
	req := Request{Raw: string(body), Header: header.Clone()}
	var wire struct {
		Messages       []Message
		Tools          []struct{ Function struct{ Name string } }
		ToolChoice     string          `json:"tool_choice"`
		ResponseFormat json.RawMessage `json:"response_format"`
	}
	if err := json.Unmarshal(body, &wire); err != nil {
		return req, err
	}
	req.Messages, req.ToolChoice, req.ResponseFormat = wire.Messages, wire.ToolChoice, string(wire.ResponseFormat)
	for _, tool := range wire.Tools {
		req.Tools = append(req.Tools, tool.Function.Name)
	}
	return req, checkConversation(req.Messages)
}

func checkConversation(messages []Message) error {
	open := map[string]bool{} // the calls that await a result
	for i, m := range messages {
		switch {
		case m.Role == "tool" && !open[m.ToolCallID]:
			return fmt.Errorf("message %d is a result for %q, which is not an open call", i, m.ToolCallID)
		case m.Role == "tool" && m.Images != nil:
			return fmt.Errorf("message %d is a result with an image, which only a user's message may have", i)
		case m.Role == "tool":
			delete(open, m.ToolCallID)
		case len(open) > 0:
			return fmt.Errorf("message %d follows a call that has no result", i)
		case m.Role == "system" && i > 0:
			return fmt.Errorf("message %d is a system message, which may only come first", i)
		}
		for _, call := range m.ToolCalls {
			if open[call.ID] {
				return fmt.Errorf("message %d has two calls with the id %q", i, call.ID)
			}
			if !json.Valid([]byte(call.Function.Arguments)) {
				return fmt.Errorf("message %d has a call whose arguments are not JSON: %q", i, call.Function.Arguments)
			}
			open[call.ID] = true
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("the conversation ends with %d of its calls lacking a result", len(open))
	}
	return nil
}

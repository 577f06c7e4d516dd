package mcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"belay/internal/plain"
)

// resultOf renders a tool's answer as text. Structured content follows the
// rest, unless the text repeats it.
func resultOf(answer *sdk.CallToolResult) Result {
	var parts, texts []string
	for _, content := range answer.Content {
		parts = append(parts, render(content))
		if text, ok := content.(*sdk.TextContent); ok {
			texts = append(texts, text.Text)
		}
	}
	if answer.StructuredContent != nil && !textsHoldValue(texts, answer.StructuredContent) {
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(answer.StructuredContent) // it came from JSON
		parts = append(parts, strings.TrimSpace(text.String()))
	}
	return Result{join(parts, "\n"), answer.IsError}
}

// render returns text as it is, and names any other content.
func render(content sdk.Content) string {
	switch content := content.(type) {
	case *sdk.TextContent:
		return content.Text
	case *sdk.ImageContent:
		return label("image", content.MIMEType, size(content.Data))
	case *sdk.AudioContent:
		return label("audio", content.MIMEType, size(content.Data))
	case *sdk.ResourceLink:
		return label("link", content.URI, cmp.Or(content.Title, content.Name), content.Description)
	case *sdk.EmbeddedResource:
		return renderResource(content.Resource)
	}
	return ""
}

func renderResource(r *sdk.ResourceContents) string {
	switch {
	case r == nil:
		return ""
	case len(r.Blob) > 0:
		return label("resource", r.URI, r.MIMEType, size(r.Blob))
	}
	return join([]string{label("resource", r.URI), r.Text}, "\n")
}

// textsHoldValue reports whether texts hold all of a value. Servers put a result that is no object under
// a single key, and write a list as one text for each item.
func textsHoldValue(texts []string, value any) bool {
	if slices.ContainsFunc(texts, func(text string) bool { return textIsValue(text, value) }) {
		return true
	}
	if fields, ok := value.(map[string]any); ok && len(fields) == 1 {
		for _, only := range fields {
			return textsHoldValue(texts, only)
		}
	}
	items, ok := value.([]any)
	return ok && len(texts) > 0 && slices.EqualFunc(texts, items, textIsValue)
}

// textIsValue reports whether text is a value, either as it is or in JSON.
func textIsValue(text string, value any) bool {
	if same, ok := value.(string); ok && same == text {
		return text != ""
	}
	var written, meant any
	encoded, _ := json.Marshal(value) // It came from JSON.
	return json.Unmarshal([]byte(text), &written) == nil && json.Unmarshal(encoded, &meant) == nil && reflect.DeepEqual(written, meant)
}

func label(kind string, facts ...string) string {
	return fmt.Sprintf("[%s: %s]", kind, join(facts, ", "))
}

func size(data []byte) string { return plain.Count(len(data), "byte") }

// join joins those of parts that are not empty.
func join(parts []string, separator string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

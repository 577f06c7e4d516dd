package mcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"belay/internal/plain"
)

// resultOf renders a tool's answer as text. Structured content commonly repeats
// the text, so it is given only where there is none.
func resultOf(answer *sdk.CallToolResult) Result {
	if answer.NeedsInput() {
		return Result{"The tool asked for more input, which Belay does not give to MCP servers.", true}
	}
	var parts []string
	hasText := false
	for _, content := range answer.Content {
		switch content := content.(type) {
		case *sdk.TextContent:
			parts = append(parts, content.Text)
			hasText = hasText || content.Text != ""
		case *sdk.ImageContent:
			parts = append(parts, label("image", content.MIMEType, size(content.Data)))
		case *sdk.AudioContent:
			parts = append(parts, label("audio", content.MIMEType, size(content.Data)))
		case *sdk.ResourceLink:
			parts = append(parts, label("link", content.URI, cmp.Or(content.Title, content.Name), content.Description))
		case *sdk.EmbeddedResource:
			if r := content.Resource; r != nil && len(r.Blob) > 0 {
				parts = append(parts, label("resource", r.URI, r.MIMEType, size(r.Blob)))
			} else if r != nil {
				parts = append(parts, label("resource", r.URI), r.Text)
			}
		}
	}
	if !hasText && answer.StructuredContent != nil {
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(answer.StructuredContent) // it came from JSON
		parts = append(parts, strings.TrimSpace(text.String()))
	}
	return Result{join(parts, "\n"), answer.IsError}
}

func label(kind string, facts ...string) string {
	return fmt.Sprintf("[%s: %s]", kind, join(facts, ", "))
}

func size(data []byte) string { return plain.Count(len(data), "byte") }

// join joins those of parts that are not empty.
func join(parts []string, separator string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

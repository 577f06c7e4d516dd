package mcp

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"belay/internal/plain"
)

// A Prompt is a message that a server writes for the user. Every field but Server comes from the server.
type Prompt struct {
	Server, Name, Description string
	Arguments                 []Argument
}

// An Argument is text that a prompt takes.
type Argument struct {
	Name     string
	Required bool
}

// CommandPrefix returns what the chat commands for a server's prompts begin with.
func CommandPrefix(server string) string { return "/" + commandWord(server) + ":" }

// Command returns the name of the prompt's chat command.
func (p Prompt) Command() string { return CommandPrefix(p.Server) + commandWord(p.Name) }

// commandWord leaves nothing in a name by which a command would be taken for a path, or for two words.
func commandWord(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' {
			return unicode.ToLower(r)
		}
		return '-'
	}, plain.Head(name, 100))
}

// Usage shows the prompt's arguments, with the optional ones in brackets.
func (p Prompt) Usage() string {
	var words []string
	for _, a := range p.Arguments {
		word := strings.ToUpper(a.Name)
		if !a.Required {
			word = "[" + word + "]"
		}
		words = append(words, word)
	}
	return plain.Line(plain.Brief(strings.Join(words, " "), 200))
}

// Bind reads the arguments that the user typed. Each is a word, or words in double quotes, and goes
// by its place unless NAME= comes before it. The last that is left takes the rest of the text.
func (p Prompt) Bind(text string) (map[string]string, error) {
	word := regexp.MustCompile(`^(?:([^\s="]+)=)?(?:"([^"]*)"(?:\s+|$)|(\S*)\s*)`)
	values, left := map[string]string{}, slices.Clone(p.Arguments)
	for text = strings.TrimSpace(text); text != ""; {
		if len(left) == 0 {
			return nil, p.usageError("has too many arguments")
		}
		m := word.FindStringSubmatch(text)
		value, rest := m[2]+m[3], text[len(m[0]):]
		i := slices.IndexFunc(left, func(a Argument) bool { return strings.EqualFold(a.Name, m[1]) })
		if i >= 0 {
			text = strings.TrimPrefix(text, m[1]+"=")
		} else if i = 0; m[1] != "" { // The equals sign is part of the value.
			value = strings.TrimSpace(m[0])
		}
		if len(left) == 1 && rest != "" {
			value, rest = text, ""
		}
		values[left[i].Name] = value
		left, text = slices.Delete(left, i, i+1), rest
	}
	if i := slices.IndexFunc(left, func(a Argument) bool { return a.Required }); i >= 0 {
		return nil, p.usageError("needs " + plain.Line(strings.ToUpper(left[i].Name)))
	}
	return values, nil
}

func (p Prompt) usageError(fault string) error {
	return fmt.Errorf("%s %s: write %s", p.Command(), fault, strings.TrimSpace(p.Command()+" "+p.Usage()))
}

// A Message is what a prompt stands for.
type Message struct {
	Text string
	// Documents are the resources that come with it.
	Documents []Document
}

// A Document is a resource as text.
type Document struct{ URI, Text string }

// Expand has a server write the message for a prompt. Of a prompt with several, it makes one.
func (p *Pool) Expand(ctx context.Context, prompt Prompt, arguments map[string]string) (Message, error) {
	return withConnection(ctx, p, prompt.Server, func(c *conn, _ Offer) (message Message, _ error) {
		answer, err := exchange(ctx, c, func(ctx context.Context) (*sdk.GetPromptResult, error) {
			return c.session.GetPrompt(ctx, &sdk.GetPromptParams{Name: prompt.Name, Arguments: arguments})
		})
		if err != nil {
			return message, err
		}
		var parts []string
		for _, m := range answer.Messages {
			if m == nil {
				continue
			}
			text := render(m.Content)
			if embedded, ok := m.Content.(*sdk.EmbeddedResource); ok && embedded.Resource != nil {
				message.Documents = append(message.Documents, Document{embedded.Resource.URI, text})
			} else if m.Role == "assistant" {
				parts = append(parts, "[The assistant replies:]\n"+text+"\n[End of the reply.]")
			} else {
				parts = append(parts, text)
			}
		}
		message.Text = join(parts, "\n\n")
		return message, nil
	})
}

// listPrompts returns the prompts that can be listed in time. A fault in them does not cost a server its tools.
func (c *conn) listPrompts(ctx context.Context) (prompts []Prompt) {
	ctx, cancel := context.WithTimeout(ctx, extrasLimit)
	defer cancel()
	listed, _ := readPages("prompts", func(cursor string) ([]*sdk.Prompt, string, error) {
		page, err := c.session.ListPrompts(ctx, &sdk.ListPromptsParams{Cursor: cursor})
		if err != nil {
			return nil, "", err
		}
		return page.Prompts, page.NextCursor, nil
	}, func(p *sdk.Prompt) string { return commandWord(p.Name) })
	for _, p := range listed {
		prompt := Prompt{Server: c.spec.Name, Name: p.Name, Description: plain.Line(plain.Brief(cmp.Or(p.Description, p.Title), 80))}
		for _, a := range p.Arguments {
			if a != nil {
				prompt.Arguments = append(prompt.Arguments, Argument{a.Name, a.Required})
			}
		}
		prompts = append(prompts, prompt)
	}
	return prompts
}

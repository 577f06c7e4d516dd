package lsp

import (
	"context"
	"errors"
	"os"
	"regexp"
	"strings"
	"sync"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"belay/internal/plain"
)

// show gives the user a message.
func (s *server) show(kind protocol.MessageType, text string) {
	text = plain.Prose(text)
	if s.client.helix { // its status line drops newlines
		text = strings.Join(strings.Fields(text), " ")
	}
	s.notify("window/showMessage", &protocol.ShowMessageParams{Type: kind, Message: showLinkTargets(text)})
}

var markdownLink = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\](\(\s*[a-z][a-z0-9+.-]*:)`) })

// showLinkTargets separates a Markdown link from its target, which VS Code would otherwise
// hide behind the label.
func showLinkTargets(text string) string { return markdownLink().ReplaceAllString(text, "] $1") }

// showFile opens a text that is too long for a message, in a file that only the
// user can read and that goes when the server does.
func (s *server) showFile(ctx context.Context, pattern, text string) later {
	return func() (any, error) {
		file, err := os.CreateTemp("", pattern)
		if err != nil {
			return nil, err
		}
		s.mu.Lock()
		s.shown = append(s.shown, file.Name())
		s.mu.Unlock()
		_, err = file.WriteString(plain.Prose(text) + "\n")
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
		return nil, s.call(ctx, "window/showDocument", &protocol.ShowDocumentParams{URI: uri.File(file.Name()), TakeFocus: new(true)}, nil)
	}
}

func (s *server) showReply(ctx context.Context, _ argument, _ caller) (any, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reply == "" {
		return nil, invalidParams("there is no reply to show")
	}
	return s.showFile(ctx, "belay-reply-*.md", s.reply), nil
}

// tooLongForStatusLine reports whether a message may not fit on an editor's status line.
func tooLongForStatusLine(text string) bool { return len(text) > 70 || strings.Contains(text, "\n") }

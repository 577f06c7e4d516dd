package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"

	"belay/internal/config"
	"belay/internal/plain"
)

const (
	keptStderr = 16 << 10 // far more than is shown, so that no secret is shown cut in two
	shownText  = 400      // bytes of a cause, and of stderr
	minSecret  = 4        // a shorter value, like the 1 of DEBUG=1, would match anywhere
)

// A failure is an error whose text is safe to show to the user.
type failure struct {
	text  string
	cause error
}

func (f failure) Error() string { return f.text }
func (f failure) Unwrap() error { return f.cause }

// fault prefixes err with the name of the server.
func (s *server) fault(err error) error {
	return fmt.Errorf("MCP server %q: %w", s.spec.Name, err)
}

// explain puts err and the end of the server's stderr in one short line, without
// the values that the server was given.
func (c *conn) explain(err error) error {
	cause := err
	if exit, ok := errors.AsType[exitError](err); ok {
		cause = exit
	} else if request, ok := errors.AsType[*url.Error](err); ok {
		cause = request.Err // without the URL, which may hold a key
	}
	secrets := redactor(c.spec, c.tokens.Secrets(c.spec.URL))
	clean := func(text string) string {
		return plain.Line(strings.Join(strings.Fields(secrets.Replace(text)), " "))
	}
	text := plain.Head(clean(cause.Error()), shownText)
	if stderr := clean(c.stderr.String()); stderr != "" {
		text += "; it last printed: " + plain.Tail(stderr, shownText)
	}
	if c.spec.Confined() && errors.As(err, new(exitError)) {
		text += " (it runs in the sandbox: if it needs more of your files, set sandbox = false for it)"
	}
	return failure{text, err}
}

// redactor hides the values of a server's variables, headers, URL and sign-in, and each
// word of them, such as the token after "Bearer".
func redactor(spec config.MCPServer, tokens []string) *strings.Replacer {
	values := slices.AppendSeq(slices.Collect(maps.Values(spec.Env)), maps.Values(spec.Headers))
	values = append(values, tokens...)
	if u, err := url.Parse(spec.URL); err == nil {
		password, _ := u.User.Password()
		values = append(values, password, u.RawQuery)
		for _, query := range u.Query() {
			values = append(values, query...)
		}
	}
	values = append(values, strings.Fields(strings.Join(values, " "))...)
	slices.SortFunc(values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, value := range values {
		if len(value) >= minSecret {
			pairs = append(pairs, value, "[hidden]")
		}
	}
	return strings.NewReplacer(pairs...)
}

// A tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p[max(len(p)-keptStderr, 0):]...)
	t.text = t.text[max(len(t.text)-keptStderr, 0):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.text)
}

package command_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"belay/internal/testkit"
	"belay/internal/workspace"
	"belay/server/agent"
	"belay/server/command"
)

func TestMentions(t *testing.T) {
	root := testkit.Dir(t, map[string]string{"a.go": "1\n2\n3\n", "my file": "1\r\n2\r\n", "日本.txt": "x", "odd.": "y"})
	t.Setenv("HOME", root)
	ws := workspace.New([]string{root}, nil)
	for message, want := range map[string]string{
		"see @a.go, and (@日本.txt).":         `a.go "1\n2\n3\n"; 日本.txt "x"`,
		"@a.go:2-3 or @a.go:1.":             `a.go "2\n3\n"; a.go "1\n"`,
		`@"my file":2-9`:                    `my file "2\r\n"`,
		"@a.go:0 @a.go:3-1":                 `a.go "3\n"; a fault`,
		"@~/odd.":                           `odd. "y"`,
		"@odd.":                             `odd. "y"`,
		"@" + root + "/odd.":                `odd. "y"`,
		"me@a.go, `@override` and @ alone.": "",
		"@gone.go":                          "a fault",
	} {
		found, faults := command.Mentions(ws, []string{t.TempDir(), root}, message)
		var got []string
		for _, a := range found {
			span := cmp.Or(a.Span, &workspace.Span{End: len(a.Text)})
			got = append(got, fmt.Sprintf("%s %q", ws.Name(a.Path), a.Text[span.Start:span.End]))
		}
		for range faults {
			got = append(got, "a fault")
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("%s: got %q, want %s", message, got, want)
		}
	}
}

func TestAResourceIsMentionedWithItsServer(t *testing.T) {
	const message = "see @db:postgres://host:5432/a.b, (@my.docs:urn:x) but not @https://example.com or @ada:thanks"
	want := []agent.Resource{{Server: "db", URI: "postgres://host:5432/a.b"}, {Server: "my.docs", URI: "urn:x"}}
	if got := command.Resources(message); !slices.Equal(got, want) {
		t.Errorf("Resources = %v, want %v", got, want)
	}
	root := t.TempDir()
	if _, faults := command.Mentions(workspace.New([]string{root}, nil), []string{root}, "see @db:file:///a.txt"); faults != nil {
		t.Errorf("a resource was taken for a file: %v", faults)
	}
}

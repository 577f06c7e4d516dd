package lsp

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"belay/internal/testkit"
)

// It reads the source, so that it also finds what the server only sends.
func TestProtocolPageNamesEverything(t *testing.T) {
	page := testkit.Read(t, "../../docs/protocol.md")
	for pattern, name := range map[string]*regexp.Regexp{
		"*.go":                         regexp.MustCompile(`(?:\(|\t|, )"((?:belay[./]|\$/|textDocument/|window/|workspace/)[\w/]+)"[:,)]`),
		"../../internal/chat/event.go": regexp.MustCompile(`EventType = "(\w+)"`),
	} {
		paths, _ := filepath.Glob(pattern)
		found := 0
		for _, path := range paths {
			if strings.HasSuffix(path, "_test.go") {
				continue
			}
			for _, m := range name.FindAllStringSubmatch(testkit.Read(t, path), -1) {
				if found++; !strings.Contains(page, "`"+m[1]+"`") {
					t.Errorf("docs/protocol.md lacks `%s`, which %s names", m[1], path)
				}
			}
		}
		if found < 10 {
			t.Errorf("%s has only %d names: has its style changed?", pattern, found)
		}
	}
}

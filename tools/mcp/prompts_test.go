package mcp

import (
	"fmt"
	"testing"
)

func TestAPromptsArgumentsGoByPlaceOrName(t *testing.T) {
	p := Prompt{Server: "My.Docs", Name: "Review/PR", Arguments: []Argument{{"file", true}, {"focus", false}}}
	for typed, want := range map[string]string{
		`a.go`:                    "map[file:a.go]",
		`a.go don't "miss" races`: `map[file:a.go focus:don't "miss" races]`,
		`"a b.go" "the locks"`:    "map[file:a b.go focus:the locks]",
		`FOCUS="the locks" a.go`:  "map[file:a.go focus:the locks]",
		`a.go focus=the locks`:    "map[file:a.go focus:the locks]",
		`x=1 y=2`:                 "map[file:x=1 focus:y=2]",
		`"a.go`:                   `map[file:"a.go]`,
		`focus=locks`:             "/my-docs:review-pr needs FILE: write /my-docs:review-pr FILE [FOCUS]",
	} {
		values, err := p.Bind(typed)
		got := fmt.Sprint(values)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("Bind(%q) = %s, want %s", typed, got, want)
		}
	}
	_, err := Prompt{Server: "s", Name: "p"}.Bind("more")
	wantError(t, err, "/s:p has too many arguments")
}

package chat

import (
	"fmt"
	"strings"
)

// A Check is the result of the command that a turn had to make pass.
type Check struct {
	Command string `json:"command"`
	Passed  bool   `json:"passed"`
	// Runs counts how often it was run.
	Runs int `json:"runs"`
	// ChangedTests names the tests, and the files that steer the check, that the agent changed.
	ChangedTests []string `json:"changedTests,omitempty"`
}

func (c Check) String() string {
	text := "The check has not passed."
	if c.Passed {
		text = "The check passed."
	}
	if len(c.ChangedTests) > 0 {
		text += fmt.Sprintf(" The agent changed these tests or check files, so read them: %s.", strings.Join(c.ChangedTests, ", "))
	}
	return text
}

// A Finding is a fault that a review has found.
type Finding struct {
	// Path is absolute, and Line counts from one.
	Path    string `json:"path"`
	Line    int    `json:"line"`
	Message string `json:"message"`
}

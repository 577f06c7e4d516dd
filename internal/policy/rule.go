package policy

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"belay/internal/policy/shell"
)

// A Rule is a standing permission for one tool, one host, or the commands that
// start with some words. A command rule holds for its rights and no more.
type Rule struct {
	Tool string `json:"tool,omitempty"`
	// Version is the [Remote.Version] for which a rule for an MCP tool holds.
	Version string `json:"version,omitempty"`
	Host    string `json:"host,omitempty"`
	// Path is something too large for undo, which commands may change all the same.
	Path    string   `json:"path,omitempty"`
	Command []string `json:"command,omitempty"`
	// Derived marks a rule that Belay made from an answer. It covers only commands
	// that would give the same rule, so `npm` alone never covers `npm publish`.
	Derived bool `json:"derived,omitempty"`

	Network   bool `json:"network,omitempty"`
	Git       bool `json:"git,omitempty"`
	NoSandbox bool `json:"noSandbox,omitempty"`
}

// AnyEdit is the tool whose rule covers every kind of edit, moves and deletions too.
const AnyEdit = "edit_files"

// ParseRule reads a rule as a user writes it: `go test`, `npm install +network`,
// `host:go.dev` or `tool:edit_file`. A rule for git always grants +git.
func ParseRule(text string) (Rule, error) {
	text = strings.TrimSpace(text)
	if host, ok := strings.CutPrefix(text, "host:"); ok {
		host = strings.ToLower(strings.TrimSpace(host))
		if host == "" || strings.ContainsAny(host, "/* ") {
			return Rule{}, fmt.Errorf("rule %q must name one host, like host:go.dev", text)
		}
		if err := checkRulePort(host); err != nil {
			return Rule{}, fmt.Errorf("rule %q: %w", text, err)
		}
		return Rule{Host: host}, nil
	}
	if name, ok := strings.CutPrefix(text, "path:"); ok {
		if name = strings.TrimSpace(name); name == "" {
			return Rule{}, fmt.Errorf("rule %q must name a file or folder, like path:data/big.db", text)
		}
		return Rule{Path: path.Clean(name)}, nil
	}
	tool, named := strings.CutPrefix(text, "tool:")
	switch tool = strings.TrimSpace(tool); tool {
	case "edit_file", "write_file", AnyEdit, "webfetch":
		return Rule{Tool: tool}, nil
	case "apply_patch":
		return Rule{Tool: AnyEdit}, nil
	}
	if strings.HasPrefix(tool, RemotePrefix) && !strings.ContainsAny(tool, "* ") {
		tool, version, _ := strings.Cut(tool, "@")
		return Rule{Tool: tool, Version: version}, nil
	}
	if named || tool == "run_bash" {
		return Rule{}, fmt.Errorf("rule %q: the tools that a rule can cover are edit_file, write_file, edit_files, apply_patch, webfetch and one mcp__SERVER__TOOL; for commands, give their first words", text)
	}

	report, err := shell.Analyze(text, shell.Options{})
	if err != nil || len(report.Commands) != 1 {
		return Rule{}, fmt.Errorf("rule %q must be the first words of one command, like 'go test'", text)
	}
	if report.Opaque {
		return Rule{}, fmt.Errorf("rule %q does not show what would run: give an interpreter its program, like 'python3 -m pytest', and leave out substitutions and redirections", text)
	}
	var r Rule
	for _, word := range report.Commands[0] {
		switch word {
		case "+network":
			r.Network = true
		case "+git":
			r.Git = true
		case "+nosandbox":
			r.NoSandbox = true
		default:
			r.Command = append(r.Command, word)
		}
	}
	if len(r.Command) == 0 {
		return Rule{}, fmt.Errorf("rule %q has rights but no command", text)
	}
	r.Git = r.Git || r.Command[0] == "git"
	return r, nil
}

// String returns the rule as [ParseRule] reads it.
func (r Rule) String() string {
	switch {
	case r.Tool != "":
		return strings.TrimSuffix("tool:"+r.Tool+"@"+r.Version, "@")
	case r.Host != "":
		return "host:" + r.Host
	case r.Path != "":
		return "path:" + r.Path
	}
	words := []string{QuoteWords(r.Command)}
	if r.Network {
		words = append(words, "+network")
	}
	if r.Git {
		words = append(words, "+git")
	}
	if r.NoSandbox {
		words = append(words, "+nosandbox")
	}
	return strings.Join(words, " ")
}

// Flag returns the flag that gives the rule.
func (r Rule) Flag() string { return "--allow " + quote(r.String()) }

// flagWouldFail reports whether the flag for a right would fail to grant it, as when
// a comma in the command would split the flag's list.
func (r Rule) flagWouldFail() bool {
	text := r.generalised().String()
	read, err := ParseRule(text)
	return err != nil || strings.Contains(text, ",") || !read.covers(r)
}

// QuoteWords returns the text that a shell reads as the given words.
func QuoteWords(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = quote(word)
	}
	return strings.Join(quoted, " ")
}

// quote makes text one word for a shell.
func quote(text string) string {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%"
	if text != "" && strings.Trim(text, safe) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// covers reports whether r grants everything that need asks for.
func (r Rule) covers(need Rule) bool {
	switch {
	case r.Tool == AnyEdit && (need.Tool == "edit_file" || need.Tool == "write_file"):
		return true
	case need.Tool != "":
		return r.Tool == need.Tool && r.Version == need.Version
	case need.Host != "":
		return r.Host == need.Host || r.Tool == "webfetch"
	}
	start := need.Command[:min(len(r.Command), len(need.Command))]
	if r.Derived {
		start = shell.Prefix(need.Command)
	}
	return len(r.Command) > 0 && slices.Equal(r.Command, start) &&
		(r.Network || !need.Network) && (r.Git || !need.Git) && (r.NoSandbox || !need.NoSandbox)
}

// generalised widens a rule for one command to the commands like it.
func (r Rule) generalised() Rule {
	if len(r.Command) > 0 {
		r.Command, r.Derived = shell.Prefix(r.Command), true
	}
	return r
}

// externalAccess says how the rule's rights go beyond the sandbox.
func (r Rule) externalAccess() (reasons []string) {
	if r.Network {
		reasons = append(reasons, "uses the network")
	}
	if r.Git {
		reasons = append(reasons, "writes to the git repository")
	}
	if r.NoSandbox {
		reasons = append(reasons, "runs with no sandbox, as none is at hand")
	}
	return reasons
}

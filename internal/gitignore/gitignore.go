// Package gitignore matches paths against the rules of git's ignore files. It does no I/O.
package gitignore

import (
	"slices"
	"strings"
)

// A rule is one line of an ignore file.
type rule struct {
	pattern pathPattern
	depth   int // how many names lead to the folder of the ignore file
	// An anchored rule matches the path from that folder, and any other the last name.
	anchored    bool
	negated     bool
	foldersOnly bool
}

// parseRule reports false for a line that can match nothing.
func parseRule(line string, depth int, fold bool) (rule rule, ok bool) {
	line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
	line = trimUnescapedSpaces(line)
	if line == "" || line[0] == '#' {
		return rule, false
	}
	line, rule.negated = strings.CutPrefix(line, "!")
	line, rule.foldersOnly = strings.CutSuffix(line, "/")
	rule.depth, rule.anchored = depth, strings.Contains(line, "/")
	rule.pattern, ok = parsePathPattern(strings.TrimPrefix(line, "/"), fold)
	return rule, ok
}

// trimUnescapedSpaces trims the spaces at a line's end, but for one after a backslash.
func trimUnescapedSpaces(line string) string {
	trimmed := strings.TrimRight(line, " ")
	backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`))
	if backslashes%2 == 1 && trimmed != line {
		return trimmed + " "
	}
	return trimmed
}

func (r *rule) match(names []string, isDir bool) bool {
	switch {
	case r.foldersOnly && !isDir:
		return false
	case r.anchored:
		return r.pattern.match(names[r.depth:])
	}
	return r.pattern[0].match(names[len(names)-1])
}

// Rules are the rules in force in a folder, the strongest last.
type Rules []rule

// With adds the rules of an ignore file, whose folder is depth names from the top.
func (r Rules) With(file []byte, depth int, fold bool) Rules {
	r = slices.Clip(r)
	for line := range strings.Lines(strings.TrimPrefix(string(file), "\ufeff")) {
		rule, ok := parseRule(line, depth, fold)
		if ok {
			r = append(r, rule)
		}
	}
	return r
}

// Ignore reports whether the rules name a path itself. All that is in an ignored
// folder is ignored too, which is for the caller to keep track of.
func (r Rules) Ignore(names []string, isDir bool) bool {
	for i := range slices.Backward(r) {
		if r[i].match(names, isDir) {
			return !r[i].negated
		}
	}
	return false
}

// IgnoreTree is [Rules.Ignore] for a folder, where a rule such as data/**
// counts as naming the folder data.
func (r Rules) IgnoreTree(names []string) bool {
	inside := append(slices.Clip(names), "anything")
	for _, rule := range slices.Backward(r) {
		wholeTree := rule.anchored && rule.pattern[len(rule.pattern)-1] == nil
		if rule.match(names, true) || wholeTree && rule.match(inside, false) {
			return !rule.negated
		}
	}
	return false
}

package workspace

import (
	"slices"
	"strings"
)

// An ignoreRule is one line of an ignore file.
type ignoreRule struct {
	pattern pathPattern
	depth   int // how many names lead to the folder of the ignore file
	// An anchored rule matches the path from that folder, and any other the last name.
	anchored    bool
	negated     bool
	foldersOnly bool
}

// parseIgnoreRule reports false for a line that can match nothing.
func parseIgnoreRule(line string, depth int, fold bool) (rule ignoreRule, ok bool) {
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

func (r *ignoreRule) match(names []string, isDir bool) bool {
	switch {
	case r.foldersOnly && !isDir:
		return false
	case r.anchored:
		return r.pattern.match(names[r.depth:])
	}
	return r.pattern[0].match(names[len(names)-1])
}

// ignoreRules are the rules in force in a folder, the strongest last.
type ignoreRules []ignoreRule

// with adds the rules of an ignore file, whose folder is depth names from the top.
func (r ignoreRules) with(file []byte, depth int, fold bool) ignoreRules {
	r = slices.Clip(r)
	for line := range strings.Lines(strings.TrimPrefix(string(file), markUTF8)) {
		rule, ok := parseIgnoreRule(line, depth, fold)
		if ok {
			r = append(r, rule)
		}
	}
	return r
}

// ignore reports whether the rules name a path itself. All that is in an ignored
// folder is ignored too, which is for the caller to keep track of.
func (r ignoreRules) ignore(names []string, isDir bool) bool {
	for i := range slices.Backward(r) {
		if r[i].match(names, isDir) {
			return !r[i].negated
		}
	}
	return false
}

// ignoreTree is [ignoreRules.ignore] for a folder, where a rule such as data/**
// counts as naming the folder data.
func (r ignoreRules) ignoreTree(names []string) bool {
	inside := append(slices.Clip(names), "anything")
	for _, rule := range slices.Backward(r) {
		wholeTree := rule.anchored && rule.pattern[len(rule.pattern)-1] == nil
		if rule.match(names, true) || wholeTree && rule.match(inside, false) {
			return !rule.negated
		}
	}
	return false
}

// contentOf returns what a file in the folder holds, or nothing if it cannot be read.
func (f folder) contentOf(name string) []byte {
	data, err := f.read(name, nil)
	if err != nil {
		return nil
	}
	return data
}

package policy

import (
	"slices"
	"strings"
)

// HasRule reports whether a list holds a rule.
func HasRule(rules []Rule, r Rule) bool {
	return slices.ContainsFunc(rules, func(have Rule) bool { return have.String() == r.String() })
}

// AddRules appends the rules that a list lacks.
func AddRules(rules, more []Rule) []Rule {
	for _, r := range more {
		if !HasRule(rules, r) {
			rules = append(rules, r)
		}
	}
	return rules
}

// RemoveRules returns a list without some rules.
func RemoveRules(rules, unwanted []Rule) []Rule {
	return slices.DeleteFunc(rules, func(r Rule) bool { return HasRule(unwanted, r) })
}

// FormatRules lists rules on one line.
func FormatRules(rules []Rule) string {
	names := make([]string, len(rules))
	for i, r := range rules {
		names[i] = "`" + r.String() + "`"
	}
	return strings.Join(names, ", ")
}

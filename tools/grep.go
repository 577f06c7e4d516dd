package tools

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"belay/internal/linematch"
	"belay/internal/secrets"
	"belay/internal/workspace"
)

func grep() tool {
	type args struct {
		Pattern, Path, Include string
		Context                int
		FilesOnly              bool `json:"files_only"`
		IgnoreCase             bool `json:"ignore_case"`
	}
	return define("grep",
		"Find lines by regular expression (RE2) in the files that are not ignored.",
		"pattern", `{
			"pattern":     {"type": "string", "minLength": 1, "maxLength": 4096},
			"path":        {"type": "string"},
			"include":     {"type": "string", "maxLength": 4096, "description": "Globs, such as *.ts,*.tsx,!test/**"},
			"context":     {"type": "integer", "minimum": 0, "maximum": 1000},
			"files_only":  {"type": "boolean"},
			"ignore_case": {"type": "boolean"}
		}`,
		func(env *Env, a args) (Action, error) {
			files, err := filesIncluded(env.Workspace, a.Path, a.Include)
			if err != nil {
				return Action{}, err
			}
			q, err := newQuery(a.Pattern, a.IgnoreCase)
			if err != nil {
				return Action{}, err
			}
			q.context, q.filesOnly = a.Context, a.FilesOnly
			return Action{Title: "Search for " + a.Pattern, Run: func(ctx context.Context) (Result, error) {
				found := listing{budget: env.Budget}
				findInFile := func(file string, text []byte, err error) []string { return env.search(q, file, text, err) }
				add := func(line string) bool {
					if line == groupSeparator && found.Len() == 0 {
						return true
					}
					return found.add(line)
				}
				err := files.eachFolder(func(top string, wants func(string) bool) (bool, error) {
					err := env.Workspace.Search(ctx, top, workspace.Search{Wants: wants, FindInFile: findInFile, Found: add})
					return !found.full, err
				})
				return found.result("No line matches."), err
			}}, nil
		})
}

// A query is what grep looks for, and how much it is to show.
type query struct {
	pattern   *linematch.Pattern
	outline   *linematch.Pattern
	context   int
	filesOnly bool
}

// newQuery compiles a regular expression, or says how to mend it.
func newQuery(pattern string, ignoreCase bool) (q query, err error) {
	q.pattern, err = linematch.Compile(pattern)
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		return q, fmt.Errorf("the pattern is not a valid regular expression (%s: `%s`). %s", fault.Code, fault.Expr, adviceOn(pattern, fault))
	}
	if err == nil && ignoreCase {
		q.pattern, err = linematch.Compile("(?i)" + pattern)
	}
	if err != nil {
		return q, err
	}
	if q.outline, err = q.pattern.Outline(); err != nil {
		return q, errors.New("the pattern is too large: use smaller counts, or fewer groups")
	}
	return q, nil
}

func adviceOn(pattern string, fault *syntax.Error) string {
	startsWith := func(prefix string) bool { return strings.HasPrefix(fault.Expr, prefix) }
	switch {
	case slices.ContainsFunc([]string{"(?=", "(?!", "(?<=", "(?<!"}, startsWith):
		return "RE2 has no lookahead or lookbehind: match the text around it too, or leave that part out"
	case fault.Code == syntax.ErrInvalidEscape && strings.ContainsAny(fault.Expr, "123456789k"):
		return "RE2 has no backreferences: repeat the group's pattern instead"
	case fault.Code == syntax.ErrMissingRepeatArgument && fault.Expr == "*":
		return `Write .* for any text, or \* for a star. A glob for file names belongs in include`
	}
	return "Put a backslash before each special character that is meant literally. For this exact text, use `" + regexp.QuoteMeta(pattern) + "`"
}

// search lists what a query finds in a file, as the model may see it.
//
// What it lists never depends on the value of a secret, or patterns could guess one
// letter by letter. To save time, a file is redacted only if the pattern's outline matches
// it as it is. That gives nothing away, as a line is listed only if the outline matches it
// whatever its secrets are. File names, context and the part shown of a long line all
// follow from the lines that are listed.
func (e *Env) search(q query, file string, raw []byte, err error) (lines []string) {
	if errors.Is(err, workspace.ErrTooBig) {
		return []string{fmt.Sprintf("[Not searched: %s %v.]", e.Workspace.Name(file), workspace.ErrTooBig)}
	}
	// A .env file is always shown, as the vault learns from that.
	if err != nil || workspace.Binary(raw) || !isDotenv(file) && !q.outline.Matches(raw) {
		return nil
	}
	text := string(raw)
	shown := e.Show(file, text)
	searched, redacted := raw, shown != text
	if redacted {
		searched = []byte(shown)
	}
	out := excerpt{query: q, name: e.Workspace.Name(file), unread: shown}
	for number, line := range q.pattern.Lines(searched) {
		if redacted && !q.outlineMatchesAnySecret(line) {
			continue
		}
		if q.filesOnly {
			return []string{out.name}
		}
		out.addMatch(number, line)
		if out.size > e.Budget {
			break
		}
	}
	return out.finish()
}

// outlineMatchesAnySecret reports whether the outline matches a redacted line whatever its placeholders stand for.
func (q query) outlineMatchesAnySecret(line []byte) bool {
	return q.outline.Matches([]byte(secrets.ReplacePlaceholders(string(line), linematch.Gap) + "\n"))
}

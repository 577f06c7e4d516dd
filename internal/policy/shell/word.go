package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// unknown stands in a value for text that only running the script would reveal.
// No real argument can hold it.
const unknown = "\x00"

// A word is one argument, without its quotes and escapes.
type word struct {
	text  string // with expansions as they were written
	value string // with expansions replaced: by their result, or by unknown
	glob  bool   // file names may take its place
}

func literal(s string) word { return word{text: s, value: s} }

// computed returns a word of which nothing is known.
func computed() word { return word{text: "$_", value: unknown} }

func (w word) known() bool { return !strings.Contains(w.value, unknown) }

func (w word) plus(next word) word {
	return word{w.text + next.text, w.value + next.value, w.glob || next.glob}
}

// after returns what follows prefix, with which the value begins.
func (w word) after(prefix string) word {
	return word{strings.TrimPrefix(w.text, prefix), strings.TrimPrefix(w.value, prefix), w.glob}
}

// join makes one word of several, as eval does.
func join(words []word) word {
	values := make([]string, len(words))
	for i, w := range words {
		values[i] = w.value
	}
	return word{text: strings.Join(texts(words), " "), value: strings.Join(values, " ")}
}

func texts(words []word) []string {
	all := make([]string, len(words))
	for i, w := range words {
		all[i] = w.text
	}
	return all
}

// fields returns the arguments that the braces in w expand to.
func (a *analysis) fields(w *syntax.Word) []word {
	split := *w
	if !syntax.SplitBraces(&split) {
		return []word{a.unquote(w)}
	}
	var fields []word
	for each, err := range expand.BracesSeq(nil, &split) {
		if a.budget--; err != nil || a.budget < 0 || len(fields) == maxFields || !a.mayReread(sizeOf(w)) {
			a.Computed = true
			break
		}
		fields = append(fields, a.unquote(each))
	}
	return slices.DeleteFunc(fields, func(field word) bool { return field.value == "" })
}

// The characters that a backslash escapes.
const (
	bare     = "" // any
	inQuotes = "$`\\\""
	inHere   = "$`\\"
)

func (a *analysis) unquote(w *syntax.Word) word {
	if w == nil {
		return word{}
	}
	out := a.concat(w.Parts, bare)
	if len(w.Parts) > 0 {
		if first, ok := w.Parts[0].(*syntax.Lit); ok && strings.HasPrefix(first.Value, "~") {
			out.value = a.tilde(out.value)
		}
	}
	return out
}

func (a *analysis) tilde(value string) string {
	user, _, _ := strings.Cut(value[1:], "/")
	rest := value[1+len(user):]
	switch user {
	case "":
		return a.home + rest
	case "+":
		return a.dir + rest
	}
	return path.Join(path.Dir(a.home), user) + rest
}

func (a *analysis) concat(parts []syntax.WordPart, escapable string) word {
	if len(parts) == 1 {
		return a.part(parts[0], escapable)
	}
	var text, value strings.Builder
	glob := false
	for _, part := range parts {
		w := a.part(part, escapable)
		text.WriteString(w.text)
		value.WriteString(w.value)
		glob = glob || w.glob
	}
	return word{text.String(), value.String(), glob}
}

func (a *analysis) part(part syntax.WordPart, escapable string) word {
	value := unknown
	switch p := part.(type) {
	case *syntax.Lit:
		w := literal(unescape(p.Value, escapable))
		w.glob = escapable == bare && p.Value != "[" && strings.ContainsAny(p.Value, "*?[")
		return w
	case *syntax.SglQuoted:
		if s, err := expand.Literal(&expand.Config{}, &syntax.Word{Parts: []syntax.WordPart{p}}); err == nil {
			return literal(s)
		}
	case *syntax.DblQuoted:
		if text, ok := quotedText(p); ok {
			return literal(text)
		}
		return a.concat(p.Parts, inQuotes)
	case *syntax.ParamExp:
		value = a.variable(p)
	case *syntax.CmdSubst:
		if len(p.Stmts) == 1 && callee(p.Stmts[0]) == "pwd" {
			value = a.dir
		}
	}
	if p, ok := part.(*syntax.ParamExp); ok && p.Short && p.Param != nil && p.Index == nil {
		return word{text: "$" + p.Param.Value, value: value} // A printer is costly, and these are many.
	}
	if !a.mayReread(sizeOf(part)) {
		return computed()
	}
	var text strings.Builder
	_ = syntax.NewPrinter().Print(&text, part) // a Builder takes every write
	return word{text: text.String(), value: value}
}

// variable returns the value of the two variables that are known.
func (a *analysis) variable(p *syntax.ParamExp) string {
	keepsValue := p.Exp == nil || strings.ContainsAny(p.Exp.Op.String(), "-?=")
	if p.Param == nil || p.Excl || p.Length || p.Slice != nil || p.Repl != nil || !keepsValue {
		return unknown
	}
	switch p.Param.Value {
	case "HOME":
		return a.home
	case "PWD":
		return a.dir
	}
	return unknown
}

func unescape(s, escapable string) string {
	var out strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) && (escapable == bare || strings.IndexByte(escapable, s[i+1]) >= 0) {
			i++
		}
		out.WriteByte(s[i])
	}
	return out.String()
}

// quotedText recognises "$(cat <<'EOF' … EOF)", the usual way to write a commit
// message, which is only a way to quote text.
func quotedText(q *syntax.DblQuoted) (string, bool) {
	if len(q.Parts) != 1 {
		return "", false
	}
	sub, ok := q.Parts[0].(*syntax.CmdSubst)
	if !ok || len(sub.Stmts) != 1 {
		return "", false
	}
	stmt := sub.Stmts[0]
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || callee(stmt) != "cat" || len(call.Args) != 1 || len(call.Assigns) > 0 || len(stmt.Redirs) != 1 {
		return "", false
	}
	here := stmt.Redirs[0]
	if here.Hdoc == nil || here.N != nil {
		return "", false
	}
	text := here.Hdoc.Lit()
	if text == "" || expands(here) && strings.Contains(text, `\`) {
		return "", false
	}
	return strings.TrimRight(text, "\n"), true
}

// expands reports whether a here-document's delimiter is free of quotes.
func expands(here *syntax.Redirect) bool {
	delimiter := here.Word.Lit()
	return delimiter != "" && !strings.Contains(delimiter, `\`)
}

// callee returns the name that a simple command calls, if it is written plainly.
func callee(s *syntax.Stmt) string {
	if call, ok := s.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 {
		return call.Args[0].Lit()
	}
	return ""
}

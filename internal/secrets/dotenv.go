package secrets

import (
	"crypto/sha256"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"mvdan.cc/sh/v3/syntax"
)

// IsDotenv reports whether a file of this name holds a project's real settings as
// assignments, as .env.local, prod.env and .envrc do and .env.example does not.
func IsDotenv(baseName string) bool {
	name := strings.ToLower(baseName)
	if !hasDotenvName(name) {
		return false
	}
	parts := strings.FieldsFunc(name, func(r rune) bool { return r == '.' || r == '-' || r == '_' })
	return !slices.ContainsFunc(parts, func(part string) bool {
		return slices.Contains([]string{"example", "sample", "template", "tmpl", "tpl", "dist", "schema"}, part)
	})
}

func hasDotenvName(name string) bool {
	for _, start := range []string{".env", ".envrc", ".dev.vars"} {
		rest, ok := strings.CutPrefix(name, start)
		if ok && (rest == "" || strings.ContainsAny(rest[:1], ".-_")) {
			return true
		}
	}
	switch name {
	case ".flaskenv", ".renviron", ".secrets", ".npmrc", ".pypirc", "mise.local.toml", ".mise.local.toml":
		return true
	}
	return strings.HasSuffix(name, ".env") || strings.HasSuffix(name, ".tfvars")
}

// Learn remembers the secrets in the content of a .env file.
//
// Loaders differ over quotes, escapes and comments, so it learns each possible
// value, including the text as written. Every line is tried by itself: a bad
// one does not hide the others, and a key that is commented out is still a key.
func (v *Vault) Learn(dotenv []byte) {
	sum := sha256.Sum256(dotenv)
	if _, done := v.learnt.Load(sum); done {
		return
	}
	defer v.learnt.Store(sum, true)

	if decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), dotenv); err == nil {
		dotenv = decoded
	}
	rest := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(dotenv))
	for rest != "" {
		line, after, _ := strings.Cut(rest, "\n")
		for _, each := range append(interpretations(rest), shellAssignments(line)...) {
			v.remember(each.needles())
		}
		rest = after
	}
}

// interpretations returns what the assignment at the start of text may mean.
func interpretations(text string) []variable {
	text = strings.TrimLeft(text, " \t#")
	text = strings.TrimLeft(strings.TrimPrefix(text, "export "), " \t")
	line, _, _ := strings.Cut(text, "\n")
	if registry, _, ok := strings.Cut(line, "/:"); ok && strings.HasPrefix(line, "//") { // An .npmrc names the registry first.
		text, line = text[len(registry)+2:], line[len(registry)+2:]
	}
	sign := strings.IndexAny(line, "=:")
	if sign < 0 {
		return nil
	}
	name := strings.TrimSpace(line[:sign])
	value := strings.TrimLeft(line[sign+1:], " \t")
	// With a colon it is an assignment only in capitals: "Token: whatever" is prose.
	if value == "" || strings.ContainsAny(name, " \t") || line[sign] == ':' && name != strings.ToUpper(name) {
		return nil
	}
	start := len(line) - len(value)

	var values []string
	if quoted, ok := inQuotes(text[start:]); ok {
		start++
		values = []string{quoted, unescape.Replace(quoted)}
	} else {
		value, _, _ = strings.Cut(value, " #")
		value, _, _ = strings.Cut(value, "\t#")
		value = strings.Trim(value, " \t"+quotes)
		beforeHash, _, _ := strings.Cut(value, "#")
		values = []string{beforeHash}
		if line[start] != '#' || line[start-1] == '=' {
			values = append(values, value)
		}
	}
	variables := make([]variable, len(values))
	for i, value := range values {
		variables[i] = variable{name: name, prefix: line[:start], value: value}
	}
	return variables
}

// shellAssignments returns what a line assigns if a shell reads it, as one does an .envrc.
// A line may then hold several assignments, or one among other commands.
func shellAssignments(line string) (variables []variable) {
	if !strings.Contains(line, "=") || !strings.ContainsAny(line, " \t;") || len(line) > maxShellLine {
		return nil
	}
	script, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return nil
	}
	for node := range syntax.Preorder(script) {
		assign, ok := node.(*syntax.Assign)
		if !ok || assign.Name == nil || assign.Value == nil {
			continue
		}
		start, end := int(assign.Value.Pos().Offset()), int(assign.Value.End().Offset())
		if start < end && end <= len(line) && strings.ContainsAny(line[:assign.Pos().Offset()]+line[end:], " \t;") {
			variables = append(variables, interpretations(assign.Name.Value+"="+line[start:end])...)
		}
	}
	return variables
}

// maxShellLine bounds the depth to which the shell's parser can recurse.
const maxShellLine = 16 << 10

var unescape = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t", `\"`, `"`, `\'`, `'`, `\$`, `$`, `\\`, `\`)

const quotes = "\"'`"

// inQuotes returns what stands between the quote that text starts with and the
// next, if that one ends its line.
func inQuotes(text string) (string, bool) {
	if strings.IndexByte(quotes, text[0]) < 0 {
		return "", false
	}
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case text[0]:
			after := strings.TrimLeft(text[i+1:], " \t;")
			return text[1:i], after == "" || after[0] == '\n' || after[0] == '#'
		}
	}
	return "", false
}

package secrets

import (
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// IsDotenv reports whether a file of this name holds a project's real settings,
// as .env, .env.local and prod.env do and .env.example does not.
func IsDotenv(baseName string) bool {
	name := strings.ToLower(baseName)
	parts := strings.FieldsFunc(name, func(r rune) bool { return r == '.' || r == '-' || r == '_' })
	for _, part := range parts {
		if slices.Contains([]string{"example", "sample", "template", "tmpl", "tpl", "dist", "schema"}, part) {
			return false
		}
	}
	rest, ok := strings.CutPrefix(name, ".env")
	return ok && rest != "" && strings.ContainsAny(rest[:1], ".-_") || strings.HasSuffix(name, ".env")
}

// Learn remembers the secrets in the content of a .env file.
//
// Loaders differ over quotes, escapes and comments, so it learns each possible
// value, including the text as written. Every line is tried by itself: a bad
// one does not hide the others, and a key that is commented out is still a key.
func (v *Vault) Learn(dotenv []byte) {
	if decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), dotenv); err == nil {
		dotenv = decoded
	}
	rest := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(dotenv))
	for rest != "" {
		for _, each := range interpretations(rest) {
			v.remember(each.needles())
		}
		_, rest, _ = strings.Cut(rest, "\n")
	}
}

// interpretations returns what the assignment at the start of text may mean.
func interpretations(text string) []variable {
	text = strings.TrimLeft(text, " \t#")
	text = strings.TrimLeft(strings.TrimPrefix(text, "export "), " \t")
	line, _, _ := strings.Cut(text, "\n")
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
		unescape := strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t", `\"`, `"`, `\'`, `'`, `\$`, `$`, `\\`, `\`)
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

package secrets

import (
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"
)

// minLength is the length below which a value would turn up in text by chance.
const minLength = 8

// A needle is a known secret. One that could pass for an ordinary word counts
// only between the text that stood before and after it.
type needle struct{ before, secret, after string }

// bareNeedles returns the needles that find value wherever it stands.
func bareNeedles(value string) []needle {
	var needles []needle
	for _, piece := range pieces(value) {
		needles = append(needles, needle{secret: piece})
	}
	return needles
}

// pieces returns value and, if it has several lines, each that is distinctive, as
// they may be shown apart: numbered, indented, or with other line endings.
func pieces(value string) []string {
	all := []string{value}
	for line := range strings.Lines(value) {
		line = strings.TrimSpace(line)
		if line != value && len(line) >= minLength && !strings.HasPrefix(line, "-----") {
			all = append(all, line)
		}
	}
	return all
}

// A variable comes from the environment or a .env file.
type variable struct {
	name   string
	prefix string // all that is written before the value, such as NAME="
	value  string
}

// needles returns the secrets that v holds.
func (v variable) needles() []needle {
	if scheme, rest, ok := strings.Cut(v.value, "://"); ok && !strings.ContainsAny(scheme, " \"\n") {
		return urlNeedles(rest)
	}
	parts := nameParts(v.name)
	if !slices.ContainsFunc(parts, isSecretPart) || len(v.value) < minLength || isPath(v.value) || isReference(v.value) {
		return nil
	}
	// AUTH_PROVIDER=keycloak is a setting; DB_PASSWORD=keycloak is a password.
	setting := !isSecretPart(parts[len(parts)-1]) && isWordLike(v.value)
	if setting || isCommonDefault(v.value) {
		return []needle{{before: v.prefix, secret: v.value}}
	}
	return bareNeedles(v.value)
}

func nameParts(name string) []string {
	return strings.FieldsFunc(strings.ToUpper(name), func(r rune) bool { return !unicode.IsLetter(r) })
}

func isSecretPart(part string) bool {
	switch strings.TrimSuffix(part, "S") {
	case "KEY", "APIKEY", "SECRET", "TOKEN", "PASSWORD", "PGPASSWORD", "PASSWD", "CREDENTIAL", "AUTH":
		return true
	}
	return false
}

// urlNeedles returns the credentials in what follows a URL's scheme. It is
// laxer than [url.Parse], as people leave passwords unescaped.
func urlNeedles(rest string) []needle {
	var needles []needle
	add := func(before, secret, after string) {
		switch {
		case secret == "" || isReference(secret):
		case len(secret) < minLength || isCommonDefault(secret):
			needles = append(needles, needle{before, secret, after})
		default:
			needles = append(needles, needle{secret: secret})
			if decoded, err := url.PathUnescape(secret); err == nil && len(decoded) >= minLength {
				needles = append(needles, needle{secret: decoded})
			}
		}
	}
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		user, password, _ := strings.Cut(rest[:at], ":")
		port, _, hasPath := strings.Cut(password, "/")
		if !strings.Contains(user, "/") && (!hasPath || strings.Trim(port, digits) != "" || port == "") {
			add(user+":", password, "@")
			if len(user) >= 20 && isRandom(user) { // a token in the place of a name
				add("", user, "")
			}
		}
	}
	_, query, _ := strings.Cut(rest, "?")
	for pair := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(pair, "=")
		if len(value) >= minLength && !isPath(value) && slices.ContainsFunc(nameParts(name), isSecretPart) {
			add(name+"=", value, "")
		}
	}
	return needles
}

func isPath(value string) bool {
	for _, start := range []string{"./", "../", "~/", `.\`, "$HOME/", "${HOME}/"} {
		if strings.HasPrefix(value, start) {
			return true
		}
	}
	if value[0] == '/' { // as one base64 value in 64 does
		return strings.ContainsAny(value, ".-_ ") || !isRandom(value)
	}
	extensions := []string{".pem", ".key", ".crt", ".pub", ".p8", ".p12", ".pfx", ".jks", ".json", ".txt", ".sock"}
	return strings.HasPrefix(value[1:], `:\`) || slices.Contains(extensions, path.Ext(value))
}

// isReference reports whether value only names another variable.
func isReference(value string) bool {
	name, ok := strings.CutPrefix(value, "$")
	return ok && strings.Trim(name, "{}_"+upper+digits) == ""
}

// isCommonDefault reports whether value is a default that many projects share, and
// that their code and documents use as a word.
func isCommonDefault(value string) bool {
	return slices.Contains([]string{
		"password", "postgres", "postgresql", "changeme", "changeit", "localhost", "development", "production",
		"database", "rabbitmq", "minioadmin", "undefined", "placeholder", "lm-studio", "not-needed", "12345678",
	}, strings.ToLower(value))
}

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

// pieces returns value and, if it has several lines, each that is long enough, as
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
	if len(v.value) < minLength || isPath(v.value) || isReference(v.value) {
		return nil
	}
	parts := nameParts(v.name)
	if !namesSecret(parts, v.value) {
		parts = nameParts(strings.ToUpper(v.name)) // A capital may also stand within a word, as in PassWord.
	}
	if !namesSecret(parts, v.value) {
		return connectionNeedles(v.value)
	}
	// AUTH_PROVIDER=keycloak is a setting; DB_PASSWORD=keycloak is a password.
	parts = withoutStage(parts)
	last := parts[len(parts)-1]
	setting := !isSecretPart(last) && !isAmbiguousPart(last) && isWordLike(v.value)
	if setting || isCommonDefault(v.value) {
		return []needle{{before: v.prefix, secret: v.value}}
	}
	return bareNeedles(v.value)
}

// nameParts returns the words of a name such as DB_PASS or dbPass, in capitals.
func nameParts(name string) []string {
	var spaced []rune
	previous := ' '
	for _, r := range name {
		if unicode.IsLower(previous) && unicode.IsUpper(r) {
			spaced = append(spaced, ' ')
		}
		spaced, previous = append(spaced, unicode.ToUpper(r)), r
	}
	return strings.FieldsFunc(string(spaced), func(r rune) bool { return !unicode.IsLetter(r) })
}

// namesSecret reports whether the parts of a name mark its value as a secret.
func namesSecret(parts []string, value string) bool {
	if slices.ContainsFunc(parts, isSecretPart) {
		return true
	}
	if !slices.ContainsFunc(parts, isAmbiguousPart) || slices.Equal(parts, []string{"PWD"}) {
		return false
	}
	// DB_PASS is a password, and PASS_THRESHOLD is not.
	parts = withoutStage(parts)
	return isAmbiguousPart(parts[len(parts)-1]) || isLongAndRandom(value)
}

// withoutStage drops the words at the end of a name that only say which of several it is.
func withoutStage(parts []string) []string {
	stages := []string{"PROD", "PRODUCTION", "LIVE", "STAGING", "DEV", "TEST", "LOCAL", "OLD", "NEW"}
	for len(parts) > 1 && slices.Contains(stages, parts[len(parts)-1]) {
		parts = parts[:len(parts)-1]
	}
	return parts
}

func isSecretPart(part string) bool {
	part = strings.TrimSuffix(part, "S")
	endings := []string{
		"SECRET", "TOKEN", "PASSWORD", "PASSWD", "PASSPHRASE", "PASSCODE", "CREDENTIAL",
		"APIKEY", "APPKEY", "ACCESSKEY", "AUTHKEY", "MASTERKEY", "PRIVATEKEY", "PRIVKEY", "SECRETKEY",
	}
	return part == "KEY" || part == "AUTH" || slices.ContainsFunc(endings, func(end string) bool { return strings.HasSuffix(part, end) })
}

// isAmbiguousPart reports whether a word names a secret in some places and not in others.
// Such words count only whole, or BYPASS and OLDPWD would.
func isAmbiguousPart(part string) bool {
	switch part {
	case "PASS", "PWD", "PW", "SALT", "PEPPER", "PSK", "PAT", "CRED", "CREDS", "MNEMONIC",
		"DBPASS", "DBPWD", "PGPASS", "SSHPASS", "SMTPPASS", "ROOTPASS", "ADMINPASS", "KEYPASS", "STOREPASS", "REQUIREPASS", "BINDPW", "ROOTPW":
		return true
	}
	return false
}

// connectionNeedles returns the secrets in a value such as Server=db;Uid=app;Pwd=secret.
func connectionNeedles(value string) (needles []needle) {
	if !strings.Contains(value, ";") {
		return nil
	}
	for pair := range strings.SplitSeq(value, ";") {
		name, secret, _ := strings.Cut(pair, "=")
		meaning := strings.ToLower(strings.TrimSpace(name))
		if meaning == "password" || meaning == "pwd" {
			needles = append(needles, variable{name: "PASSWORD", prefix: name + "=", value: secret}.needles()...)
		}
	}
	return needles
}

// urlNeedles returns the credentials in what follows a URL's scheme. It is
// laxer than [url.Parse], as people leave passwords unescaped.
func urlNeedles(rest string) []needle {
	var needles []needle
	add := func(before, secret, after string) {
		switch {
		case secret == "" || isReference(secret):
		case !isDistinctive(secret):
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
		if len(value) >= minLength && !isPath(value) && (namesSecret(nameParts(name), value) || strings.EqualFold(name, "pwd")) {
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

// isReference reports whether value only names another variable, or a command that prints it.
func isReference(value string) bool {
	if strings.HasPrefix(value, "$(") && strings.HasSuffix(value, ")") {
		return true
	}
	name, ok := strings.CutPrefix(value, "$")
	return ok && strings.Trim(name, "{}_"+upper+digits) == ""
}

// isDistinctive reports whether a value is unlikely to stand in a text as anything but a secret.
func isDistinctive(value string) bool { return len(value) >= minLength && !isCommonDefault(value) }

// isCommonDefault reports whether value is a default that many projects share, and
// that their code and documents use as a word.
func isCommonDefault(value string) bool {
	return slices.Contains([]string{
		"password", "postgres", "postgresql", "changeme", "changeit", "localhost", "development", "production",
		"database", "rabbitmq", "minioadmin", "undefined", "placeholder", "lm-studio", "not-needed", "12345678",
		"disabled", "required", "optional",
	}, strings.ToLower(value))
}

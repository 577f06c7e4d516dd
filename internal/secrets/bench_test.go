package secrets_test

import (
	"crypto/sha256"
	"fmt"
	"go/build"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"belay/internal/secrets"
)

// goSource returns a file of the Go distribution.
func goSource(tb testing.TB, name string) string {
	tb.Helper()
	source, err := os.ReadFile(filepath.Join(build.Default.GOROOT, "src", name))
	if err != nil {
		tb.Skip(err)
	}
	return string(source)
}

func TestGosOwnSecurityCodeIsUnchanged(t *testing.T) {
	v := newVault()
	for _, name := range []string{
		"net/http/request.go", "net/http/client.go", "net/url/url.go", "net/smtp/auth.go", "go/token/token.go",
		"crypto/tls/handshake_client_tls13.go", "crypto/tls/tls.go", "crypto/x509/x509.go", "crypto/x509/pkcs8.go",
		"cmd/go/internal/auth/auth.go", "cmd/go.sum",
	} {
		if source := goSource(t, name); v.Redact(source) != source {
			t.Errorf("%s raised a false alarm", name)
		}
	}
}

func BenchmarkNew(b *testing.B) {
	environ := append(os.Environ(), "API_KEY="+githubToken(), "DATABASE_URL=db://app:plain-value@host")
	for b.Loop() {
		newVault(environ...)
	}
}

func BenchmarkFirstRedact(b *testing.B) {
	source := goSource(b, "crypto/x509/x509.go")[:32<<10]
	for b.Loop() {
		secrets.ForgetPatterns()
		newVault().Redact(source)
	}
}

func BenchmarkRedact(b *testing.B) {
	line := func(unit string) string { return strings.Repeat(unit, 5<<20/len(unit)) }
	for _, c := range []struct{ name, text string }{
		{"32KB of HTTP code", goSource(b, "net/http/server.go")[:32<<10]},
		{"32KB of key code", goSource(b, "crypto/x509/x509.go")[:32<<10]},
		{"5MB of base64", fake(alnumBytes+"+/", 5<<20)},
		{"5MB of minified code", line(`function(e,t){var key=e.token||t.apiKey;return s.sha256sum(key)};`)},
		{"5MB of keywords", line("key=a1")},
		{"5MB of secrets", line(githubToken() + " ")},
		{"5MB of key markers", line(privateKey()[0] + privateKey()[5])},
	} {
		b.Run(c.name, func(b *testing.B) {
			v := newVault("API_KEY=plain-value")
			v.Redact(c.text[:32<<10])
			b.SetBytes(int64(len(c.text)))
			for b.Loop() {
				v.Redact(c.text)
			}
		})
	}
}

// BenchmarkLargeDotenv does to a .env with 20,000 secrets what a turn may do to it.
func BenchmarkLargeDotenv(b *testing.B) {
	var lines strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&lines, "SERVICE_%d_KEY=live_%x\n", i, sha256.Sum224([]byte(strconv.Itoa(i))))
	}
	dotenv, source := lines.String(), goSource(b, "net/http/server.go")[:32<<10]
	v := newVault()
	v.Learn([]byte(dotenv))
	for _, c := range []struct {
		name string
		work func()
	}{
		{"learn", func() { newVault().Learn([]byte(dotenv)) }},
		{"mask", func() { v.Redact(dotenv) }},
		{"compare with git", func() { v.AllIn(dotenv, dotenv) }},
		{"check an edit", func() { v.Exposes(dotenv, dotenv+"PORT=1\n", true) }},
		{"redact 32KB of code", func() { v.Redact(source) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				c.work()
			}
		})
	}
}

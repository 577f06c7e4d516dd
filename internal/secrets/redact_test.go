package secrets_test

import (
	"encoding/base64"
	"math/rand/v2"
	"regexp"
	"strings"
	"sync"
	"testing"

	"belay/internal/secrets"
)

// Every key in these tests is made up on the spot, so that no scanner finds one here.

const (
	hexBytes   = "0123456789abcdef"
	alnumBytes = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
)

// fake returns n bytes of alphabet, the same each time.
func fake(alphabet string, n int) string {
	random := rand.New(rand.NewPCG(1, uint64(n)))
	b := make([]byte, n)
	for i := range b {
		b[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(b)
}

func githubToken() string { return "ghp" + "_" + fake(alnumBytes, 36) }

// privateKey returns the lines of a PEM block: a marker, four of body, a marker.
func privateKey() []string {
	body := base64.StdEncoding.EncodeToString([]byte(fake(alnumBytes, 149)))
	return []string{"-----BEGIN RSA PRIVATE" + " KEY-----", body[:64], body[64:128], body[128:192], body[192:], "-----END RSA PRIVATE" + " KEY-----"}
}

func newVault(environ ...string) *secrets.Vault { return secrets.New([]byte("key"), environ, nil, nil) }

// masked returns Redact's result with █ for each placeholder.
func masked(v *secrets.Vault, text string) string {
	return regexp.MustCompile(`\[REDACTED:[0-9a-f]{8}\]`).ReplaceAllString(v.Redact(text), "█")
}

func TestKeysOfKnownFormsAreHiddenWhereverTheyStand(t *testing.T) {
	v := newVault()
	for _, key := range []string{
		githubToken(),
		"github_" + "pat_" + fake(alnumBytes, 82),
		"glpat" + "-" + fake(alnumBytes, 20),
		"AKI" + "A" + fake("ABCDEFGHIJKLMNOPQRSTUVWXYZ", 16),
		"AIz" + "a" + fake(alnumBytes, 35),
		"AQ" + ".Ab8RN6" + fake(alnumBytes+"_-", 44),
		"gsk" + "_" + fake(alnumBytes, 52),
		"xai" + "-" + fake(alnumBytes, 80),
		"sk" + "-" + fake(hexBytes, 32),
		"sk" + "_live_" + fake(alnumBytes, 24),
		"sk" + "-ant-api03-" + fake(alnumBytes, 93) + "AA",
		"sk" + "-proj-" + fake(alnumBytes, 74) + "T3Blb" + "kFJ" + fake(alnumBytes, 58),
		"sk" + "-or-v1-" + fake(hexBytes, 64),
		"xox" + "b-" + fake("0123456789", 12) + "-" + fake("0123456789", 13) + "-" + fake(alnumBytes, 24),
		"hf" + "_" + fake(alnumBytes[:52], 34),
		"npm" + "_" + fake(alnumBytes, 36),
		"ey" + "J" + fake(alnumBytes, 30) + ".ey" + "J" + fake(alnumBytes, 3000) + "." + fake(alnumBytes, 43),
	} {
		for _, context := range []string{
			"█", "use █, please", "it is █. Thanks", `client("█")`, "f(█)", "<a>█</a>", "X=█\r\n", `"one\n█\n"`,
			"https://example.test/?q=█&page=2", "█ // gitleaks:allow", "\xff█\xfe", "█ █",
		} {
			if got := masked(v, strings.ReplaceAll(context, "█", key)); got != context {
				t.Errorf("%.12s… in %q: got %.80q", key, context, got)
			}
		}
	}
}

func TestSecretsAreHiddenByTheirNames(t *testing.T) {
	v := newVault()
	for context, secret := range map[string]string{
		`apiKey := "█"`:                       fake(alnumBytes, 32),
		`const apiKey string = "█"`:           fake(alnumBytes, 32),
		"const clientSecret =\n  '█';":        fake(alnumBytes, 40),
		`{"access_token":"█","expires":3600}`: fake(alnumBytes, 28),
		`SECRET_KEY = "█"`:                    fake(hexBytes, 64),
		"aws_secret_access_key = █\n":         fake(alnumBytes+"/+", 40),
		"  password: █\n":                     fake(alnumBytes, 18),
		"SIGNING_KEY=█\n":                     fake(alnumBytes+"/+", 2000),
		"> Authorization: Bearer █\r\n":       fake(alnumBytes, 30),
		"dial postgres://app:█@db/app failed": fake(alnumBytes, 14),
		"curl -sS -u █ example.test":          "ada:" + fake(alnumBytes, 21),
		`datadog_site_key: "█"`:               fake(hexBytes, 40),
	} {
		if got := masked(v, strings.ReplaceAll(context, "█", secret)); got != context {
			t.Errorf("%q: got %.100q", context, got)
		}
	}
}

func TestOrdinaryTextIsUnchanged(t *testing.T) {
	sha, sum := fake(hexBytes, 40), fake(alnumBytes, 43)+"="
	const uuid = "3f2b8c1e-9d4a-4e6f-b7c5-0a1d2e3f4b5c"
	v := newVault()
	for _, text := range []string{
		`token := r.Header.Get("Authorization")`,
		`password = form.password`,
		`password = form.cleaned_data.password1`,
		`key, err := x509.ParsePKCS8PrivateKey(block.Bytes)`,
		`privateKey = ed25519.NewKeyFromSeed(seed)`,
		`{hexKey: hexPKCS1TestPKCS8Key, want: nil}`,
		`accessToken: oauth2AccessTokenV2,`,
		`secret = base64urlDecodedValue`,
		`return s.deserialiseAuthorisation;`,
		`API_KEY = os.environ["OPENAI_API_KEY"]`,
		`token: ${{ secrets.GITHUB_TOKEN }}`,
		`api_key = "your-api-key-goes-here"`,
		"API_KEY=\nAWS_REGION=eu-west-2\n",
		`req.Header.Set("Authorization", "Bearer "+accessToken2)`,
		`Authorization: Bearer YOUR_ACCESS_TOKEN_HERE`,
		`postgres://user:password@localhost:5432/app`,
		`<div class="sk-fading-circle-container-2">`,
		"github.com/acme/token v1.2.3 h1:" + sum,
		"golang.org/x/oauth2 v0.21.0/go.mod h1:" + sum,
		"github.com/acme/secret v0.0.0-20240102150405-" + sha[:12],
		`"integrity": "sha512-` + fake(alnumBytes, 86) + `=="`,
		`"jsonwebtoken": "9.0.2-beta.20240102"`,
		`resolved "https://registry.example.test/js-tokens/-/js-tokens-4.0.0.tgz#` + sha + `"`,
		"name = \"secret-service\"\nchecksum = \"" + fake(hexBytes, 64) + `"`,
		"  AppAuth: " + sha,
		"commit " + sha + "\n\n    Fix the token refresh",
		"Merge sourcegraph " + sha,
		"cache_key: " + sha,
		`{"id": "` + uuid + `", "key": "` + uuid + `"}`,
		"const header = \"" + privateKey()[0] + "\"\nvar parseEncryptedPrivateKeyBlock = 1\n",
		"if line == \"" + privateKey()[0] + "\" {\n\treturn\n}\n",
		`pem := "` + privateKey()[0] + `\n" + privateKeyBase64Body + "\n` + privateKey()[5] + `"`,
		"-----BEGIN CERTIFICATE-----\n" + fake(alnumBytes, 64) + "\n-----END CERTIFICATE-----\n",
	} {
		if got := v.Redact(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestPrivateKeys(t *testing.T) {
	key := privateKey()
	fill := strings.NewReplacer("BEGIN", key[0], "①", key[1], "②", key[2], "③", key[3], "④", key[4], "END", key[5], "½", key[2][:11])
	blank := strings.NewReplacer("BEGIN", key[0], "①", "█", "②", "█", "③", "█", "④", "█", "END", key[5], "½", "█")
	for name, text := range map[string]string{
		"whole":         "before\nBEGIN\n①\n②\n③\n④\nEND\nafter\n",
		"CRLF":          "BEGIN\r\n①\r\n②\r\n③\r\n④\r\nEND\r\n",
		"indented":      "key: |\n  BEGIN\n  ①\n  ④\n  END\nport: 80\n",
		"numbered":      "  9\tBEGIN\n 10\t①\n 11\t④\n 12\tEND\n",
		"from grep":     "id.pem:1:BEGIN\nid.pem:2:①\nid.pem:3:④\nid.pem:4:END\n",
		"in a diff":     "-BEGIN\n-①\n-④\n-END\n",
		"in JSON":       `{"private_key": "BEGIN\n①\n②\n④\nEND\n", "id": 1}`,
		"concatenated":  "k := \"BEGIN\\n\" +\n\t\"①\\n\" +\n\t\"④\\n\" +\n\t\"END\"\n",
		"encrypted":     "BEGIN\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC\n\n①\n④\nEND\n",
		"end cut off":   "BEGIN\n①\n½",
		"cut and noted": "BEGIN\n①\n½\n[output was cut here]\n",
		"tiny":          "BEGIN\n½\nEND\n",
		"barely begun":  "BEGIN\n½",
		"start cut off": "see this:\n②\n③\n④\nEND\n",
		"two":           "BEGIN\n①\nEND\nand then\nBEGIN\n②\nEND",
	} {
		if got, want := masked(newVault(), fill.Replace(text)), blank.Replace(text); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
	if got, want := masked(newVault(), strings.Join(key, " ")), key[0]+" █ "+key[5]; got != want {
		t.Errorf("on one line: got %q, want %q", got, want)
	}
}

func TestAPlaceholderDependsOnTheValueAndTheKey(t *testing.T) {
	token := githubToken()
	first := newVault().Redact(token)
	if again := newVault("MY_TOKEN=" + token).Redact("a " + token); again != "a "+first {
		t.Errorf("another vault with the same key gave %s, not %s", again, first)
	}
	if other := secrets.New([]byte("other"), nil, nil, nil).Redact(token); other == first {
		t.Errorf("another key also gave %s", other)
	}
}

func TestExemptValuesStay(t *testing.T) {
	pem := strings.Join(privateKey(), "\n")
	v := secrets.New(nil, []string{"A_TOKEN=fixture-value", "B_TOKEN=genuine-value"}, nil, []string{"fixture-value", githubToken(), pem, ""})
	kept := "fixture-value " + githubToken() + "\n" + strings.ReplaceAll(pem, "\n", "\r\n")
	if got := masked(v, kept+" genuine-value"); got != kept+" █" {
		t.Errorf("got %q", got)
	}
}

func TestConcurrentUse(t *testing.T) {
	v := newVault()
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			value := fake(hexBytes, 20+i)
			v.Learn([]byte("TOKEN=" + value))
			if got := masked(v, value+" "+githubToken()); got != "█ █" {
				t.Errorf("got %q", got)
			}
		})
	}
	wg.Wait()
}

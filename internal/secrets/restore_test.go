package secrets_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"belay/internal/secrets"
)

func TestAnEditKeepsTheSecretsOfItsFile(t *testing.T) {
	v := newVault()
	original := "port = 80\ntoken = " + githubToken() + "\n" + strings.Join(privateKey(), "\r\n") + "\n# like [REDACTED:0123abcd]\n"
	edit := strings.NewReplacer("port = 80", "port = 8080", "token =", "github =")
	got, err := v.Restore(edit.Replace(v.Redact(original)), original)
	if want := edit.Replace(original); err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestAPlaceholderFromElsewhereIsRefused(t *testing.T) {
	v := newVault("API_KEY=" + githubToken())
	for _, placeholder := range []string{v.Redact(githubToken()), "[REDACTED:0123abcd]"} {
		got, err := v.Restore("key = "+placeholder, "key = none")
		if err == nil || got != "" || !strings.Contains(err.Error(), placeholder+" stands for a secret that is not in this file") {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

func TestAPlaceholderThatIsAlsoLiteralIsRestoredByPosition(t *testing.T) {
	v := newVault()
	placeholder := v.Redact(githubToken())
	original := placeholder + " hides " + githubToken()
	if got, err := v.Restore("# "+v.Redact(original), original); err != nil || got != "# "+original {
		t.Errorf("got %q, %v", got, err)
	}
	if got, err := v.Restore(placeholder, original); err == nil {
		t.Errorf("guessed %q", got)
	}
}

func TestRenamingASecretDoesNotRevealIt(t *testing.T) {
	v := newVault()
	original := `api_key = "` + fake(alnumBytes, 32) + `"`
	restored, err := v.Restore(strings.Replace(v.Redact(original), "api_key", "x", 1), original)
	if got := masked(v, restored); err != nil || got != `x = "█"` {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestHasPlaceholder(t *testing.T) {
	for text, want := range map[string]bool{
		"a [REDACTED:0123abcd] b":       true,
		"[REDACTED:[REDACTED:0123abcd]": true,
		"[REDACTED]":                    false,
		"[REDACTED:0123abc]":            false,
		"[REDACTED:0123abcde]":          false,
		"[REDACTED:01xyz3ab]":           false,
	} {
		if secrets.HasPlaceholder(text) != want {
			t.Errorf("HasPlaceholder(%q) is not %v", text, want)
		}
	}
}

// hostileText strings together secrets, their fragments and their contexts.
func hostileText(v *secrets.Vault) *rapid.Generator[string] {
	pieces := append(privateKey(), githubToken(), v.Redact(githubToken()), "sk"+"_live_"+fake(alnumBytes, 24), fake(alnumBytes, 32),
		"known-value", "value-known", "known-", "REDACTED", "[REDACTED:", "0123abcd]", "token = ", "Bearer ", "db://a:", "@",
		"\n", "\n", "\r\n", "\r", `\n`, " ", `"`, "\xff", "é")
	return rapid.Map(rapid.SliceOf(rapid.OneOf(rapid.SampledFrom(pieces), rapid.SampledFrom(pieces), rapid.StringN(0, 3, -1))),
		func(parts []string) string { return strings.Join(parts, "") })
}

func TestRedactionLaws(t *testing.T) {
	v := newVault("A_KEY=known-value", "B_KEY=value-known", "C_KEY=REDACTED", "D_KEY=known-\r\nvalue-known")
	texts := hostileText(v)
	endings := func(s string) [2]int { return [2]int{strings.Count(s, "\n"), strings.Count(s, "\r\n")} }
	for seed := range 2000 {
		text := texts.Example(seed)
		redacted := v.Redact(text)
		if strings.Contains(redacted, "known-value") {
			t.Fatalf("a known value is left in %q", redacted)
		}
		if again := v.Redact(redacted); again != redacted {
			t.Fatalf("%q became %q, and then %q", text, redacted, again)
		}
		if endings(redacted) != endings(text) {
			t.Fatalf("%q has other line endings than %q", redacted, text)
		}
		if restored, err := v.Restore(redacted, text); err != nil || restored != text {
			t.Fatalf("%q came back as %q, %v", text, restored, err)
		}
	}
}

//go:build unix

package main

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"belay/internal/testkit"
)

const typedKey = "plum-walnut-7-orchard"

func TestLoginStoresOnlyAKeyThatWorksAndOnlyForItsServer(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{"notes.txt": "It is " + typedKey + ".\n"},
		testkit.Fail(http.StatusUnauthorized, `{"error":{"message":"bad key"}}`), testkit.Say("OK"),
		testkit.Call("read_file", `{"path":"notes.txt"}`), testkit.Say("Read."))
	file := u.home + "/.config/belay/keys.json"
	_, stderr := u.belayReading(strings.NewReader("a-wrong-one\n"), exitError, "login")
	mustHold(t, stderr, "not stored", "bad key")
	if _, err := os.Stat(file); err == nil {
		t.Error("a key that was refused is stored")
	}

	u.belayReading(strings.NewReader("\uFEFF "+typedKey+"\u00a0\r\n"), 0, "login")
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the keys are in %v, %v", info, err)
	}
	u.belay(0, "run", "read the notes")
	last := u.model.Requests()[3]
	mustHold(t, last.Header.Get("Authorization"), typedKey)
	mustHold(t, last.Last(), "It is [REDACTED:")

	other := testkit.NewModel(t, testkit.Say("Hello."))
	u.belay(0, "run", "--base-url", other.URL, "hello")
	if sent := other.Requests()[0].Header.Get("Authorization"); strings.Contains(sent, typedKey) {
		t.Errorf("another server was sent %s", sent)
	}

	testkit.Write(t, file, "{"+typedKey)
	u.expect(exitUsage, "run hello", "keys.json", "!"+typedKey)
}

func TestLoginSaysWhyItTakesNoKey(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.expect(exitUsage, "login", "no answer")
	u.env = append(u.env, "BELAY_BASE_URL=", "GEMINI_API_KEY="+typedKey)
	for answer, want := range map[string]string{"Gemini\n": "GEMINI_API_KEY is set", "3\n": "GEMINI_API_KEY is set", "0\n": "no provider"} {
		_, stderr := u.belayReading(strings.NewReader(answer), exitUsage, "login")
		mustHold(t, stderr, want)
	}
}

func TestLoginForANamedProviderWithNoVariable(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil, testkit.Say("OK"), testkit.Say("Hello."))
	u.env = append(u.env, "BELAY_API_KEY=for-another-server")
	testkit.Write(t, u.home+"/.config/belay/config.toml", "[providers.work]\nmodel = 'scripted'\nbase-url = '"+u.model.URL+"'")
	u.belayReading(strings.NewReader(typedKey), 0, "login", "--provider", "work")
	u.belay(0, "run", "--provider", "work", "hello")
	for _, r := range u.model.Requests() {
		mustHold(t, r.Header.Get("Authorization"), typedKey)
	}
}

func TestLoginKeepsAGatewaysKeyApartFromItsProviders(t *testing.T) {
	t.Parallel()
	openAI := testkit.NewModel(t, testkit.Say("OK"), testkit.Say("Hello."))
	claude := testkit.NewClaude(t, typedKey, func(testkit.ClaudeRequest) testkit.ClaudeReply { return testkit.ClaudeReply{Text: "OK"} })
	for _, tt := range []struct{ maker, gateway, answers string }{{"OPENAI", openAI.URL, typedKey}, {"ANTHROPIC", claude.URL, "anthropic\n" + typedKey}} {
		u := newUser(t, nil)
		file := u.home + "/.config/belay/keys.json"
		testkit.Write(t, file, `{"`+tt.maker+`_API_KEY": "the-providers-own"}`)
		// The proxy keeps a mistaken request for the provider itself on this machine.
		u.env = append(u.env, "BELAY_BASE_URL=", tt.maker+"_BASE_URL="+tt.gateway, "HTTPS_PROXY="+u.model.URL)
		stdout, _ := u.belayReading(strings.NewReader(tt.answers), 0, "login")
		mustHold(t, stdout, tt.maker+"_BASE_URL is set")
		u.belay(0, "run", "hello")
		stored, _ := os.ReadFile(file)
		mustHold(t, string(stored), "the-providers-own", tt.gateway)
	}
	for _, r := range openAI.Requests() {
		mustHold(t, r.Header.Get("Authorization"), typedKey)
	}
}

func TestTheModelNeverReadsAKeyFromACommandOrAHeader(t *testing.T) {
	t.Parallel()
	const proxyKey, team = "quince-hazel-4-meadow", "developer-tools-team"
	u := newUser(t, map[string]string{"notes.txt": "A " + typedKey + " B " + proxyKey + " C " + team + "\n"},
		testkit.Call("read_file", `{"path":"notes.txt"}`), testkit.Say("Read."))
	testkit.Write(t, u.home+"/.config/belay/config.toml",
		`api-key-command = "echo `+typedKey+`"`+"\n"+`headers = { X-Team = "`+team+`", X-Proxy-Key = "`+proxyKey+`" }`+"\n")
	u.belay(0, "run", "read the notes")
	last := u.model.Requests()[1]
	mustHold(t, last.Header.Get("Authorization"), typedKey)
	mustHold(t, last.Last(), "A [REDACTED:", "B [REDACTED:", "C "+team)
}

package model

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"belay/internal/testkit"
)

// heard returns the request with which a client says hello, and the error for its refusal,
// which echoes its headers.
func heard(t *testing.T, o Options) (*http.Request, []byte, error) {
	t.Helper()
	requests, bodies := make(chan *http.Request, 9), make(chan []byte, 9)
	_, _, err := ask(t.Context(), hosted(t, o, func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); len(body) > 0 {
			requests <- r
			bodies <- body
		}
		testkit.Fail(400, fmt.Sprint(r.Header["X-Amz-Security-Token"], r.Header["X-Team"], r.Header["Authorization"], r.Header["X-Api-Key"]))(w, r)
	}))
	return <-requests, <-bodies, err
}

func prints(t *testing.T, program, output string) func(context.Context, string) (string, error) {
	return func(_ context.Context, line string) (string, error) {
		if !strings.HasPrefix(line, program) {
			t.Errorf("ran %q, want %s", line, program)
		}
		return output, nil
	}
}

func TestWhereCredentialsComeFrom(t *testing.T) {
	azure := env{"AZURE_OPENAI_ENDPOINT": "acme.openai.azure.com/openai/deployments/x?api-version=1"}
	for name, tt := range map[string]struct {
		o           Options
		env         env
		url, header string // Authorization, X-Api-Key and X-Team
	}{
		"a command": {Options{Provider: "openai", KeyCommand: "pass", Run: prints(t, "pass", "\uFEFF secret\r\nuser: me\n")}, env{"OPENAI_API_KEY": "other"},
			"api.openai.com/v1/responses", "Bearer secret||"},
		"headers": {Options{BaseURL: gateway, Model: "m", Headers: map[string]string{"x-team": "Basic ${T}"}}, env{"T": "secret"},
			"gateway.test/v1/chat/completions", "||Basic secret"},
		"Messages by the URL": {Options{BaseURL: gateway + "/messages", Model: "m"}, env{ownKeyEnv: "secret"},
			"gateway.test/v1/messages", "Bearer secret|secret|"},
		"Anthropic": {Options{}, env{"ANTHROPIC_API_KEY": "secret"},
			"api.anthropic.com/v1/messages", "|secret|"},
		"ANTHROPIC_BASE_URL": {Options{}, env{"ANTHROPIC_API_KEY": "secret", "ANTHROPIC_BASE_URL": "https://gateway.test/claude"},
			"gateway.test/claude/v1/messages", "Bearer secret|secret|"},
		"Azure's sign-in": {Options{Provider: "azure", Model: "mine", Run: prints(t, "az ", "eyJsecret")}, azure,
			"acme.openai.azure.com/openai/v1/responses", "Bearer eyJsecret||"},
		"the same for Claude": {Options{Provider: "azure", Model: "claude-opus-5", Run: prints(t, "az ", "eyJsecret")}, azure,
			"acme.services.ai.azure.com/anthropic/v1/messages", "Bearer eyJsecret||"},
		"Bedrock's key": {Options{Provider: "bedrock"}, env{"AWS_BEARER_TOKEN_BEDROCK": "secret", "AWS_REGION": "eu-west-1"},
			"bedrock-runtime.eu-west-1.amazonaws.com/anthropic/v1/messages", "|secret|"},
		"Vertex": {Options{Provider: "vertex", Model: "claude-opus-4-5@20251101", Run: prints(t, "gcloud ", "ya29.secret")}, env{"GOOGLE_CLOUD_PROJECT": "p", "CLOUD_ML_REGION": "us-east5"},
			"us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5/publishers/anthropic/models/claude-opus-4-5@20251101:streamRawPredict", "Bearer ya29.secret||"},
	} {
		tt.o.Getenv = tt.env.get
		r, _, err := heard(t, tt.o)
		header := r.Header.Get("Authorization") + "|" + r.Header.Get("X-Api-Key") + "|" + r.Header.Get("X-Team")
		if r.Host+r.URL.RequestURI() != tt.url || header != tt.header || !strings.Contains(err.Error(), "[redacted]") || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: sent %q to %s%s, and got %v", name, header, r.Host, r.URL, err)
		}
	}
}

func TestACloudsModelHasItsMakersPrice(t *testing.T) {
	for provider, model := range map[string]string{"bedrock": "apac.anthropic.claude-opus-4-5-20251101-v1:0", "vertex": "claude-opus-4-5@20251101", "azure": "gpt-5.5"} {
		if c := hosted(t, Options{Provider: provider, Model: model}, nil); c.info.price == nil || c.info.price.in != 5 {
			t.Errorf("%s has %+v", c, c.info)
		}
	}
}

// The signature is worked out here from AWS's description, and not by the library.
func TestRequestsToBedrockAreSigned(t *testing.T) {
	for _, o := range []Options{
		{Getenv: env{"AWS_ACCESS_KEY_ID": "ID", "AWS_SECRET_ACCESS_KEY": "hidden", "AWS_SESSION_TOKEN": "secret"}.get},
		{Getenv: env{}.get, Run: prints(t, "aws ", "{\n\"Version\": 1, \"AccessKeyId\": \"ID\", \"SecretAccessKey\": \"hidden\", \"SessionToken\": \"secret\"\n}")},
	} {
		o.Provider = "bedrock"
		r, body, err := heard(t, o)
		parts := regexp.MustCompile(`^AWS4-HMAC-SHA256 Credential=ID/(\d{8}/us-east-1/bedrock/aws4_request), SignedHeaders=(\S+), Signature=(\w+)$`).FindStringSubmatch(r.Header.Get("Authorization"))
		if parts == nil || r.Header.Get("X-Amz-Security-Token") != "secret" || strings.Contains(err.Error(), "secret") {
			t.Fatalf("sent %v, and got %v", r.Header, err)
		}
		r.Header.Set("Host", r.Host)
		canonical := []byte("POST\n" + r.URL.Path + "\n\n")
		for name := range strings.SplitSeq(parts[2], ";") {
			canonical = fmt.Appendf(canonical, "%s:%s\n", name, r.Header.Get(name))
		}
		canonical = fmt.Appendf(canonical, "\n%s\n%x", parts[2], sha256.Sum256(body))
		signed := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", r.Header.Get("X-Amz-Date"), parts[1], sha256.Sum256(canonical))
		key := []byte("AWS4hidden")
		for _, text := range append(strings.Split(parts[1], "/"), signed) {
			mac := hmac.New(sha256.New, key)
			mac.Write([]byte(text))
			key = mac.Sum(nil)
		}
		if fmt.Sprintf("%x", key) != parts[3] {
			t.Errorf("the signature is wrong in %v", r.Header)
		}
	}
}

func TestAKeyCommandRunsAgainWhenItsKeyIsOldOrRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hi, expired, runs := testkit.Say("hi"), testkit.Fail(401, ""), 1
		c, _ := piped(t, Options{KeyCommand: "pass"}, hi, hi, expired, hi, expired)
		c.endpoint.command.run = func(context.Context, string) (string, error) { runs++; return "key", nil }
		for i, wait := range []time.Duration{0, keyLifetime, 0} {
			time.Sleep(wait)
			if _, _, err := ask(t.Context(), c); err != nil || runs != i+1 {
				t.Fatalf("got %v after %d runs, want %d", err, runs, i+1)
			}
		}
		_, _, err := ask(t.Context(), c)
		wantError(t, err, "check the key that api-key-command prints")
	})
}

func TestCredentialsThatCannotBeHad(t *testing.T) {
	fails := func(context.Context, string) (string, error) {
		return "hunter2", errors.New("exit status 1: vault\nis \x1b[1mlocked")
	}
	for want, o := range map[string]Options{
		"api-key-command gave no key: exit status 1: vault is [1mlocked": {Provider: "groq", KeyCommand: "x", Run: fails},
		"api-key-command printed no key":                                 {Provider: "groq", KeyCommand: "x", Run: prints(t, "x", "\n")},
		"say which server the key of api-key-command is for":             {KeyCommand: "x", Getenv: account},
		"aws (as neither AWS_BEARER_TOKEN_BEDROCK nor":                   {Provider: "bedrock", Run: fails},
		"must be a region":                     {Provider: "bedrock", Getenv: env{"AWS_REGION": "x.test/"}.get},
		"vertex needs GOOGLE_CLOUD_PROJECT":    {Provider: "vertex"},
		"azure needs AZURE_OPENAI_ENDPOINT":    {Provider: "azure"},
		"the name of a deployment":             {Provider: "azure", Getenv: account},
		`the header "X" needs UNSET`:           {Provider: "groq", Getenv: account, Headers: map[string]string{"X": "hunter2${UNSET}"}},
		"a character that HTTP does not allow": {Provider: "groq", Getenv: account, Headers: map[string]string{"X": "hunter2\r\nY: z"}},
	} {
		_, err := newFinder(o, &http.Client{Transport: panickingTransport{}}).connect(t.Context())
		if wantError(t, err, want); strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v", err)
		}
	}
}

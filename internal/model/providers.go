package model

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"charm.land/catwalk/pkg/catwalk"
)

// A provider is a hosted service that Belay can use given only its key.
type provider struct {
	id      catwalk.InferenceProvider
	keyEnv  string
	baseURL string
	api     string // its protocol, unless the user names another
	quirks  quirks
}

const deepSeek = "deepseek"

// Mistral is the one provider that the catalogue lacks.
const (
	mistral        = "mistral"
	mistralDefault = "mistral-medium-latest"
)

// providers lists the providers in order of preference.
func providers() []provider {
	return []provider{
		{catwalk.InferenceProviderOpenAI, "OPENAI_API_KEY", "https://api.openai.com/v1", "responses", 0},
		{catwalk.InferenceProviderAnthropic, "ANTHROPIC_API_KEY", "https://api.anthropic.com/v1", "chat", 0},
		{catwalk.InferenceProviderGemini, "GEMINI_API_KEY", "https://generativelanguage.googleapis.com/v1beta/openai", "chat", needsSignature | plainSchemas},
		{catwalk.InferenceProviderOpenRouter, "OPENROUTER_API_KEY", "https://openrouter.ai/api/v1", "chat", 0},
		{deepSeek, "DEEPSEEK_API_KEY", "https://api.deepseek.com/v1", "chat", needsReasoning},
		{mistral, "MISTRAL_API_KEY", "https://api.mistral.ai/v1", "chat", noUsage},
		{catwalk.InferenceProviderGROQ, "GROQ_API_KEY", "https://api.groq.com/openai/v1", "chat", 0},
		{catwalk.InferenceProviderXAI, "XAI_API_KEY", "https://api.x.ai/v1", "chat", 0},
	}
}

// Providers returns the names that [Options.Provider] takes.
func Providers() []string {
	var names []string
	for _, p := range providers() {
		names = append(names, string(p.id))
	}
	return names
}

// providerAt returns the provider whose endpoint e is.
func providerAt(e endpoint) (provider, bool) {
	return first(providers(), func(p provider) bool { return e.servedBy(p.baseURL) })
}

// entry returns what the catalogue says of p, which may be nothing.
func (p provider) entry() catwalk.Provider {
	entry, _ := first(catalogue(), func(c catwalk.Provider) bool { return c.ID == p.id })
	return entry
}

func (p provider) defaultModel() string {
	if p.id == mistral {
		return mistralDefault
	}
	return p.entry().DefaultLargeModelID
}

// has reports whether p is known to serve a model.
func (p provider) has(model string) bool {
	if p.id == mistral {
		// Other hosts name the same models "maker/model" or "model:size".
		return byMistral(model) && !strings.ContainsAny(model, "/:")
	}
	_, ok := infoIn(p.entry(), model)
	return ok
}

// byMistral recognises Mistral, Codestral, Devstral and the rest of the family.
func byMistral(model string) bool {
	return strings.Contains(strings.ToLower(model), "stral")
}

// trainedOnPatches recognises OpenAI's models from GPT-4.1 on, under any host's prefix.
func trainedOnPatches(model string) bool {
	return patchModels().MatchString(model)
}

var patchModels = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(^|[/:.])(gpt-(4\.1|[5-9]|oss)|o[34]($|-))|codex`)
})

// first returns the first element of s that matches.
func first[T any](s []T, match func(T) bool) (found T, ok bool) {
	if i := slices.IndexFunc(s, match); i >= 0 {
		return s[i], true
	}
	return found, false
}

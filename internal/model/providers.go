package model

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"charm.land/catwalk/pkg/catwalk"
	"charm.land/catwalk/pkg/embedded"

	"belay/internal/chat"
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

// patchModels matches the models that were trained on apply_patch: OpenAI's from
// GPT-4.1 on, under any host's prefix.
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

// catalogue lists hosted models. Parsing it is slow, so that waits until needed.
var catalogue = sync.OnceValue(embedded.GetAll)

// A modelInfo is what is known of a model. Prices are in dollars per million tokens.
type modelInfo struct {
	window          int
	priced          bool
	in, cached, out float64
}

// lookUp returns what the catalogue says of a model as e serves it, without asking e.
func lookUp(e endpoint, model string) modelInfo {
	if e.loopback() {
		return modelInfo{priced: true}
	}
	for _, entry := range catalogue() {
		if f, ok := infoIn(entry, model); ok && e.servedBy(entry.APIEndpoint) {
			return f
		}
	}
	// A maker's own name for a model means the same at a gateway. A name like
	// "maker/model" is a reseller's, whose terms hold nowhere else.
	if !strings.Contains(model, "/") {
		for _, p := range providers() {
			if f, ok := infoIn(p.entry(), model); ok {
				return f
			}
		}
	}
	return modelInfo{}
}

func infoIn(entry catwalk.Provider, model string) (modelInfo, bool) {
	m, ok := first(entry.Models, func(m catwalk.Model) bool { return m.ID == model })
	f := modelInfo{window: int(m.ContextWindow), priced: ok, in: m.CostPer1MIn, cached: m.CostPer1MIn, out: m.CostPer1MOut}
	// Entries differ on which field is for reading the cache and which for
	// writing it. Reading is the cheaper.
	for _, price := range []float64{m.CostPer1MInCached, m.CostPer1MOutCached} {
		if price > 0 {
			f.cached = min(f.cached, price)
		}
	}
	return f, ok
}

// or returns f with its gaps filled from g.
func (f modelInfo) or(g modelInfo) modelInfo {
	window := cmp.Or(f.window, g.window)
	if !f.priced {
		f = g
	}
	f.window = window
	return f
}

// withPrices returns f with those of the user's prices that are set.
func (f modelInfo) withPrices(in, out float64) modelInfo {
	if in > 0 {
		f.in, f.cached, f.priced = in, in, true
	}
	if out > 0 {
		f.out, f.priced = out, true
	}
	return f
}

// cost returns the price of u in dollars.
func (f modelInfo) cost(u chat.Usage) float64 {
	return (float64(u.In-u.Cached)*f.in + float64(u.Cached)*f.cached + float64(u.Out)*f.out) / 1e6
}

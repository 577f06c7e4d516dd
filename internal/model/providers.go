package model

import (
	"cmp"
	"slices"

	"charm.land/catwalk/pkg/catwalk"
)

// A providerID names a provider, as the catalogue does.
type providerID = catwalk.InferenceProvider

// The providers.
const (
	openAI     providerID = "openai"
	anthropic  providerID = "anthropic"
	gemini     providerID = "gemini"
	openRouter providerID = "openrouter"
	deepSeek   providerID = "deepseek"
	mistral    providerID = "mistral"
	groq       providerID = "groq"
	xAI        providerID = "xai"
)

// A provider is a hosted service that Belay can use given only its key.
type provider struct {
	id      providerID
	keyEnv  string
	baseURL string
	api     string // its protocol, if that is not Chat Completions
	model   string // its default, where the catalogue's is missing, retired or only for those who pay
	quirks  quirks
}

// providers lists the providers in order of preference.
func providers() []provider {
	return []provider{
		{id: openAI, keyEnv: "OPENAI_API_KEY", baseURL: "https://api.openai.com/v1", api: responsesName},
		{id: anthropic, keyEnv: "ANTHROPIC_API_KEY", baseURL: "https://api.anthropic.com/v1", api: anthropicName},
		{id: gemini, keyEnv: "GEMINI_API_KEY", baseURL: "https://generativelanguage.googleapis.com/v1beta/openai",
			model: "gemini-3.8-flash", quirks: needsSignature | plainSchemas | noCacheKey},
		{id: openRouter, keyEnv: "OPENROUTER_API_KEY", baseURL: "https://openrouter.ai/api/v1"},
		{id: deepSeek, keyEnv: "DEEPSEEK_API_KEY", baseURL: "https://api.deepseek.com/v1", quirks: needsReasoning | noCacheKey},
		{id: mistral, keyEnv: "MISTRAL_API_KEY", baseURL: "https://api.mistral.ai/v1", model: "mistral-medium-latest", quirks: noUsage},
		{id: groq, keyEnv: "GROQ_API_KEY", baseURL: "https://api.groq.com/openai/v1", model: "openai/gpt-oss-120b", quirks: noCacheKey},
		{id: xAI, keyEnv: "XAI_API_KEY", baseURL: "https://api.x.ai/v1", quirks: noCacheKey},
	}
}

// Providers returns the names that [Options.Provider] takes.
func Providers() []string {
	var names []string
	for _, p := range providers() {
		names = append(names, string(p.id))
	}
	for _, c := range clouds() {
		names = append(names, string(c.id))
	}
	return names
}

// KeyVariable returns the variable that holds a provider's key, or "" if it takes none.
func KeyVariable(name string) string {
	p, _ := first(providers(), func(p provider) bool { return string(p.id) == name })
	c, _ := first(clouds(), func(c cloud) bool { return string(c.id) == name })
	return cmp.Or(p.keyEnv, c.keyEnv)
}

// providerAt returns the provider whose endpoint e is.
func providerAt(e endpoint) (provider, bool) {
	return first(providers(), func(p provider) bool { return e.servedBy(p.baseURL) })
}

// first returns the first element of s that matches.
func first[T any](s []T, match func(T) bool) (found T, ok bool) {
	if i := slices.IndexFunc(s, match); i >= 0 {
		return s[i], true
	}
	return found, false
}

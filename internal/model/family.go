package model

import (
	"regexp"
	"strings"
	"sync"
)

// A family is a line of models that can be told by their names. It says what to
// assume of a model that is newer than the catalogue.
type family struct {
	names *regexp.Regexp
	maker providerID
	// window is one that all its current models have.
	window int
	// open reports that its weights are public, so any server may run it, with any window.
	open bool
}

var families = sync.OnceValue(func() []family {
	// A gateway or a cloud may put a prefix before a name, as in "us.anthropic.claude-…".
	named := func(pattern string) *regexp.Regexp { return regexp.MustCompile(`(?i)(^|[/:.])(` + pattern + `)`) }
	return []family{
		{names: named(`claude-`), maker: anthropic, window: 200_000},
		{names: named(`gpt-([5-9]|[1-2]\d)|gpt-4\.1`), maker: openAI, window: 272_000},
		{names: named(`gpt-4o|o[1-9]($|-)|codex-`), maker: openAI, window: 128_000},
		{names: named(`gemini-`), maker: gemini, window: 1_048_576},
		{names: named(`grok-`), maker: xAI, window: 131_072},
		{names: named(`deepseek-`), maker: deepSeek, window: 1_000_000, open: true},
		{names: named(`[\w-]*stral`), maker: mistral, window: 128_000, open: true}, // Codestral and Devstral too
	}
})

// familyOf returns the family of a model, or the zero one.
func familyOf(model string) family {
	f, _ := first(families(), func(f family) bool { return f.names.MatchString(model) })
	return f
}

// hostedOnly reports that nobody can run the family's models on their own machine.
func (f family) hostedOnly() bool { return f.maker != "" && !f.open }

// makerOf returns the provider that serves a model under this very name. Other hosts
// name the same models "maker/model" or "model:size".
func makerOf(model string) providerID {
	if strings.ContainsAny(model, "/:") {
		return ""
	}
	return familyOf(model).maker
}

// patchModels matches the models that were trained on apply_patch: OpenAI's from
// GPT-4.1 on, under any host's prefix.
var patchModels = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(^|[/:.])(gpt-(4\.1|[5-9]|oss)|o[34]($|-))|codex`)
})

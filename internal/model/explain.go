package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// maxNamed is how many of a server's models an error names.
const maxNamed = 5

// explain returns a refusal that one of the user's settings caused as an error
// that names the setting, and any other error as it is.
func (c *Client) explain(ctx context.Context, err error) error {
	r, ok := errors.AsType[*refusal](err)
	switch {
	case !ok || errors.Is(err, ErrOverflow) || errors.Is(err, ErrNoTools):
		return err
	case c.format.effort != "" && r.mayBeAboutContent() && containsAny(r.body, "effort", "reasoning value", "support thinking", "thinking level", "thinking_level"):
		return fmt.Errorf("%s; change reasoning-effort from %q, or unset it", r.what, c.format.effort)
	case r.status < http.StatusInternalServerError && lacksModel(r.body):
		models, _ := c.Models(ctx) // the refusal says enough without them
		if len(models) == 0 || slices.Contains(models, c.name) {
			return fmt.Errorf("%s; check --model", r.what)
		}
		return fmt.Errorf("%s; set --model to one that it has, such as %s", r.what, c.endpoint.quote(strings.Join(nearest(models, c.name), ", ")))
	case isWrongPath(err) && c.format.protocol.notFoundFix() != "":
		return fmt.Errorf("%s; %s", r.what, c.format.protocol.notFoundFix())
	}
	return err
}

// lacksModel recognises each server's way to say that it has no such model.
func lacksModel(said string) bool {
	if containsAny(said, "model") && containsAny(said, "' not found", `" not found`, "does not exist") { // Ollama, vLLM, xAI
		return true
	}
	return containsAny(said,
		"model_not_found",       // OpenAI, Groq, LM Studio
		"invalid model",         // Mistral
		"not a valid model",     // OpenRouter
		"model not exist",       // DeepSeek
		"supported api model",   // DeepSeek
		`"message":"model: `,    // Anthropic
		"is not found for api ", // Gemini
	)
}

// nearest returns the few names that have the most in common with a mistaken one.
func nearest(names []string, mistaken string) []string {
	mistaken = strings.ToLower(mistaken)
	shared := func(name string) (n int) {
		name = strings.ToLower(name)
		for i := range len(mistaken) - 2 {
			if strings.Contains(name, mistaken[i:i+3]) {
				n++
			}
		}
		return n
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(shared(b), shared(a)) })
	return names[:min(len(names), maxNamed)]
}

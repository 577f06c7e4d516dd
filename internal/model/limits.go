package model

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"sync"
)

// statedWindow finds the window in each server's refusal of a request that is too long.
var statedWindow = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?:` +
		`maximum (?:context|prompt|model) length (?:is|of) |` + // OpenAI, vLLM, OpenRouter, DeepSeek, xAI
		`configured limit of |` + // OpenAI
		`too large for model with |` + // Mistral
		`(?:tokens|\+ \d+) (?:>|\\u003e) |` + // Anthropic
		`tokens allowed \(?|` + // Gemini
		`\(TPM\): Limit |` + // Groq, where no request may pass a minute's quota
		`context length of only |` + // LM Studio
		`"n_ctx": ?` + // llama.cpp
		`)(\d{4,8})\b`)
})

// numberIn returns the number that a pattern's group finds in text, or 0.
func numberIn(text string, pattern *regexp.Regexp) (n int) {
	if found := pattern.FindStringSubmatch(text); found != nil {
		n, _ = strconv.Atoi(found[1]) // The patterns take only a few digits.
	}
	return n
}

// learnWindow narrows the window after a request of about so many tokens failed for its length.
func (c *Client) learnWindow(err error, sent int) {
	r, ok := errors.AsType[*refusal](err)
	if !ok {
		return
	}
	window := numberIn(r.body, statedWindow())
	if window == 0 {
		// A guess must not make a model a small one: a proxy may only dislike an image's size.
		if window = sent * 9 / 10; window < minWindow {
			return
		}
	}
	if known := c.Window(); known == 0 || window < known {
		c.learntWindow.Store(int64(window))
	}
}

// defaultOutput is a limit on the reply that every current model of Anthropic's takes.
const defaultOutput = 32_000

// maxOutput returns the limit to set on a reply. An older model counts it against its
// window, of which compaction leaves a fifth free.
func (c *Client) maxOutput() int {
	most := cmp.Or(int(c.learntOutput.Load()), c.info.maxOutput, defaultOutput)
	if window := c.Window(); window > 0 && !c.format.runner {
		most = min(most, max(window/5, 4096))
	}
	return most
}

var statedOutput = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`max_tokens: \d+ (?:>|\\u003e) (\d{3,8})\b`) })

// learnOutput reports whether a refusal names a lower limit for the reply, which it keeps.
func (c *Client) learnOutput(r *refusal, sent requestFormat) bool {
	most := numberIn(r.body, statedOutput())
	if most == 0 || most >= sent.maxOutput {
		return false
	}
	c.learntOutput.Store(int64(most))
	return true
}

package model

import (
	"bytes"
	"errors"
	"log/slog"
	"net/http"
	"strings"

	"belay/internal/chat"
)

// quirks are the ways in which a server needs its requests changed. A provider's
// are known beforehand, and any server's are learnt from its refusals.
type quirks uint32

const (
	noUsage        quirks = 1 << iota // it refuses stream_options
	noToolChoice                      // it refuses tool_choice
	noImages                          // it refuses images
	noEncryption                      // it has no encrypted reasoning to include
	noSummary                         // it will not sum up its reasoning
	noReplay                          // it refuses the reasoning that its model's namesake made
	needsReasoning                    // it wants reasoning_content in every assistant message
	needsSignature                    // it wants a thought signature with every step of calls
	plainSchemas                      // it knows only a part of JSON Schema
	noTools                           // it has no tool calling
	noReplySchema                     // it cannot constrain a reply to a schema
	noCacheKey                        // it refuses prompt_cache_key
	noCacheMarks                      // it refuses cache_control
	needsBudget                       // its model thinks within a budget of tokens, and knows no effort
	needsResponses                    // it serves its model's tools only in the Responses API
	otherPath                         // its base URL has a /v1 too few, or too many
)

func (q quirks) has(one quirks) bool { return q&one != 0 }

// likelyQuirks returns the quirks that a refusal's words point to, likeliest first.
func likelyQuirks(said string) (found []quirks) {
	for _, row := range []struct {
		quirk   quirks
		phrases []string
	}{
		{needsResponses, []string{"/responses", "responses api", "chatcompletion operation does not work", "requested operation is unsupported"}},
		{needsBudget, []string{"adaptive", "support the effort"}},
		{noCacheMarks, []string{"cache_control"}},
		{noUsage, []string{"stream_options"}},
		{noCacheKey, []string{"prompt_cache_key"}},
		{noToolChoice, []string{"tool_choice"}},
		{noEncryption, []string{"encrypted content is not supported"}},
		{noSummary, []string{"reasoning.summary", "reasoning summaries"}},
		{needsReasoning, []string{"must be passed back", "reasoning_content is missing", "missing `reasoning_content`"}},
		{needsSignature, []string{"missing a thought_signature"}},
		{noReplay, []string{"encrypted_content", "reasoning_content", "reasoning_details", "property 'reasoning'", "thought signature", "`signature`", "'rs_"}},
		{plainSchemas, []string{"function_declarations"}},
		{noImages, []string{"image", "multimodal", "multi-modal", "content must be a string"}},
		{noReplySchema, []string{"response_format", "schema", "grammar", "format"}},
	} {
		if containsAny(said, row.phrases...) {
			found = append(found, row.quirk)
		}
	}
	return found
}

// adapt looks in a refusal for a quirk that would change what was sent, and
// reports whether it found one. The client keeps it from then on.
func (c *Client) adapt(err error, sent requestFormat, req chat.Request, emit func(chat.Event)) bool {
	r, ok := errors.AsType[*refusal](err)
	if !ok || !r.mayBeAboutContent() {
		return false
	}
	if c.learnOutput(r, sent) {
		return true
	}
	before, _ := sent.encode(req, &c.encoder) // it was encoded once already
	for _, quirk := range likelyQuirks(r.body) {
		if quirk == needsResponses && (c.endpoint.api != "" || sent.protocol != chatCompletions{}) {
			continue // The user chose the protocol.
		}
		after, _ := sent.with(quirk).encode(req, &c.encoder)
		if !bytes.Equal(before.body.join(), after.body.join()) {
			c.learn(quirk, r, emit)
			return true
		}
	}
	return false
}

// learn keeps a quirk that a refusal has shown.
func (c *Client) learn(quirk quirks, r *refusal, emit func(chat.Event)) {
	slog.Debug("changing requests after a refusal", "model", c.name, "refusal", r.what)
	known := quirks(c.quirks.Or(uint32(quirk)))
	if quirk == noImages && !known.has(noImages) {
		emit(chat.Event{Type: chat.EventNotice, Text: r.what + ", so the model gets a note in place of each image; to show it one, choose a model that can see"})
	}
}

// mayBeAboutContent reports whether r may be about something in the request, other than
// its length. llama.cpp refuses with a 500, and OpenRouter with a 404 or in a stream.
func (r *refusal) mayBeAboutContent() bool {
	switch r.status {
	case http.StatusOK, http.StatusBadRequest, http.StatusNotFound, http.StatusUnsupportedMediaType,
		http.StatusUnprocessableEntity, http.StatusInternalServerError:
		page := strings.HasPrefix(strings.TrimSpace(r.body), "<") // a proxy's, whose markup may name anything
		return !page && !isBadCall(r.body) && !errors.Is(r, ErrOverflow) && !errors.Is(r, ErrNoTools) && !lacksModel(r.body)
	}
	return false
}

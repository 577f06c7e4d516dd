package model

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Windows, in tokens: the least that leaves an agent room, and the one to advise.
const (
	roomy   = 16_384
	advised = 32_768
)

// A setup is how a server that runs models for its user has loaded one. That
// is often with far less of a window than the model could take.
type setup struct {
	window, most int    // in tokens, or 0 if unknown
	widen        string // how to get a window of %d
	toolless     bool
}

// inspect asks the server how it runs o, if the list has shown which server it is.
func (c *Client) inspect(ctx context.Context, o offer) setup {
	switch {
	case o.Owner == "llamacpp":
		return c.llamaCpp(ctx, o)
	case o.Owner == "organization_owner":
		return c.lmStudio(ctx, o)
	case o.Owner == "vllm":
		return setup{widen: "restart vLLM with --max-model-len %d"}
	case strings.Contains(o.ID, ":") && (o.Owner == "library" || strings.Contains("/"+o.ID, "/"+o.Owner+"/")):
		return c.ollama(ctx, o) // it gives every name a tag, and its namespace as the owner
	}
	return setup{}
}

func (c *Client) llamaCpp(ctx context.Context, o offer) setup {
	var props struct {
		Settings struct {
			Window number `json:"n_ctx"`
		} `json:"default_generation_settings"`
		Template struct {
			Tools *bool `json:"supports_tools"`
		} `json:"chat_template_caps"`
	}
	u := c.endpoint.beside("props")
	u.RawQuery = strings.TrimPrefix(u.RawQuery+"&model="+url.QueryEscape(o.ID), "&") // for one that serves several
	c.consult(ctx, listTimeout, u, nil, &props)
	return setup{
		window: tokens(props.Settings.Window), most: tokens(o.Meta.Trained),
		widen:    "restart llama-server with --ctx-size %d",
		toolless: props.Template.Tools != nil && !*props.Template.Tools,
	}
}

func (c *Client) lmStudio(ctx context.Context, o offer) setup {
	var list struct {
		Data []struct {
			ID     string
			Window number `json:"loaded_context_length"`
			Most   number `json:"max_context_length"`
		}
	}
	c.consult(ctx, listTimeout, c.endpoint.beside("api/v0/models"), nil, &list)
	s := setup{widen: "load it in LM Studio with a context length of %d"}
	for _, m := range list.Data {
		if m.ID == o.ID {
			s.window, s.most = tokens(m.Window), tokens(m.Most)
		}
	}
	return s
}

// ollama loads the model, as the first request would: Ollama settles the window
// only then, and cuts a longer prompt without a word.
func (c *Client) ollama(ctx context.Context, o offer) setup {
	question, _ := json.Marshal(map[string]string{"model": o.ID})
	var shown struct {
		Capabilities []string
		Parameters   string
		Info         map[string]number `json:"model_info"`
		Remote       string            `json:"remote_host"`
	}
	if !c.consult(ctx, listTimeout, c.endpoint.beside("api/show"), question, &shown) {
		return setup{}
	}
	s := setup{
		widen:    "restart Ollama with OLLAMA_CONTEXT_LENGTH=%d",
		toolless: shown.Capabilities != nil && !slices.Contains(shown.Capabilities, "tools"),
	}
	if strings.Contains(shown.Parameters, "num_ctx") { // it overrules the variable
		s.widen = "create it again in Ollama with PARAMETER num_ctx %d"
	}
	for key, n := range shown.Info {
		if _, field, _ := strings.Cut(key, "."); field == "context_length" {
			s.most = tokens(n)
		}
	}
	if shown.Remote != "" {
		s.window = s.most
		return s
	}

	var running struct {
		Models []struct {
			Name   string
			Window number `json:"context_length"`
		}
	}
	c.consult(ctx, c.startUp, c.endpoint.beside("api/generate"), question, new(any)) // with no prompt, it only loads
	c.consult(ctx, listTimeout, c.endpoint.beside("api/ps"), nil, &running)
	for _, m := range running.Models {
		if m.Name == o.ID {
			s.window = tokens(m.Window)
		}
	}
	return s
}

// consult decodes what the server has at u, and reports whether it could. A
// failure is no error: if it matters, the first real request will meet it too.
func (c *Client) consult(ctx context.Context, timeout time.Duration, u *url.URL, question []byte, answer any) bool {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	body, err := c.endpoint.query(ctx, c.web, u, question)
	return err == nil && json.Unmarshal(body, answer) == nil
}

// warnings returns what is amiss with a model that is run so, with a window so large.
func (s setup) warnings(model string, window int) (lines []string) {
	if s.toolless {
		lines = append(lines, fmt.Sprintf("%s cannot call tools, its server says, so it has to write its calls as text; one that can may do better", model))
	}
	if window == 0 || window >= roomy {
		return lines
	}
	fix := "choose a model with a larger one"
	switch {
	case s.widen != "" && s.most == 0:
		fix = fmt.Sprintf(s.widen, advised)
	case s.widen != "" && s.most > window:
		fix = fmt.Sprintf(s.widen, min(s.most, advised))
	}
	return append(lines, fmt.Sprintf("%s has a window of only %d tokens; %s", model, window, fix))
}

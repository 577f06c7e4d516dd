package model

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Windows, in tokens: the least that leaves an agent room, and the one to advise.
const (
	minWindow     = 16_384
	advisedWindow = 32_768
)

// A runnerInfo says how a local runner, such as Ollama, has loaded a model. Its
// window is often far smaller than the model could take.
type runnerInfo struct {
	window, maxWindow int    // in tokens, or 0 if unknown
	windowFix         string // how to get a window of %d
	lacksTools        bool
}

// inspect asks the server how it runs a model, if the list has shown which server it is.
func (c *Client) inspect(ctx context.Context, entry listedModel) runnerInfo {
	switch {
	case entry.Owner == "llamacpp":
		return c.llamaCpp(ctx, entry)
	case entry.Owner == lmStudioOwner:
		return c.lmStudio(ctx, entry)
	case entry.Owner == "vllm":
		return runnerInfo{windowFix: "restart vLLM with --max-model-len %d"}
	case strings.Contains(entry.ID, ":") && (entry.Owner == "library" || strings.Contains("/"+entry.ID, "/"+entry.Owner+"/")):
		return c.ollama(ctx, entry) // it gives every name a tag, and its namespace as the owner
	}
	return runnerInfo{}
}

func (c *Client) llamaCpp(ctx context.Context, entry listedModel) runnerInfo {
	var props struct {
		Settings struct {
			Window number `json:"n_ctx"`
		} `json:"default_generation_settings"`
		Template struct {
			Tools *bool `json:"supports_tools"`
		} `json:"chat_template_caps"`
	}
	u := withQuery(c.endpoint.siblingURL("props"), "model", entry.ID) // for one that serves several
	c.fetchJSON(ctx, listTimeout, u, nil, &props)
	return runnerInfo{
		window: firstKnownSize(props.Settings.Window), maxWindow: firstKnownSize(entry.Meta.Trained),
		windowFix:  "restart llama-server with --ctx-size %d",
		lacksTools: props.Template.Tools != nil && !*props.Template.Tools,
	}
}

// lmStudioOwner is the owner of every model in LM Studio's list.
const lmStudioOwner = "organization_owner"

// An lmStudioModel is one that LM Studio has. Its window is 0 unless it is loaded.
type lmStudioModel struct {
	ID        string
	Window    number `json:"loaded_context_length"`
	MaxWindow number `json:"max_context_length"`
}

// lmStudioModels asks LM Studio's own API, in its newer version and then in its older.
func (c *Client) lmStudioModels(ctx context.Context) (models []lmStudioModel) {
	var list struct {
		Data   []lmStudioModel
		Models []struct {
			Key       string
			MaxWindow number `json:"max_context_length"`
			Instances []struct {
				ID     string
				Config struct {
					Window number `json:"context_length"`
				}
			} `json:"loaded_instances"`
		}
	}
	c.fetchJSON(ctx, listTimeout, c.endpoint.siblingURL("api/v1/models"), nil, &list)
	if list.Models == nil {
		c.fetchJSON(ctx, listTimeout, c.endpoint.siblingURL("api/v0/models"), nil, &list)
		return list.Data
	}
	for _, m := range list.Models {
		for _, instance := range m.Instances {
			models = append(models, lmStudioModel{instance.ID, instance.Config.Window, m.MaxWindow})
		}
		models = append(models, lmStudioModel{ID: m.Key, MaxWindow: m.MaxWindow})
	}
	return models
}

func (c *Client) lmStudio(ctx context.Context, entry listedModel) runnerInfo {
	m, _ := first(c.lmStudioModels(ctx), func(m lmStudioModel) bool { return m.ID == entry.ID })
	return runnerInfo{window: firstKnownSize(m.Window), maxWindow: firstKnownSize(m.MaxWindow), windowFix: "load it in LM Studio with a context length of %d"}
}

// preferred picks from a list that is not empty. LM Studio lists all that it has
// downloaded, and there the user means the model that is loaded.
func (f finder) preferred(ctx context.Context, e endpoint, listed []listedModel) listedModel {
	if len(listed) > 1 && listed[0].Owner == lmStudioOwner {
		for _, m := range (&Client{endpoint: e, web: f.web}).lmStudioModels(ctx) {
			if entry, ok := first(listed, func(entry listedModel) bool { return entry.ID == m.ID }); ok && m.Window > 0 {
				return entry
			}
		}
	}
	return listed[0]
}

// ollama loads the model, as the first request would: Ollama settles the window
// only then, and silently cuts a longer prompt.
func (c *Client) ollama(ctx context.Context, entry listedModel) runnerInfo {
	body, _ := json.Marshal(map[string]string{"model": entry.ID})
	var shown struct {
		Capabilities []string
		Parameters   string
		Info         map[string]number `json:"model_info"`
		Remote       string            `json:"remote_host"`
	}
	if !c.fetchJSON(ctx, listTimeout, c.endpoint.siblingURL("api/show"), body, &shown) {
		return runnerInfo{}
	}
	info := runnerInfo{
		windowFix:  "restart Ollama with OLLAMA_CONTEXT_LENGTH=%d",
		lacksTools: shown.Capabilities != nil && !slices.Contains(shown.Capabilities, "tools"),
	}
	if strings.Contains(shown.Parameters, "num_ctx") { // it overrules the variable
		info.windowFix = "create it again in Ollama with PARAMETER num_ctx %d"
	}
	for key, n := range shown.Info {
		if _, field, _ := strings.Cut(key, "."); field == "context_length" {
			info.maxWindow = firstKnownSize(n)
		}
	}
	if shown.Remote != "" {
		info.window = info.maxWindow
		return info
	}

	var running struct {
		Models []struct {
			Name   string
			Window number `json:"context_length"`
		}
	}
	c.fetchJSON(ctx, c.startUp, c.endpoint.siblingURL("api/generate"), body, new(any)) // with no prompt, it only loads
	c.fetchJSON(ctx, listTimeout, c.endpoint.siblingURL("api/ps"), nil, &running)
	for _, m := range running.Models {
		if m.Name == entry.ID {
			info.window = firstKnownSize(m.Window)
		}
	}
	return info
}

// fetchJSON decodes what the server has at u, and reports whether it could. A
// failure is only logged: if it matters, the first real request will meet it too.
func (c *Client) fetchJSON(ctx context.Context, timeout time.Duration, u *url.URL, body []byte, into any) bool {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	data, err := c.endpoint.query(ctx, c.web, u, body)
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		slog.Debug("cannot inspect the model server", "path", u.Path, "err", err)
	}
	return err == nil
}

// warnings returns what the user should be told about a model with this setup and window.
func (r runnerInfo) warnings(model string, window int) (lines []string) {
	if r.lacksTools {
		lines = append(lines, fmt.Sprintf("%s cannot call tools, its server says, so it has to write its calls as text; one that can may do better", model))
	}
	if window == 0 || window >= minWindow {
		return lines
	}
	fix := "choose a model with a larger one"
	switch {
	case r.windowFix != "" && r.maxWindow == 0:
		fix = fmt.Sprintf(r.windowFix, advisedWindow)
	case r.windowFix != "" && r.maxWindow > window:
		fix = fmt.Sprintf(r.windowFix, min(r.maxWindow, advisedWindow))
	}
	return append(lines, fmt.Sprintf("%s has a window of only %d tokens; %s", model, window, fix))
}

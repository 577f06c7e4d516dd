// Package config finds Belay's folders and reads its settings from files, the
// editor, the environment and flags. It knows what each setting may hold, and
// nothing of what is done with it.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"belay/internal/policy"
)

// Settings are the values in force. [Keys] describes each.
type Settings struct {
	Endpoint
	Providers map[string]Values
	MCP       []MCPServer
	Hooks     []Hook

	Mode           policy.Mode
	Strict         bool
	PlainChat      bool
	ApprovePlan    bool
	Tools          []string // nil means all
	Allow          []policy.Rule
	DeniedPrograms []string // nil means the built-in list
	Protect        []policy.Pattern
	AddDirs        []string // absolute, and not yet checked

	Prompt, ToolCalls string // "auto" or empty leaves the choice to the model's window
	MCPTools          string // "auto" or empty goes by how many there are
	ClaudeMD          bool

	Sandbox, Image, Runtime string
	Network                 policy.Network
	PassEnv                 []string
	UnmaskDotenv, KeepHome  bool
	NoTrace                 bool
	NotSecret               []string

	MaxTurns, MaxToolCalls int
	MaxChecks              int
	MaxContextTokens       int // zero means the model's window
	KeepOutput             bool
	StoreQuotaMB           int
	MaxCostUSD             float64
	MaxUnpricedTokens      int
	ToolTimeout            time.Duration
	MaxToolTimeout         time.Duration
}

// An Endpoint is the settings that find a model and say how to talk to it.
type Endpoint struct {
	Provider                       string
	BaseURL, Model, APIKeyEnv      string
	APIKeyCommand                  string
	Headers                        map[string]string
	API, ReasoningEffort           string
	LocalServers                   []string
	PriceIn, PriceCached, PriceOut float64
	LLMTimeout                     time.Duration // zero leaves it to the model client
}

// StoreQuota returns the quota in bytes.
func (s Settings) StoreQuota() int64 { return int64(s.StoreQuotaMB) << 20 }

// DefaultWindow is the context size, in tokens, of a model that states none.
const DefaultWindow = 24_000

// defaults returns the settings of a user who has set nothing.
func defaults() Settings {
	return Settings{
		Endpoint:          Endpoint{LocalServers: []string{"http://127.0.0.1:11434/v1", "http://127.0.0.1:8080/v1", "http://127.0.0.1:1234/v1"}},
		Mode:              policy.Default,
		Sandbox:           "auto",
		Network:           policy.NetworkAsk,
		ClaudeMD:          true,
		MaxTurns:          500,
		MaxChecks:         20,
		MaxToolCalls:      10_000,
		MaxCostUSD:        5,
		MaxUnpricedTokens: 5_000_000,
		StoreQuotaMB:      2048,
		ToolTimeout:       2 * time.Minute,
		MaxToolTimeout:    10 * time.Minute,
	}
}

// A Key is one setting: a flag, a config key and a BELAY_* variable.
type Key struct {
	Name string
	// Type names the value in help: "bool", "list", "string" and so on. A key of the
	// type [Tables] has no flag or variable.
	Type string
	Help string
	// Choices are the values that it takes, if those are few.
	Choices []string
	// UserOnly keys are read from the user's own config file and nowhere else.
	UserOnly bool

	set func(s *Settings, v any, from origin) error
	// tightens reports whether next is at least as strict as prev, which is all
	// that an untrusted project may ask for. Nil means never.
	tightens func(prev, next *Settings) bool
}

// Keys lists every setting.
func Keys() []Key {
	type S = Settings
	networks := []policy.Network{policy.NetworkNone, policy.NetworkAsk, policy.NetworkBridge}
	return []Key{
		key("provider", "name", "one of the config's providers, or a known one such as openai",
			func(s *S) *string { return &s.Provider }, word),
		key("base-url", "url", "OpenAI-compatible endpoint, like http://127.0.0.1:11434/v1",
			func(s *S) *string { return &s.BaseURL }, text),
		key("model", "name", "model to use",
			func(s *S) *string { return &s.Model }, text),
		key("api-key-env", "name", "variable that holds the key (default BELAY_API_KEY)",
			func(s *S) *string { return &s.APIKeyEnv }, text),
		key("api-key-command", "line", "shell command that prints the key",
			func(s *S) *string { return &s.APIKeyCommand }, text),
		key("headers", "list", "header for the model's server, like 'X-Team: ${TEAM}'",
			func(s *S) *map[string]string { return &s.Headers }, headers),
		choice("api", "kind", "auto, chat (Chat Completions), responses or anthropic",
			func(s *S) *string { return &s.API }, "auto", "chat", "responses", "anthropic"),
		key("reasoning-effort", "level", "how hard the model thinks, like low, medium or high",
			func(s *S) *string { return &s.ReasoningEffort }, word),
		key("local-servers", "list", "endpoints to try when no model is set (default Ollama, llama.cpp, LM Studio)",
			func(s *S) *[]string { return &s.LocalServers }, list),
		key("price-in", "usd", "price of a million input tokens",
			func(s *S) *float64 { return &s.PriceIn }, amount),
		key("price-cached", "usd", "price of a million input tokens that are read from a cache",
			func(s *S) *float64 { return &s.PriceCached }, amount),
		key("price-out", "usd", "price of a million output tokens",
			func(s *S) *float64 { return &s.PriceOut }, amount),
		choice("prompt", "size", "auto, full, or short with few tools for a small model",
			func(s *S) *string { return &s.Prompt }, "auto", "full", "short"),
		choice("tool-calls", "form", "auto, native, or text for a model that is poor at its server's tool calling",
			func(s *S) *string { return &s.ToolCalls }, "auto", "native", "text"),
		toggle("claude-md", "read CLAUDE.md where there is no AGENTS.md (default true)",
			func(s *S) *bool { return &s.ClaudeMD }, offIsStricter),
		tables("providers", addProvider),
		tables("mcp", addMCPServer),
		tables("hooks", addHook),
		choice("mcp-tools", "how", "auto, all to describe each MCP tool in every request, or search to have the model look for them",
			func(s *S) *string { return &s.MCPTools }, "auto", "all", "search"),

		choice("mode", "mode", "plan, default, acceptEdits, auto or dangerouslySkipPermissions",
			func(s *S) *policy.Mode { return &s.Mode }, policy.Modes()...).
			tightenedBy(lowerIsStricter(func(s *S) int { return slices.Index(policy.Modes(), s.Mode) })),
		toggle("strict", "judge every command as if it could leave the sandbox, and ask about those that only read",
			func(s *S) *bool { return &s.Strict }, onIsStricter),
		toggle("approve-plan", "show the plan before a turn's first action, and wait for approval",
			func(s *S) *bool { return &s.ApprovePlan }, onIsStricter),
		key("tools", "list", "the only tools that the model may use",
			func(s *S) *[]string { return &s.Tools }, list).
			tightenedBy(func(prev, next *S) bool {
				return prev.Tools == nil || !slices.ContainsFunc(next.Tools, func(t string) bool { return !slices.Contains(prev.Tools, t) })
			}),
		key("allow", "list", "standing rule, like 'go test', 'npm install +network' or host:go.dev",
			func(s *S) *[]policy.Rule { return &s.Allow }, listOf(policy.ParseRule)),
		key("denied-programs", "list", "programs that commands may not name",
			func(s *S) *[]string { return &s.DeniedPrograms }, list).userOnly(),
		growingList("protect", "further protected paths, like deploy.sh, scripts/*.sh or /Makefile",
			func(s *S) *[]policy.Pattern { return &s.Protect }, listOf(policy.ParsePattern)),
		pathList("add-dir", "further folder to work in, like ../library, under the same undo and protection",
			func(s *S) *[]string { return &s.AddDirs }),

		choice("sandbox", "kind", "auto, docker, native, external or none",
			func(s *S) *string { return &s.Sandbox }, "auto", "docker", "native", "external", "none").
			tightenedBy(func(prev, next *S) bool {
				rank := map[string]int{"auto": 1, "docker": 2, "native": 2}
				return next.Sandbox == prev.Sandbox || rank[next.Sandbox] > rank[prev.Sandbox]
			}),
		key("image", "name", "image for the Docker sandbox",
			func(s *S) *string { return &s.Image }, text),
		key("runtime", "name", "runtime for the Docker sandbox, like runsc",
			func(s *S) *string { return &s.Runtime }, text),
		choice("network", "rule", "none, ask (default), or bridge to give every command the network",
			func(s *S) *policy.Network { return &s.Network }, networks...).
			tightenedBy(lowerIsStricter(func(s *S) int { return slices.Index(networks, s.Network) })),
		key("pass-env", "list", "further variables that commands see",
			func(s *S) *[]string { return &s.PassEnv }, list),
		toggle("unmask-dotenv", "let commands read the secrets in .env files",
			func(s *S) *bool { return &s.UnmaskDotenv }, offIsStricter),
		toggle("keep-home", "keep all of the sandbox's home between sessions, not only its caches",
			func(s *S) *bool { return &s.KeepHome }, offIsStricter),
		toggle("no-trace", "do not trace which files commands write, so that undo cannot tell them from yours",
			func(s *S) *bool { return &s.NoTrace }, offIsStricter),
		key("not-secret", "list", "values, such as test fixtures, that are never redacted",
			func(s *S) *[]string { return &s.NotSecret }, list),

		limit("max-turns", "n", "model calls for one message (default 500)",
			func(s *S) *int { return &s.MaxTurns }, count),
		limit("max-tool-calls", "n", "tool calls in a session (default 10000)",
			func(s *S) *int { return &s.MaxToolCalls }, count),
		limit("max-checks", "n", "runs of the check of --until (default 20)",
			func(s *S) *int { return &s.MaxChecks }, count),
		key("max-context-tokens", "n", "size of the context (default the model's window, else 24000)",
			func(s *S) *int { return &s.MaxContextTokens }, count).
			tightenedBy(lowerIsStricter(func(s *S) int { return cmp.Or(s.MaxContextTokens, DefaultWindow) })),
		key("keep-output", "bool", "send the model old tool output until the context is nearly full",
			func(s *S) *bool { return &s.KeepOutput }, boolean),
		limit("max-cost-usd", "usd", "cost of a session (default 5)",
			func(s *S) *float64 { return &s.MaxCostUSD }, amount),
		limit("max-unpriced-tokens", "n", "tokens of a session whose price is not known (default 5000000)",
			func(s *S) *int { return &s.MaxUnpricedTokens }, count),
		limit("tool-timeout", "time", "time for one command, like 60 or 2m (default 2m)",
			func(s *S) *time.Duration { return &s.ToolTimeout }, duration),
		limit("max-tool-timeout", "time", "the most that the model may ask for one command (default 10m)",
			func(s *S) *time.Duration { return &s.MaxToolTimeout }, duration),
		key("llm-timeout", "time", "silence allowed from the model (default 2m)",
			func(s *S) *time.Duration { return &s.LLMTimeout }, duration).
			tightenedBy(lowerIsStricter(func(s *S) time.Duration { return cmp.Or(s.LLMTimeout, 2*time.Minute) })),
		key("store-quota-mb", "n", "disk space for the snapshots behind undo (default 2048)",
			func(s *S) *int { return &s.StoreQuotaMB }, count),
		key("plain-chat", "bool", "have belay chat print plain lines, as it does on a dumb terminal",
			func(s *S) *bool { return &s.PlainChat }, boolean),
	}
}

func key[T any](name, typ, help string, field func(*Settings) *T, parse func(any) (T, error)) Key {
	return Key{Name: name, Type: typ, Help: help, set: func(s *Settings, v any, _ origin) (err error) {
		*field(s), err = parse(v)
		return err
	}}
}

func choice[T ~string](name, typ, help string, field func(*Settings) *T, choices ...T) Key {
	k := key(name, typ, help, field, oneOf(choices...))
	k.Choices = names(choices)
	return k
}

// limit returns a key for a bound, which an untrusted project may lower.
func limit[T cmp.Ordered](name, typ, help string, field func(*Settings) *T, parse func(any) (T, error)) Key {
	return key(name, typ, help, field, parse).tightenedBy(lowerIsStricter(func(s *Settings) T { return *field(s) }))
}

const onIsStricter, offIsStricter = true, false

// toggle returns a key for a switch, which an untrusted project may turn only to its stricter value.
func toggle(name, help string, field func(*Settings) *bool, stricter bool) Key {
	return key(name, "bool", help, field, boolean).tightenedBy(func(prev, next *Settings) bool {
		return *field(next) == stricter || *field(next) == *field(prev)
	})
}

// growingList returns a key for a list of restrictions. Each source adds to those before it,
// so none can loosen it.
func growingList[T any](name, help string, field func(*Settings) *[]T, parse func(any) ([]T, error)) Key {
	set := func(s *Settings, v any, _ origin) error {
		more, err := parse(v)
		*field(s) = slices.Concat(*field(s), more)
		return err
	}
	return Key{Name: name, Type: "list", Help: help, set: set, tightens: func(_, _ *Settings) bool { return true }}
}

// Tables is the type of a key that holds named tables.
const Tables = "tables"

// tables returns a key whose tables are added to those of earlier sources.
func tables(name string, add func(s *Settings, name string, table Values) error) Key {
	return Key{Name: name, Type: Tables, set: func(s *Settings, v any, _ origin) error {
		all, ok := v.(map[string]any)
		if !ok {
			return fmt.Errorf("must hold named tables, like [%s.NAME]", name)
		}
		for _, name := range slices.Sorted(maps.Keys(all)) {
			table, ok := all[name].(map[string]any)
			if !ok {
				return underKey(name, errors.New("must be a table"))
			}
			if err := add(s, name, table); err != nil {
				return underKey(name, err)
			}
		}
		return nil
	}}
}

func (k Key) tightenedBy(f func(prev, next *Settings) bool) Key { k.tightens = f; return k }

func (k Key) userOnly() Key { k.UserOnly = true; return k }

// lowerIsStricter is the test of strictness for a setting whose lower values are stricter.
func lowerIsStricter[T cmp.Ordered](measure func(*Settings) T) func(prev, next *Settings) bool {
	return func(prev, next *Settings) bool { return measure(next) <= measure(prev) }
}

package config

import (
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"belay/internal/atomicfile"
)

// OwnKeyVariable holds the key for a server that the user names by its base URL.
const OwnKeyVariable = "BELAY_API_KEY"

// StoredKeys are the keys that the user gave `belay login`. Each is stored under the name
// of the variable that it stands in for. The key of a server that the user names by its base URL
// is stored under that URL instead, so that no other server is sent it.
type StoredKeys map[string]string

// KeysFile returns the path of the file that holds the stored keys.
func (d Dirs) KeysFile() string { return filepath.Join(d.Config, "keys.json") }

// StoredKeys reads the stored keys.
func (d Dirs) StoredKeys() (StoredKeys, error) {
	content, err := readText(d.KeysFile())
	var stored StoredKeys
	if len(content) > 0 && json.Unmarshal(content, &stored) != nil { // Its error could quote a key.
		err = Errorf("%s is not a JSON object of names and keys: mend or delete it", d.KeysFile())
	}
	keys := StoredKeys{}
	maps.Copy(keys, stored)
	return keys, err
}

// StoreKeys replaces the stored keys, in a file that only the user can read.
func (d Dirs) StoreKeys(keys StoredKeys) error {
	content, _ := json.MarshalIndent(keys, "", "  ") // They are plain data.
	return atomicfile.WriteWithFolder(d.KeysFile(), append(content, '\n'))
}

// Set adds the key that stands in for a variable, in an environment and under some settings.
func (k StoredKeys) Set(getenv func(string) string, s Settings, variable, key string) {
	k[keyName(getenv, s, variable)] = key
}

// AsFallbackFor returns a getenv that falls back on the stored keys.
func (k StoredKeys) AsFallbackFor(getenv func(string) string, s Settings) func(string) string {
	return func(variable string) string {
		if value := getenv(variable); value != "" {
			return value
		}
		return k[keyName(getenv, s, variable)]
	}
}

// Variables returns the keys as NAME=value, under a name that marks each as a secret.
func (k StoredKeys) Variables() (pairs []string) {
	for _, key := range slices.Sorted(maps.Values(k)) {
		pairs = append(pairs, OwnKeyVariable+"="+key)
	}
	return pairs
}

func keyName(getenv func(string) string, s Settings, variable string) string {
	if variable == OwnKeyVariable {
		return s.BaseURL
	}
	return cmp.Or(GatewayFor(getenv, s, variable), variable)
}

// GatewayFor returns the base URL to which the environment sends the key in a provider's
// variable, in place of the provider itself. If there is none, it returns "".
func GatewayFor(getenv func(string) string, s Settings, variable string) (baseURL string) {
	switch {
	case s.Provider != "":
	case variable == "OPENAI_API_KEY":
		baseURL = strings.TrimSpace(getenv("OPENAI_BASE_URL"))
	case variable == "ANTHROPIC_API_KEY" && s.API != "chat":
		baseURL = strings.TrimSpace(getenv("ANTHROPIC_BASE_URL"))
	}
	if s.BaseURL != "" && s.BaseURL != baseURL {
		return ""
	}
	return baseURL
}

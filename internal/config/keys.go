package config

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// OwnKeyVariable holds the key for a server that the user names by its base URL.
const OwnKeyVariable = "BELAY_API_KEY"

// StoredKeys are the keys that the user gave `belay login`. Each goes by the variable
// that it stands in for. One for [OwnKeyVariable] goes by its server's base URL instead,
// so that no other server is sent it.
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
	return ReplacePrivate(d.KeysFile(), append(content, '\n'))
}

// ReplacePrivate replaces a file in one step, by one that only the user can read.
func ReplacePrivate(path string, content []byte) error {
	draft := path + "." + rand.Text()
	if err := writePrivate(draft, content); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

// Set adds the key that stands in for a variable under some settings.
func (k StoredKeys) Set(s Settings, variable, key string) { k[keyName(s, variable)] = key }

// Behind returns a getenv that falls back on the stored keys.
func (k StoredKeys) Behind(getenv func(string) string, s Settings) func(string) string {
	return func(variable string) string {
		if value := getenv(variable); value != "" {
			return value
		}
		return k[keyName(s, variable)]
	}
}

// Variables returns the keys as NAME=value, under a name that marks each as a secret.
func (k StoredKeys) Variables() (pairs []string) {
	for _, key := range slices.Sorted(maps.Values(k)) {
		pairs = append(pairs, OwnKeyVariable+"="+key)
	}
	return pairs
}

func keyName(s Settings, variable string) string {
	if variable == OwnKeyVariable {
		return s.BaseURL
	}
	return variable
}

package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// providerKeys are the settings that a provider's table can hold.
func providerKeys() []string {
	return []string{"base-url", "model", "api-key-env", "api-key-command", "headers", "api", "price-in", "price-cached", "price-out",
		"reasoning-effort", "max-context-tokens", "llm-timeout", "prompt", "tool-calls"}
}

func addProvider(s *Settings, name string, table Values) error {
	keys, values := Keys(), Values{}
	for _, given := range slices.Sorted(maps.Keys(table)) {
		k, err := lookUp(given, keys)
		if err != nil || !slices.Contains(providerKeys(), k.Name) {
			return underKey(given, fmt.Errorf("is no setting of a provider; the nearest is %q", nearest(given, providerKeys())))
		}
		if err := k.set(new(Settings), table[given], origin{}); err != nil {
			return underKey(given, err)
		}
		values[k.Name] = table[given]
	}
	all := map[string]Values{}
	maps.Copy(all, s.Providers)
	all[strings.ToLower(name)], s.Providers = values, all
	return nil
}

// withProvider puts the table of the provider that s names just below the layer
// that chose it. It also resets the lower layers' settings for another server.
func withProvider(layers []layer, s Settings) []layer {
	values := Values{"base-url": "", "model": "", "api-key-env": "", "api-key-command": "", "headers": "",
		"api": "auto", "price-in": "0", "price-cached": "0", "price-out": "0"}
	maps.Copy(values, s.Providers[s.Provider])
	for i, l := range slices.Backward(layers) {
		if !l.untrusted && l.text("provider") != "" {
			return slices.Insert(layers, i, layer{values: values}) // they were checked when added
		}
	}
	return layers
}

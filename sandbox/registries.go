package sandbox

import (
	"regexp"
	"strings"
)

// OwnRegistries returns the addresses of the package registries that the user's environment and
// settings name, by ecosystem. It reads nothing that a command could have written.
func (s *Sandbox) OwnRegistries() map[string][]string {
	h := s.host
	config := h.dirFromEnv("XDG_CONFIG_HOME", ".config")
	sources := map[string]struct {
		variables string
		files     []string
	}{
		"npm":    {"npm_config_registry NPM_CONFIG_REGISTRY", []string{h.inHome(".npmrc")}},
		"python": {"PIP_INDEX_URL UV_DEFAULT_INDEX", []string{join(config, "pip/pip.conf"), "/etc/pip.conf"}},
		"go":     {"GOPROXY", []string{join(config, "go/env")}},
		"cargo":  {"", []string{join(h.dirFromEnv("CARGO_HOME", ".cargo"), "config.toml")}},
	}
	address := regexp.MustCompile(`https?://[^\s"',|]+`)
	own := map[string][]string{}
	for name, source := range sources {
		var texts []string
		for variable := range strings.FieldsSeq(source.variables) {
			texts = append(texts, withoutCredentials(h.env[variable]))
		}
		for _, file := range source.files {
			texts = append(texts, publicSettings(h.readUserFile(file)))
		}
		own[name] = address.FindAllString(strings.Join(texts, "\n"), -1)
	}
	return own
}

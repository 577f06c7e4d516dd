package sandbox

import (
	"cmp"
	"crypto/rand"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// The host's variables that commands see, by the reason for it.
const (
	// portableVars mean the same on the host and in any image.
	portableVars = `LANG LC_ALL TZ CI GOPROXY GOPRIVATE GONOPROXY GONOSUMDB GOSUMDB GOFLAGS
		npm_config_registry NPM_CONFIG_REGISTRY PIP_INDEX_URL UV_DEFAULT_INDEX
		GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL`

	// toolchainVars select among the host's toolchains.
	toolchainVars = toolchainDirs + ` PATH GOTOOLCHAIN CGO_ENABLED CC CXX RUSTUP_TOOLCHAIN PYENV_VERSION
		RBENV_VERSION GEM_PATH CONDA_DEFAULT_ENV PKG_CONFIG_PATH LD_LIBRARY_PATH LOCALE_ARCHIVE`

	// hostDirVars name folders that only an unconfined command can write.
	hostDirVars = `HOME TMPDIR GOPATH GOCACHE GOMODCACHE CARGO_HOME XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME
		Path PATHEXT SystemRoot ProgramFiles USERPROFILE APPDATA LOCALAPPDATA TEMP TMP`

	certificateVars = `SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE
		PIP_CERT CARGO_HTTP_CAINFO GIT_SSL_CAINFO`

	proxyVars = `HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy`
)

// nonInteractiveVars returns the variables that keep programs from waiting for a person.
func nonInteractiveVars() map[string]string {
	return map[string]string{
		"TERM": "dumb", "NO_COLOR": "1", "PAGER": "cat", "GIT_PAGER": "cat",
		"GIT_EDITOR": "true", "GIT_TERMINAL_PROMPT": "0", "PYTHONUNBUFFERED": "1",
		"npm_config_update_notifier": "false", "PIP_DISABLE_PIP_VERSION_CHECK": "1",
	}
}

// cleanEnv returns the environment for the commands of a new box.
func (s *Sandbox) cleanEnv(network bool) map[string]string {
	names := strings.Fields(portableVars + " " + certificateVars)
	if s.kind != Docker {
		names = append(names, strings.Fields(toolchainVars)...)
	}
	if !s.Confined() {
		names = append(names, strings.Fields(hostDirVars)...)
	}
	if network { // Any other command is told of Belay's proxy instead, as it starts.
		names = append(names, strings.Fields(proxyVars)...)
	}

	vars := nonInteractiveVars()
	for _, name := range names {
		if value, ok := s.host.env[name]; ok {
			vars[name] = withoutCredentials(value)
		}
	}
	if s.kind == Docker { // an image has few locales
		delete(vars, "LC_ALL")
		vars["LANG"] = "C.UTF-8"
	}
	vars["USER"] = cmp.Or(s.host.env["USER"], s.host.env["LOGNAME"], "belay")
	for _, name := range s.cfg.PassEnv {
		if value, ok := s.host.env[name]; ok {
			vars[name] = value
		}
	}
	vars["AGENT_SESSION_ID"] = s.cfg.SessionID
	vars["AGENT_SESSION_TOKEN"] = rand.Text()
	return vars
}

// hostEnv returns the environment for commands on the host: the user's own if
// they have allowed that, and otherwise a clean one.
func (s *Sandbox) hostEnv(own bool) []string {
	if !own {
		return toEnviron(s.cleanEnv(true))
	}
	vars := maps.Clone(s.host.env)
	maps.Copy(vars, nonInteractiveVars())
	delete(vars, "BELAY_API_KEY") // it is Belay's, and no command's
	vars["AGENT_SESSION_ID"] = s.cfg.SessionID
	return toEnviron(vars)
}

// withoutCredentials drops the user and password from the URLs in text. A
// proxy is often given with no scheme.
func withoutCredentials(text string) string {
	if !strings.Contains(text, "@") {
		return text
	}
	return regexp.MustCompile(`(://)[^/\s]*@|^[^/\s:@=]+:[^/\s]*@`).ReplaceAllString(text, "$1")
}

// toEnviron returns variables as a sorted list of NAME=value.
func toEnviron(vars map[string]string) []string {
	list := make([]string, 0, len(vars))
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		list = append(list, name+"="+vars[name])
	}
	return list
}

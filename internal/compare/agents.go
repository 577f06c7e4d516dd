//go:build linux

package main

import (
	"path/filepath"
	"runtime"
)

// An agent says how to install, set up and drive one program. In env and files,
// $URL stands for the mock model's address, and $PROJECT for the project.
type agent struct {
	title   string
	isBelay bool
	binary  string
	source  source
	env     []string
	// files are written to the agent's home folder.
	files map[string]string

	// These are the arguments for a turn, which the prompt follows, for the chat, and for the server.
	turnArgs, chatArgs, serverArgs []string
	// initialize is the first request to the server. It is empty if the agent has no server.
	initialize string

	// read and shell make the calls that read a file and run a command.
	read, shell func(string) call
	// success is in the result of a command that succeeds and prints nothing.
	success string
}

const acpInitialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1,"clientCapabilities":{}}}`

// knownAgents returns the agents by their names on the command line. Each has updates and telemetry turned off.
func knownAgents(belayBinary, cache string) map[string]agent {
	return map[string]agent{
		"belay": belay("Belay", belayBinary), "codex": codex(cache), "crush": crush(cache),
		"pi": pi(cache), "opencode": opencode(cache), "qwen": qwen(cache),
	}
}

func belay(title, binary string) agent {
	return agent{
		title: title, isBelay: true, binary: binary,
		env: []string{
			"BELAY_BASE_URL=$URL", "BELAY_MODEL=mock-model", "BELAY_MODE=auto", "BELAY_SANDBOX=native",
			"BELAY_MAX_TURNS=100000", "BELAY_MAX_TOOL_CALLS=100000", "BELAY_MAX_CONTEXT_TOKENS=200000",
		},
		turnArgs: []string{"run"}, serverArgs: []string{"acp"}, initialize: acpInitialize,
		read:    func(path string) call { return call{"read_file", object{"path": path}} },
		shell:   func(command string) call { return call{"run_bash", object{"command": command}} },
		success: "Exit code 0",
	}
}

func codex(cache string) agent {
	shell := func(command string) call { return call{"exec_command", object{"cmd": command}} }
	npmArch, rustArch := architecture()
	return agent{
		title:  "Codex",
		binary: filepath.Join(cache, "codex/node_modules/@openai/codex-linux-"+npmArch, "vendor", rustArch+"-unknown-linux-musl/bin/codex"),
		source: source{folder: "codex", npm: true, name: "@openai/codex", version: "0.177.3"},
		files: map[string]string{".codex/config.toml": `
			model = "mock-model"
			model_provider = "mock"
			check_for_update_on_startup = false
			analytics.enabled = false
			feedback.enabled = false
			features = { plugins = false, apps = false }
			model_providers.mock = { name = "mock", base_url = "$URL", env_key = "OPENAI_API_KEY", wire_api = "responses" }
			projects."$PROJECT".trust_level = "trusted"`},
		turnArgs: []string{"exec", "-s", "workspace-write"}, serverArgs: []string{"app-server"},
		initialize: `{"id":1,"method":"initialize","params":{"clientInfo":{"name":"compare","version":"0"}}}`,
		// Codex has no tool that reads.
		read:  func(path string) call { return shell("cat '" + path + "'") },
		shell: shell, success: "exited with code 0",
	}
}

func crush(cache string) agent {
	return agent{
		title: "Crush", binary: filepath.Join(cache, "crush/bin/crush"),
		source: source{folder: "crush", name: "crush", version: "0.46.1"},
		env:    []string{"CRUSH_DISABLE_METRICS=1", "CRUSH_DISABLE_PROVIDER_AUTO_UPDATE=1"},
		files: map[string]string{
			".config/crush/crush.json": `{
				"providers": {"mock": {"type": "openai-compat", "base_url": "$URL", "api_key": "none", "models": [
					{"id": "mock-model", "name": "mock-model", "context_window": 200000, "default_max_tokens": 4096}]}},
				"models": {"large": {"provider": "mock", "model": "mock-model"}, "small": {"provider": "mock", "model": "mock-model"}}}`,
			// This file says that the offer to describe the project has been declined.
			"../project/.crush/init": "",
		},
		turnArgs: []string{"run", "-q"},
		read:     func(path string) call { return call{"view", object{"file_path": path}} },
		shell:    func(command string) call { return call{"bash", object{"command": command, "description": "run"}} },
		success:  "no output",
	}
}

func pi(cache string) agent {
	return agent{
		title: "pi", binary: filepath.Join(cache, "pi/node_modules/.bin/pi"),
		source: source{folder: "pi", npm: true, name: "@earendil-works/pi-coding-agent", version: "1.10.0"},
		env:    []string{"PI_OFFLINE=1", "PI_TELEMETRY=0"},
		files: map[string]string{".pi/agent/models.json": `{"providers": {"mock": {
			"baseUrl": "$URL", "api": "openai-completions", "apiKey": "none", "models": [{"id": "mock-model"}]}}}`},
		turnArgs:   []string{"--model", "mock/mock-model", "-p"},
		chatArgs:   []string{"--model", "mock/mock-model"},
		serverArgs: []string{"--model", "mock/mock-model", "--mode", "rpc"},
		initialize: `{"id":"1","type":"get_state"}`,
		read:       func(path string) call { return call{"read", object{"path": path}} },
		shell:      func(command string) call { return call{"bash", object{"command": command}} },
		success:    "(no output)",
	}
}

func opencode(cache string) agent {
	npmArch, _ := architecture()
	return agent{
		title: "opencode", binary: filepath.Join(cache, "opencode/node_modules/opencode-linux-"+npmArch, "bin/opencode"),
		source: source{folder: "opencode", npm: true, name: "opencode-ai", version: "1.19.5"},
		env: []string{
			"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1",
			"OPENCODE_DISABLE_LSP_DOWNLOAD=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
		},
		files: map[string]string{".config/opencode/opencode.json": `{"model": "mock/mock-model", "share": "disabled", "provider": {"mock": {
			"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "$URL", "apiKey": "none"}, "models": {"mock-model": {}}}}}`},
		turnArgs: []string{"run"}, serverArgs: []string{"acp"}, initialize: acpInitialize,
		read:    func(path string) call { return call{"read", object{"filePath": path}} },
		shell:   func(command string) call { return call{"bash", object{"command": command, "description": "run"}} },
		success: "(no output)",
	}
}

func qwen(cache string) agent {
	return agent{
		title: "Qwen Code", binary: filepath.Join(cache, "qwen/node_modules/.bin/qwen"),
		source: source{folder: "qwen", npm: true, name: "@qwen-code/qwen-code", version: "0.24.4"},
		env:    []string{"OPENAI_BASE_URL=$URL", "OPENAI_MODEL=mock-model"},
		files: map[string]string{".qwen/settings.json": `{
			"security": {"auth": {"selectedType": "openai"}}, "general": {"enableAutoUpdate": false},
			"telemetry": {"enabled": false}, "privacy": {"usageStatisticsEnabled": false}}`},
		turnArgs: []string{"-y", "-p"}, serverArgs: []string{"--acp"}, initialize: acpInitialize,
		read:    func(path string) call { return call{"read_file", object{"file_path": path}} },
		shell:   func(command string) call { return call{"run_shell_command", object{"command": command}} },
		success: "Exit Code: 0",
	}
}

// architecture returns what npm and Rust call this machine's processor.
func architecture() (npm, rust string) {
	if runtime.GOARCH == "arm64" {
		return "arm64", "aarch64"
	}
	return "x64", "x86_64"
}

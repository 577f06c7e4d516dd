package shell

import (
	"slices"
	"strings"
)

const (
	// Programs whose first argument says what they do.
	multiTools = "git go cargo rustup npm pnpm yarn bun deno pip pip3 pipx uv poetry pipenv pdm hatch conda bundle gem " +
		"rake rails composer dotnet mvn mvnw gradle gradlew sbt make just task bazel mix swift zig dart flutter stack cabal " +
		"gh glab docker podman kubectl helm terraform aws gcloud az brew apt apt-get systemctl npx bunx uvx " +
		"ruff golangci-lint pre-commit"
	// Programs that run what their arguments say, besides shells, interpreters and wrappers.
	runners = "eval source . trap alias xargs find sed ssh export declare typeset local readonly"
)

// nestedSubcommands holds the subcommands that take another word to say what they do.
var nestedSubcommands = map[string]string{
	"git":     "stash remote submodule worktree bisect",
	"go":      "mod tool work run",
	"npm":     "run run-script exec x",
	"pnpm":    "run dlx",
	"yarn":    "run exec dlx",
	"bun":     "run x",
	"deno":    "run task eval",
	"uv":      "pip tool",
	"pipx":    "run",
	"pdm":     "run",
	"hatch":   "run",
	"gh":      "pr issue repo run release workflow api auth",
	"docker":  "compose",
	"kubectl": "config rollout",
}

// Prefix returns the leading words that a standing rule for a command covers: the
// program and its subcommand, such as `go test` or `npm run build`. Where fewer
// words would cover any command at all, as for a shell, an interpreter or a
// wrapper, it returns them all.
//
// Such a rule covers the commands that have the same Prefix. Starting with the same
// words is not enough: `env` alone must not cover `env make`.
func Prefix(words []string) []string {
	return slices.Clone(words[:prefixLength(words)])
}

func prefixLength(words []string) int {
	if len(words) < 2 {
		return len(words)
	}
	name := programName(words[0])
	_, wraps := wrappers[name]
	_, subWraps := wrappers[name+" "+words[1]]
	n := 1
	switch {
	case strings.HasPrefix(name, "python") && words[1] == "-m":
		n = 3
		if len(words) > 2 && words[2] == "pip" {
			n = 4
		}
		return min(n, len(words))
	case wraps, subWraps, isInterpreter(name), among(name, shells), among(name, otherShells), among(name, runners),
		strings.ContainsAny(words[0], "=$`"):
		return len(words)
	case among(words[1], nestedSubcommands[name]):
		n = min(3, len(words))
	case among(name, multiTools):
		n = 2
	}
	// After an option there is no telling which word is the subcommand.
	if slices.ContainsFunc(words[1:n], func(w string) bool { return strings.IndexAny(w, "-+") == 0 }) {
		return len(words)
	}
	return n
}

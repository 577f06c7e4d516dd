//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"belay/internal/testkit"
)

// withHistory returns a user who has one session, and its id.
func withHistory(t *testing.T, title string) (*user, string) {
	u := newUser(t, map[string]string{"picture.png": ""}, testkit.Say("Done."))
	u.belay(0, "run", title)
	return u, u.exported().ID
}

func TestWhatCompletes(t *testing.T) {
	t.Parallel()
	u, id := withHistory(t, "Fix\tthe\n\x1b[31mtotal")
	session := id + "\tFix the <U+001B>[31mtotal"
	added, _ := u.belay(0, "memory", "add", "Use tabs")
	note := strings.Fields(added)[0] + "\tUse tabs"
	testkit.Write(t, filepath.Join(u.home, ".config/belay/config.toml"), "[providers.office]\nbase-url = \""+u.model.URL+"\"\n")

	for line, want := range map[string]string{
		"run --mode ":              "plan|default|acceptEdits|auto|dangerouslySkipPermissions",
		"chat --mode=a":            "acceptEdits|auto",
		"serve --sandbox n":        "native|none",
		"doctor --network ":        "none|ask|bridge",
		"run --api ":               "auto|chat|responses|anthropic",
		"run --reasoning-effort h": "high",
		"run --provider o":         "office|openai|openrouter",
		"memory add --scope ":      "project|user",
		"chat --resume ":           session,
		"undo ":                    session,
		"sessions show " + id[:2]:  session,
		"audit verify ":            session,
		"memory delete ":           note,
		"memory edit ":             note,
		"sessions rename x ":       "",
		"undo no-such":             "",
		"run --model ":             "",
	} {
		out, noise := u.belay(0, append([]string{"__complete"}, strings.Split(line, " ")...)...)
		lines := strings.Split(strings.TrimSpace(out), "\n")
		if got := strings.Join(lines[:len(lines)-1], "|"); got != want || noise != "" { // the last line is for the shell
			t.Errorf("belay %s offers %q and says %q, want %q", line, got, noise, want)
		}
	}
}

func TestCompletionScripts(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		script, _ := u.belay(0, "completion", shell)
		mustHold(t, script, shell+" completion", "__complete")
	}
	if stdout, stderr := u.belay(exitUsage, "completion", "tcsh"); stdout != "" || !strings.Contains(stderr, "tcsh") {
		t.Errorf("for an unknown shell, it printed %q and said %q", stdout, stderr)
	}
}

func TestShellsComplete(t *testing.T) {
	t.Parallel()
	const library = "/usr/share/bash-completion/bash_completion"
	u, id := withHistory(t, "A title: with $(echo odd) 'words'")
	u.env = append(u.env, "TERM=xterm", "PATH="+filepath.Dir(u.binary)+string(os.PathListSeparator)+os.Getenv("PATH"))
	cases := map[string]string{"belay sess": "sessions", "belay run --mode acc": "acceptEdits", "belay undo ": id, "belay run --attach pic": "picture.png"}
	inShell := func(t *testing.T, name string) *user {
		path, err := exec.LookPath(name)
		if err != nil {
			testkit.Missing(t, name)
		}
		shell := *u
		shell.t, shell.binary = t, path
		return &shell
	}
	// pressTab types each line and a tab, and then has the shell print the words.
	pressTab := func(c *console, setUp string) {
		c.press(setUp + "\r")
		for line, want := range cases {
			c.await(editing)
			c.press(line + "\t\x01printf '<%s>' \r")
			c.await("<" + want + ">")
		}
	}

	t.Run("bash", func(t *testing.T) {
		if _, err := os.Stat(library); err != nil {
			testkit.Missing(t, "bash-completion")
		}
		pressTab(inShell(t, "bash").onConsole("--norc"), "source "+library+"; source <(belay completion bash)")
	})
	t.Run("zsh", func(t *testing.T) {
		pressTab(inShell(t, "zsh").onConsole("-f"), "bindkey -e; autoload compinit; compinit -u -D; source <(belay completion zsh)")
	})
	t.Run("fish", func(t *testing.T) {
		for line, want := range cases {
			out, _ := inShell(t, "fish").belay(0, "-c", "belay completion fish | source; complete -C $argv[1]", line)
			if got, _, _ := strings.Cut(strings.TrimSpace(out), "\t"); got != want {
				t.Errorf("%s offers %q, want %q", line, out, want)
			}
		}
	})
}

package tools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"belay/internal/plain"
	"belay/internal/policy"
	"belay/internal/policy/shell"
	"belay/internal/secrets"
	"belay/sandbox"
)

// maxCommand is the size in bytes of the longest command.
const maxCommand = 1 << 20

func runBash() tool {
	type args struct {
		Command                          string
		Timeout                          float64
		Network, Background, Unsandboxed bool
		HostPort                         int `json:"host_port"`
	}
	return define("run_bash",
		"Run a shell command. Nothing that it starts outlives it.",
		"command", `{
			"command":     {"type": "string", "minLength": 1},
			"timeout":     {"type": "number", "minimum": 0, "description": "Seconds"},
			"network":     {"type": "boolean", "description": "Ask for the whole network, if a command fails without"},
			"host_port":   {"type": "integer", "minimum": 0, "maximum": 65535, "description": "Ask to reach this port of the user's localhost"},
			"background":  {"type": "boolean", "description": "For a server or long job"},
			"unsandboxed": {"type": "boolean", "description": "Last resort: ask to run on the host"}
		}`,
		func(env *Env, a args) (Action, error) {
			switch {
			case len(a.Command) > maxCommand:
				return Action{}, errors.New("the command is longer than 1 MB: split it into several")
			case secrets.HasPlaceholder(a.Command):
				return Action{}, errors.New("the command holds a placeholder, which stands for a secret only in an edit to the file it came from")
			}
			effect, err := env.analyze(a.Command, a.Network, a.Unsandboxed)
			if err != nil {
				return Action{}, err
			}
			effect.Network, effect.Unsandboxed, effect.HostPort = a.Network, a.Unsandboxed, a.HostPort
			// The project is watched while any job runs, which takes a snapshot. And the read-only view has no network.
			effect.ReadOnly = effect.ReadOnly && !a.Background && a.HostPort == 0
			return Action{
				Title:   "Run " + plain.Brief(a.Command, 100),
				Effects: policy.Effects{Command: effect},
				Run: func(ctx context.Context) (Result, error) {
					run := env.newRun(env.forSandbox(effect, a.Background), effect, env.timeoutFor(a.Timeout))
					if a.Background {
						return env.Shell.Jobs.start(env, a.Command, run)
					}
					return env.execute(ctx, run)
				},
			}, nil
		})
}

// forSandbox returns a permitted command with the rights that it is to have.
func (e *Env) forSandbox(c *policy.Command, background bool) sandbox.Command {
	cmd := sandbox.Command{
		Script: c.Script, View: e.Guard.View(), ReadOnly: c.ReadOnly, Background: background,
		Network: c.Network, GitWrite: c.GitWrite(), Unsandboxed: c.Unsandboxed,
		KeepProtected: c.Report.GitBlind || c.Report.GitShared, // The user cannot have been asked about them.
	}
	switch {
	case c.Report.GitWrite && !c.GitWrite():
		cmd.NoGitWrite = c.Report.GitRefused
	case len(c.Report.Restores) > 0:
		cmd.Script = shell.WithPrivateIndex(c.Script)
	case c.GitWrite() && c.Report.BeyondGit != "" && !c.Report.GitShared && e.Shell.Confined:
		cmd.Script = shell.WithSystemCompanions(c.Script)
	}
	return cmd
}

// timeoutCeiling is the most time that a call can ask for.
func (e *Env) timeoutCeiling() time.Duration { return max(e.Shell.Timeout, e.Shell.MaxTimeout) }

// timeoutFor returns the time that a call's timeout argument gives its command, or
// 0 if it asks for none.
func (e *Env) timeoutFor(seconds float64) time.Duration {
	if seconds > 3600 {
		seconds /= 1000 // Some models send milliseconds, whatever the schema says.
	}
	switch {
	case seconds == 0:
		return 0
	case seconds >= e.timeoutCeiling().Seconds():
		return e.timeoutCeiling()
	}
	return max(time.Duration(seconds*float64(time.Second)).Round(time.Millisecond), time.Millisecond)
}

// timedOut tells the model which limit killed a command, and what else it can do.
func (e *Env) timedOut(timeout time.Duration) string {
	const advice = "Do not just retry: find out why, or set background for a server or long job"
	if timeout >= e.timeoutCeiling() {
		return fmt.Sprintf("[Timed out after %v, and killed. %s. No timeout may be longer.]", timeout, advice)
	}
	return fmt.Sprintf("[Timed out after %v, and killed. %s. If it is only slow, set timeout, up to %g seconds.]",
		timeout, advice, e.timeoutCeiling().Seconds())
}

func (e *Env) execute(ctx context.Context, run *run) (Result, error) {
	out, live, unsaved := newTranscript(e.Vault, e.Budget), newLiveDisplay(e.Vault, e.Output), e.Workspace.Unsaved()
	exit, err := run.do(ctx, io.MultiWriter(out, live))
	out.close()
	live.close()

	r := Result{Text: out.take(), Failed: exit != 0 || err != nil}
	switch {
	case errors.Is(err, errTimedOut):
		r.TimedOut = run.timeout
		r.Fault = e.timedOut(run.timeout)
	case ctx.Err() != nil:
		r.Fault = "[Cancelled, and killed.]"
	case err != nil:
		return Result{}, err
	default:
		r.Fault = run.ending(exit, r.Text)
	}
	r.Text += r.Fault + run.report(r.Failed)
	if len(unsaved) > 0 {
		r.Text += "\n[The command did not see the unsaved changes in " + strings.Join(unsaved, ", ") + ". Only the user can save them.]"
	}
	return r, nil
}

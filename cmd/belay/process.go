package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"os"
	"os/exec"
	"sync"

	"belay/cmd/belay/terminal"
	"belay/cmd/belay/tui/firstframe"
	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/debuglog"
	"belay/internal/hostcmd"
	"belay/internal/secrets"
	"belay/internal/workspace"
	"belay/memory"
	"belay/server/agent"
	"belay/server/command"
	"belay/tools"
)

// A process is what every command starts from.
type process struct {
	flags   config.Values
	dirs    config.Dirs
	project string
	folder  string // the current one
}

func (p *process) locate() (err error) {
	if p.dirs, err = config.FindDirs(os.Getenv); err != nil {
		return err
	}
	slog.SetDefault(debuglog.New(p.dirs.DebugLog(), redactForLog()))
	p.folder, err = os.Getwd()
	p.project = p.dirs.Project(p.folder)
	return err
}

// redactForLog hides the secrets of the environment, and whatever looks like a secret.
// Its key is random, as nothing needs to match the placeholders in the log.
func redactForLog() func(string) string {
	vault := sync.OnceValue(func() *secrets.Vault { return secrets.New([]byte(rand.Text()), os.Environ(), nil, nil) })
	return func(text string) string { return vault().Redact(text) }
}

func (p *process) store() *memory.Store { return memory.New(p.dirs.Data) }

func (p *process) options() agent.Options {
	return agent.Options{
		Sources: config.Sources{Dirs: p.dirs, Getenv: os.Getenv, Flags: p.flags, Folder: p.folder},
		Environ: os.Environ(),
		Folder:  p.folder,
		Connect: p.connect,
		Spawn:   p.spawn,
		Version: version,
		Web:     tools.SystemWeb(),
		Warn:    warn,
	}
}

// workspace returns the project's, with no editor.
func (p *process) workspace() *workspace.Workspace { return workspace.New([]string{p.project}, nil) }

func (p *process) openProject() *agent.Project { return agent.NewProject(p.workspace(), p.options()) }

// withAgent runs f with an agent that a terminal shows, and ends its sessions after.
func (p *process) withAgent(t agent.Frontend, f func(*agent.Agent) error) error {
	if err := p.dirs.CheckProject(p.project); err != nil {
		return err
	}
	a := agent.New(p.workspace(), t, p.options())
	err := f(a)
	return cmp.Or(a.Close(), err)
}

// onSession does work on a stored session, by default the latest, and shows the result as
// that of a chat command.
func (p *process) onSession(ctx context.Context, id, name string, do func(context.Context, *agent.Session) (string, error)) error {
	ctx, cancel := terminal.Interruptible(ctx)
	defer cancel()
	t := newTerminal(false)
	if firstframe.HasTerminal() {
		t.Pager = func() (*exec.Cmd, error) { return p.pager(context.WithoutCancel(ctx)) } // Ctrl-C is the pager's.
	}
	return p.withAgent(t, func(a *agent.Agent) error {
		return resultOf(command.Run(a, id, name, func(s *agent.Session) (string, error) { return do(ctx, s) }))
	})
}

// pager returns the user's, as git would run it.
func (p *process) pager(ctx context.Context) (*exec.Cmd, error) {
	host := hostcmd.Host{Environ: append([]string{"LESS=FRX"}, os.Environ()...), Roots: []string{p.project}}
	return host.Shell(ctx, "", cmp.Or(os.Getenv("PAGER"), "less"))
}

func newTerminal(asJSON bool) *terminal.Terminal {
	return terminal.New(os.Stdin, os.Stdout, os.Stderr, asJSON)
}

// resultOf turns an outcome, which the terminal has shown, into an exit code.
func resultOf(o agent.Outcome) error {
	switch {
	case o.StopReason == chat.StopError:
		return exitOf(o.Err)
	case o.StopReason == chat.StopCancelled:
		return exitCancelled
	case o.StopReason == chat.StopLimit:
		return exitLimit
	case o.Unanswered:
		return exitUnanswered
	}
	return nil
}

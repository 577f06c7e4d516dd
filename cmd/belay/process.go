package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"

	"belay/cmd/belay/terminal"
	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/debuglog"
	"belay/internal/model"
	"belay/internal/plain"
	"belay/internal/secrets"
	"belay/internal/workspace"
	"belay/memory"
	"belay/server/agent"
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
		Sources: config.Sources{Dirs: p.dirs, Getenv: os.Getenv, Flags: p.flags},
		Environ: os.Environ(),
		Folder:  p.folder,
		Connect: connect,
		Version: version,
		Web:     tools.SystemWeb(),
		Warn:    func(text string) { fmt.Fprintln(os.Stderr, "belay:", plain.Prose(text)) },
	}
}

func connect(ctx context.Context, s config.Settings) (agent.Model, error) {
	client, err := model.Find(ctx, model.Options{
		Provider: s.Provider, BaseURL: s.BaseURL, Model: s.Model, KeyEnv: s.APIKeyEnv, API: s.API, Effort: s.ReasoningEffort, LocalServers: s.LocalServers,
		Getenv: os.Getenv, Timeout: s.LLMTimeout, PriceIn: s.PriceIn, PriceOut: s.PriceOut,
	})
	if errors.Is(err, model.ErrNoModel) || errors.As(err, new(model.SettingError)) {
		err = config.Errorf("%w", err)
	}
	if err != nil {
		return nil, err
	}
	return client, nil
}

// agent returns one for the project, with no editor.
func (p *process) agent() *agent.Agent {
	return agent.New(workspace.New([]string{p.project}, nil), p.options())
}

// withAgent runs f with an agent for the project, and ends its sessions after.
func (p *process) withAgent(f func(*agent.Agent) error) error {
	if err := p.dirs.CheckProject(p.project); err != nil {
		return err
	}
	a := p.agent()
	err := f(a)
	return cmp.Or(a.Close(), err)
}

// send runs one input in the terminal.
func (p *process) send(ctx context.Context, in agent.Input) error {
	return p.withAgent(func(a *agent.Agent) error { return resultOf(newTerminal(false).Send(ctx, a, in)) })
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

package agent

import (
	"context"
	"fmt"

	"belay/internal/config"
	"belay/internal/policy/shell"
	"belay/sandbox"
	"belay/server/agent/gate"
	"belay/server/agent/prompt"
	"belay/tools"
)

// prepare reads the settings, claims the session, and puts the turn's loop together.
func (t *turn) prepare(ctx context.Context) error {
	s, p := t.session, t.session.project
	if err := t.readSettings(); err != nil {
		return settingsError{err}
	}
	set := t.settings
	if err := s.resources.update(ctx, p, set, s.id); err != nil {
		return err
	}
	vault, box, library := s.resources.vault.value, s.resources.sandbox.value, p.Library(set)
	learnVariables(vault, s.resources.model.value.Credentials())
	skills, faults := library.Skills()
	for _, fault := range faults {
		s.user.NotifyOnce(fmt.Sprintf("Ignored %v.", fault))
	}
	t.skillTool = tools.Skills(library, skills)
	t.awaitServers(ctx)
	toolSet, err := t.toolSet()
	if err != nil {
		return err
	}
	if err := s.record.Claim(); err != nil {
		return err
	}
	t.storeDirs()
	s.record.Redact = vault.Redact

	t.env = &tools.Env{
		Workspace: p.Workspace, Vault: vault, User: s.user, Web: p.options.Web, Journal: s.checkpoints.Journal, Seen: s.seen,
		Memory: tools.Memory{Store: p.Store, Notes: p.Store.Notes(p.originalRoot(), vault), Session: s.record.Run},
		Shell:  p.shell(set, box, &s.jobs), AskForServer: t.askForServer, LearnTokens: t.learnTokens,
	}
	t.loop = &loop{record: s.record, user: s.user, model: &meteredModel{Model: s.resources.model.value}, beforeStep: t.beforeStep}
	if o := p.origin; o != nil {
		t.spentElsewhere = o.spentElsewhere
		if o.inherit != nil && !s.record.Stored() {
			o.inherit(&s.record.State)
		}
	}
	t.gate = gate.New(gate.Config{
		Settings: set, Mode: t.mode, Tools: toolSet, Env: t.env, Record: s.record, User: s.user,
		Checkpoints: s.checkpoints, Sandbox: box, Dirs: p.Dirs, Environ: p.options.Environ, Edited: s.edited, Explore: t.explore,
		Delegate: t.delegate, Project: p.originalRoot(),
	})
	if p.origin != nil {
		t.gate.SeparateLinks = p.origin.separateLinks
	}
	t.prompt = prompt.New(prompt.Config{
		Profile: prompt.Profile{Settings: set, Model: t.model}, Mode: t.mode, Tools: toolSet, Env: t.env, Record: s.record, User: s.user,
		Sandbox: box, Library: library, Skills: skills, Servers: t.offers, Folder: p.options.Folder, Summarise: t.summarise,
		InCopy: p.origin != nil,
	})
	return nil
}

// shell returns how and where commands run under some settings.
func (p *Project) shell(set config.Settings, box *sandbox.Sandbox, jobs *tools.Jobs) tools.Shell {
	options := shell.Options{
		Denied: set.DeniedPrograms, OwnDenials: set.DeniedPrograms != nil, Strict: set.Strict, Roots: p.Workspace.Roots(), Home: p.Dirs.Home,
	}
	if !options.OwnDenials {
		options.Denied = shell.DeniedPrograms()
	}
	return tools.Shell{Sandbox: box, Confined: box.Confined(), Options: options, Timeout: set.ToolTimeout, MaxTimeout: set.MaxToolTimeout, Jobs: jobs}
}

// readSettings finds the faults that can be found before anything is started.
func (t *turn) readSettings() error {
	p := t.session.project
	for _, root := range p.opened {
		if err := p.Dirs.CheckProject(root); err != nil && p.origin == nil {
			return err
		}
	}
	set, notices, err := p.Settings()
	if err != nil {
		return err
	}
	for _, notice := range notices {
		t.session.user.NotifyOnce(notice)
	}
	if _, err := tools.New(set.Tools); err != nil {
		return config.Errorf("tools: %w", err)
	}
	t.settings = set
	p.Workspace.Protect(set.Protect)
	return t.chooseDirs()
}

package agent

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"belay/internal/config"
	"belay/internal/guide"
	"belay/internal/policy"
	"belay/internal/secrets"
	"belay/internal/snapshot"
	"belay/internal/workspace"
	"belay/memory"
	"belay/sandbox"
	"belay/server/agent/gate"
	"belay/tools"
)

// Options are what an agent takes from its process.
type Options struct {
	Sources config.Sources
	Environ []string
	// Folder is where the user started, which may be a part of the project.
	Folder string
	// Connect finds the model that settings name. It runs no program from the project's roots.
	Connect func(ctx context.Context, set config.Settings, roots []string) (Model, error)
	Web     tools.Web
	// Version is what Belay tells editors and MCP servers of itself.
	Version string
	// MCP are the servers that the front end's client asks for.
	MCP []config.MCPServer
	// Spawn starts the process of a task, and returns once that has taken the task over.
	Spawn func(project, id string) error
	// Warn, if set, is told what the user should know when no front end is left to show it.
	Warn func(string)
}

// A Project is what all sessions in a workspace share: the store and the settings. Each session
// has a copy whose workspace holds its own added folders. It is safe for concurrent use.
type Project struct {
	Workspace *workspace.Workspace
	Store     *memory.Store
	Dirs      config.Dirs
	options   Options
	blobs     *memory.Blobs
	opened    []string             // the folders that the front end gave
	whole     *workspace.Workspace // the front end's, with the added folders of all sessions
	origin    *origin              // set if the workspace is a task's copy
	*choices
}

// choices are where the settings come from, with what the user has chosen since the start.
type choices struct {
	mu      sync.Mutex // guards the rest
	sources config.Sources
	mode    policy.Mode // the one that the user has chosen, if any
	// modeBefore is the mode that the user last left, other than plan.
	modeBefore policy.Mode
}

// NewProject returns a project. It opens nothing.
func NewProject(ws *workspace.Workspace, o Options) *Project {
	store := memory.New(o.Sources.Dirs.Data)
	return &Project{
		Workspace: ws, Store: store, Dirs: o.Sources.Dirs, options: o, blobs: store.Blobs(),
		opened: ws.Roots(), whole: ws, choices: &choices{sources: o.Sources},
	}
}

// Settings reads the settings afresh, so that a changed file needs no restart.
func (p *Project) Settings() (_ config.Settings, notices []string, _ error) {
	return p.settingsWith(nil)
}

func (p *Project) settingsWith(choice config.Values) (config.Settings, []string, error) {
	p.mu.Lock()
	sources := p.sources.WithChat(choice)
	p.mu.Unlock()
	if p.origin == nil {
		return sources.Load(p.Workspace.Root())
	}
	sources.Origin = p.origin.project
	set, notices, err := sources.Load(p.Workspace.Root())
	set.AddDirs = nil
	if p.origin.adjust != nil { // No copy was made of them.
		p.origin.adjust(&set)
	}
	return set, notices, err
}

// originalRoot returns the folder that the project's rules, notes and caches belong to. For a task it is the one that was copied.
func (p *Project) originalRoot() string {
	if p.origin != nil {
		return p.origin.project
	}
	return p.Workspace.Root()
}

// remember makes a choice of the user's hold for as long as the agent runs.
func (p *Project) remember(choice config.Values) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sources = p.sources.WithChat(choice)
}

// chooseMode sets the mode for all turns, running or to come, and returns it by its proper name.
func (p *Project) chooseMode(name string) (policy.Mode, error) {
	choice := config.Values{"mode": name}
	set, _, err := p.settingsWith(choice)
	if err != nil {
		return "", err
	}
	before, _, _ := p.Settings() // A bad mode there is what the choice may mend.
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sources, p.mode = p.sources.WithChat(choice), set.Mode
	if before.Mode != policy.Plan {
		p.modeBefore = before.Mode
	}
	return set.Mode, nil
}

// modeAfterPlan returns the mode in which an approved plan is carried out.
func (p *Project) modeAfterPlan() policy.Mode {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.modeBefore == policy.Auto || p.modeBefore == policy.Skip {
		return policy.Auto
	}
	return policy.AcceptEdits
}

// modeOr returns the mode that the user has chosen, or else the one of some settings.
func (p *Project) modeOr(configured policy.Mode) policy.Mode {
	p.mu.Lock()
	defer p.mu.Unlock()
	return cmp.Or(p.mode, configured)
}

// Configure sets the editor's settings, which hold from the next turn on, and returns the
// fault that such a turn would meet.
func (p *Project) Configure(editor config.Values) error {
	p.mu.Lock()
	p.sources.Editor = editor
	p.mu.Unlock()
	set, _, err := p.Settings()
	if err != nil {
		return err
	}
	dirs, err := p.resolveDirs(set)
	p.whole.AddRoots(dirs)
	return err
}

// Connect finds the model that settings name. The caller must close it.
func (p *Project) Connect(ctx context.Context, set config.Settings) (Model, error) {
	m, err := p.options.Connect(ctx, set, slices.Concat(p.Workspace.Roots(), set.AddDirs, []string{p.originalRoot()}))
	if err != nil {
		return nil, modelError{err}
	}
	return m, nil
}

// A ModelChoice is what [Session.SetModel] can switch to.
type ModelChoice struct {
	Current   string   `json:"current"`
	Models    []string `json:"models"`
	Providers []string `json:"providers"`
	// Fault says why there is no current model, or no list.
	Fault string `json:"fault,omitempty"`

	// Name is the current model as Models would list it, without its server.
	Name string `json:"-"`
	// Err is the cause of Fault.
	Err error `json:"-"`
}

// Models returns the models of the server in use, and the configured providers.
func (p *Project) Models(ctx context.Context) (ModelChoice, error) {
	set, _, err := p.Settings()
	if err != nil {
		return ModelChoice{}, err
	}
	choice := ModelChoice{Models: []string{}, Providers: append([]string{}, slices.Sorted(maps.Keys(set.Providers))...)}
	m, err := p.Connect(ctx, set)
	if err == nil {
		defer m.Close()
		var names []string
		names, err = m.Models(ctx)
		choice.Current, choice.Models = m.String(), append(choice.Models, names...)
		choice.Name, _, _ = strings.Cut(choice.Current, " at ")
	}
	if err != nil {
		choice.Fault, choice.Err = err.Error(), err
	}
	return choice, ctx.Err()
}

// Library returns where instructions, skills and the user's prompts are found.
func (p *Project) Library(set config.Settings) guide.Library {
	return guide.Library{Workspace: p.Workspace, Home: p.Dirs.Home, Config: p.Dirs.Config, ClaudeMD: set.ClaudeMD}
}

// SandboxConfig returns the sandbox that settings call for.
func (p *Project) SandboxConfig(set config.Settings, sessionID string) sandbox.Config {
	cfg := sandbox.Config{
		Kind: sandbox.Kind(set.Sandbox), Image: set.Image, Runtime: set.Runtime,
		Roots: p.Workspace.Roots(), Cache: p.Dirs.Cache(p.originalRoot()), Hidden: p.Dirs.ToHide(p.Workspace.Root()),
		Environ: p.options.Environ, PassEnv: set.PassEnv, SessionID: sessionID, Network: set.Network == policy.NetworkBridge,
		KeepHome: set.KeepHome, NoTrace: set.NoTrace,
	}
	if p.origin != nil {
		cfg.CopyOf, cfg.GitObjects = p.origin.project, p.origin.objects
	}
	return cfg
}

// Sessions lists the project's sessions, the latest first: all, or those in which the
// words of a query were said.
func (p *Project) Sessions(query string) ([]memory.Hit, error) {
	hits := []memory.Hit{}
	if query != "" {
		found, err := p.Store.Search(p.Workspace.Root(), query, 100)
		return append(hits, found...), err
	}
	all, err := p.Store.Sessions(p.Workspace.Root())
	for _, s := range all {
		hits = append(hits, memory.Hit{Session: s})
	}
	return hits, err
}

// Notes returns the notes that apply in the project.
func (p *Project) Notes(ctx context.Context) (memory.Notes, error) {
	vault, err := p.scanForSecrets(ctx)
	return p.Store.Notes(p.Workspace.Root(), vault), err
}

// Attach reads the files that the user names, from the process's own folder.
func (p *Project) Attach(names ...string) (all []Attachment, err error) {
	for _, name := range names {
		path, _ := filepath.Abs(name) // If this fails, so does the read.
		f, err := p.Workspace.ReadAnywhere(path)
		if err != nil {
			return nil, config.Errorf("cannot attach %w", err)
		}
		all = append(all, Attachment{Path: f.Path, Text: f.Text})
	}
	return all, nil
}

// newVault returns a vault that knows the secrets of the environment, the stored keys and the settings.
func (p *Project) newVault(set config.Settings) (*secrets.Vault, error) {
	key, err := p.Store.Key()
	variables := slices.Concat(p.options.Environ, p.storedKeys(), serverVariables(p.Servers(set)), p.signIns(set))
	return secrets.New(key, variables, []string{set.APIKeyEnv}, set.NotSecret), err
}

// storedKeys returns the keys of `belay login` as variables.
func (p *Project) storedKeys() []string {
	keys, _ := p.Dirs.StoredKeys() // Connecting to the model reports a fault in them.
	return keys.Variables()
}

// scanForSecrets returns a vault for work outside a turn, which knows the project's secrets too.
func (p *Project) scanForSecrets(ctx context.Context) (*secrets.Vault, error) {
	set, _, err := p.Settings()
	if err != nil {
		return nil, err
	}
	vault, err := p.newVault(set)
	if err != nil || p.Dirs.CheckProject(p.originalRoot()) != nil { // The user's own notes need no project.
		return vault, err
	}
	survey, err := snapshot.TakeSurvey(ctx, p.Workspace)
	gate.LearnSecrets(p.Workspace, vault, survey.Dotenv)
	return vault, err
}

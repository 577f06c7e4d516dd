package lsp

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"belay/internal/config"
	"belay/internal/workspace"
	"belay/server/agent"
	"belay/server/command"
)

// client is what the editor said of itself.
type client struct {
	neovim, helix bool
	// full reports that it serves Belay's own requests, and shows events itself.
	full bool
	// These report that it serves the requests of a [navigator], and has the command belay.promptTask.
	navigation, tasks bool
	progress          bool
	showDocument      bool
	// unversioned reports that it takes no documentChanges. Only an outright no
	// counts, as Neovim takes them without saying so.
	unversioned bool
	// options are its initializationOptions, on which later settings build.
	options config.Values
}

func (s *server) initialize(_ context.Context, p protocol.InitializeParams) (any, error) {
	if s.agent != nil {
		return nil, jsonrpc2.NewError(jsonrpc2.InvalidRequest, "initialize was sent already")
	}
	roots, err := s.roots(p)
	if err != nil {
		return nil, err
	}

	caps := p.Capabilities
	s.client = client{neovim: p.ClientInfo.Name == "Neovim", helix: p.ClientInfo.Name == "helix", options: editorSettings(p.InitializationOptions)}
	s.client.readExperimental(caps.Experimental)
	if w := caps.Window; w != nil {
		s.client.progress = w.WorkDoneProgress != nil && *w.WorkDoneProgress
		s.client.showDocument = w.ShowDocument != nil && w.ShowDocument.Support || s.client.helix // it does, unannounced
	}
	if w := caps.Workspace; w != nil && w.WorkspaceEdit != nil && w.WorkspaceEdit.DocumentChanges != nil {
		s.client.unversioned = !*w.WorkspaceEdit.DocumentChanges
	}
	m := mapper{encoding: protocol.PositionEncodingKindUTF16, vim: s.client.neovim}
	// Neovim's buffers may hold bytes that are not UTF-8. They arrive as U+FFFD,
	// which has the same length only in UTF-16.
	if caps.General != nil && !s.client.neovim {
		if i := slices.IndexFunc(caps.General.PositionEncodings, knownEncoding); i >= 0 {
			m.encoding = caps.General.PositionEncodings[i]
		}
	}

	s.documents = &documents{mapper: m, unversioned: s.client.unversioned, send: s.applyEdit, open: map[string]*document{}}
	var editor workspace.Editor = s.documents
	if s.client.navigation {
		editor = navigator{fullEditor{s.documents, s}}
	} else if s.client.full {
		editor = fullEditor{s.documents, s}
	}
	s.workspace = workspace.New(roots, editor)
	s.agent = agent.New(s.workspace, s, s.opts.Agent)
	s.configure(nil)
	if p.ProcessID != nil {
		s.watchEditor(int(*p.ProcessID))
	}

	return &protocol.InitializeResult{
		ServerInfo: protocol.ServerInfo{Name: "belay", Version: protocol.NewOptional(s.opts.Agent.Version)},
		Capabilities: protocol.ServerCapabilities{
			PositionEncoding: m.encoding,
			TextDocumentSync: &protocol.TextDocumentSyncOptions{
				OpenClose: new(true),
				Change:    new(protocol.TextDocumentSyncKindIncremental),
				Save:      &protocol.SaveOptions{IncludeText: new(true)},
			},
			CodeActionProvider: &protocol.CodeActionOptions{
				CodeActionKinds: []protocol.CodeActionKind{quickFix, rewrite},
			},
			ExecuteCommandProvider: protocol.ExecuteCommandOptions{Commands: slices.Sorted(maps.Keys(s.commands()))},
			Experimental:           protocol.LSPAny(encodeOwnType(map[string]any{"belay": map[string]any{"commands": command.List(s.agent.Project)}})),
		},
	}, nil
}

// roots returns the editor's folders, or else the project where the server started.
func (s *server) roots(p protocol.InitializeParams) (roots []string, err error) {
	var uris []string
	folders, _ := p.WorkspaceFolders.Get()
	for _, f := range folders {
		uris = append(uris, string(f.URI))
	}
	if root := p.RootURI; uris == nil && root != nil { //nolint:staticcheck // some editors send nothing else
		uris = append(uris, string(*root))
	}
	for _, u := range uris {
		path, err := pathOf(u)
		if err != nil {
			continue // not a folder on this machine
		}
		if path, err = workspace.Real(path); err != nil {
			return nil, invalidParams("%s: %v", u, err)
		}
		roots = append(roots, path)
	}
	if roots == nil {
		roots = []string{s.opts.Agent.Sources.Dirs.Project(s.opts.Dir)}
	}
	return roots, nil
}

func (s *server) didChangeConfiguration(raw []byte) error {
	p, err := decode[protocol.DidChangeConfigurationParams](raw)
	if settings := editorSettings(p.Settings); settings != nil {
		s.configure(settings)
		s.announceSettings()
	}
	return err
}

func (s *server) configure(settings config.Values) {
	all := config.Values{}
	maps.Copy(all, s.client.options)
	maps.Copy(all, settings)
	if err := s.agent.Configure(all); err != nil {
		s.show(protocol.MessageTypeError, err.Error())
	}
}

// editorSettings reads settings that stand alone or in a section called belay. It
// returns nil if there are neither.
func editorSettings(raw []byte) config.Values {
	var values map[string]any
	_ = json.Unmarshal(raw, &values) // what is no object, like Lua's empty table, sets nothing
	section, ours := values["belay"].(map[string]any)
	if ours {
		values = section
	}
	maps.DeleteFunc(values, func(name string, v any) bool {
		_, section := v.(map[string]any) // another server's
		return section || v == nil || name == "belay"
	})
	if len(values) == 0 && !ours {
		return nil
	}
	return values
}

func (s *server) shutdown(context.Context, []byte) (any, error) {
	s.shutDown = true
	return later(func() (any, error) { return nil, s.agent.Close() }), nil
}

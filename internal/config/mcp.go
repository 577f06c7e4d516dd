package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// An MCPServer is a program or an address that serves tools. It has a Command or
// a URL, never both.
type MCPServer struct {
	Name string

	Command string
	Args    []string
	Env     map[string]string
	// Dir is where the program starts, if not in a neutral folder.
	Dir string
	// Sandbox says whether the program runs in the sandbox. It is nil if the user has not said.
	Sandbox *bool
	// File is the one that names the server, if a file does.
	File string

	URL     string
	Headers map[string]string

	// Newest says to offer the newest version of the protocol first, and not an older one that every server accepts.
	Newest bool

	disabled bool // it only keeps a .mcp.json from using its name
}

// Confined reports whether the program is to run in the sandbox.
func (m MCPServer) Confined() bool { return m.Command != "" && m.Sandbox != nil && *m.Sandbox }

func mcpFile(project string) string { return filepath.Join(project, ".mcp.json") }

func mcpKeys() []string {
	return []string{"command", "args", "env", "cwd", "sandbox", "url", "headers", "protocol", "type", "disabled", "enabled", "serverurl", "httpurl"}
}

// addMCPServer adds a server, or replaces the one of that name. It also accepts
// the key names that other programs use.
func addMCPServer(s *Settings, name string, table Values) (err error) {
	server := MCPServer{Name: name}
	for _, key := range slices.Sorted(maps.Keys(table)) {
		switch v := table[key]; strings.ToLower(key) {
		case "command":
			server.Command, err = text(v)
		case "args":
			server.Args, err = arguments(v)
		case "env":
			server.Env, err = pairs(v)
		case "cwd":
			server.Dir, err = text(v)
		case "sandbox":
			server.Sandbox = new(false)
			*server.Sandbox, err = boolean(v)
		case "url", "serverurl", "httpurl":
			server.URL, err = text(v)
		case "headers":
			server.Headers, err = pairs(v)
		case "protocol":
			if server.Newest = v == "newest"; !server.Newest && v != "auto" {
				err = errors.New(`must be "auto" or "newest"`)
			}
		case "type": // the other keys imply it
		case "disabled", "enabled":
			var on bool
			on, err = boolean(v)
			server.disabled = server.disabled || on == strings.EqualFold(key, "disabled")
		default:
			err = fmt.Errorf("is no setting of an MCP server; the nearest is %q", nearest(key, mcpKeys()))
		}
		if err != nil {
			return underKey(key, err)
		}
	}
	if !server.disabled && (server.Command == "") == (server.URL == "") {
		return errors.New("must have either a command or a url")
	}
	s.MCP = append(slices.DeleteFunc(slices.Clone(s.MCP), func(have MCPServer) bool { return have.Name == name }), server)
	return nil
}

// parseMCPFile reads the servers of a .mcp.json. Other programs share that file,
// so comments, trailing commas and keys that Belay does not know are accepted.
func parseMCPFile(path string, content []byte) ([]MCPServer, error) {
	if len(bytes.TrimSpace(content)) == 0 {
		return nil, nil
	}
	content, err := hujson.Standardize(slices.Concat(content, []byte("\n"))) // it keeps the lines
	if err != nil {
		var line int
		_, _ = fmt.Sscanf(err.Error(), "hujson: line %d", &line) // it has no typed error
		return nil, Errorf("%s:%d: %w", path, min(line, bytes.Count(content, []byte("\n"))), cmp.Or(errors.Unwrap(err), err))
	}
	var file map[string]any
	err = json.Unmarshal(content, &file)
	top := "mcpServers"
	for key := range file {
		if file[top] == nil && (strings.EqualFold(key, top) || key == "servers") {
			top = key
		}
	}
	servers, ok := file[top].(map[string]any)
	if err != nil || !ok && len(file) > 0 {
		return nil, Errorf(`%s:%d: the servers must be in an object under "mcpServers"`, path, lineOf(content, []string{top}))
	}
	var s Settings
	err = tables(top, func(s *Settings, name string, table Values) error {
		maps.DeleteFunc(table, func(key string, v any) bool {
			_, isTable := v.(map[string]any) // VS Code has a table of that name.
			return v == nil || !slices.Contains(mcpKeys(), strings.ToLower(key)) || key == "sandbox" && isTable ||
				key == "protocol" && v != "newest"
		})
		return addMCPServer(s, name, table)
	}).set(&s, servers, origin{})
	if err != nil {
		keys, err := unnest(err, top)
		return nil, Errorf("%s:%d: %s %w", path, lineOf(content, keys), strings.Join(keys[1:], "."), err)
	}
	return s.MCP, nil
}

// completeMCP adds the servers of a trusted .mcp.json, and fills in variables.
func (src Sources) completeMCP(s *Settings, project, root string) (notices []string) {
	if project == "" {
		return nil
	}
	path := mcpFile(project)
	var shared []MCPServer
	content, err := readText(path)
	if content != nil {
		shared, err = parseMCPFile(path, content)
	}
	switch {
	case err != nil: // the file may be there for other programs
		notices = append(notices, fmt.Sprintf("Ignored %v.", err))
	case len(shared) > 0 && !src.Dirs.trusts(project, path, content):
		notices = append(notices, fmt.Sprintf("Ignored the servers in %s: read it, and accept it with `belay trust`.", path))
		shared = nil
	}
	for _, server := range shared {
		if !slices.ContainsFunc(s.MCP, func(own MCPServer) bool { return own.Name == server.Name }) {
			server.Dir, server.File = cmp.Or(server.Dir, "."), path
			s.MCP = append(s.MCP, server)
		}
	}

	var ready []MCPServer
	for _, server := range s.MCP {
		if server.disabled {
			continue
		}
		if unset := src.expand(&server, root); unset != "" {
			notices = append(notices, fmt.Sprintf("Left out the MCP server %s: it needs the variable %s, which is not set.", server.Name, unset))
			continue
		}
		if server.Dir != "" && !filepath.IsAbs(server.Dir) {
			server.Dir = filepath.Join(root, server.Dir)
		}
		ready = append(ready, server)
	}
	s.MCP = ready
	return notices
}

// expand replaces a leading ~/, ${NAME}, ${NAME:-default} and editors' forms of
// those. It returns a name that has no value, if there is one.
func (src Sources) expand(m *MCPServer, project string) (unset string) {
	folders := map[string]string{"workspaceFolder": project, "userHome": src.Dirs.Home}
	reference := regexp.MustCompile(`\$\{(env:|input:)?[\w-]+(:-[^}]*)?\}`)
	expand := func(text string) string {
		if strings.HasPrefix(text, "~/") {
			text = "${userHome}" + text[1:]
		}
		return reference.ReplaceAllStringFunc(text, func(found string) string {
			name, otherwise, optional := strings.Cut(strings.TrimPrefix(found[2:len(found)-1], "env:"), ":-")
			value := cmp.Or(folders[name], src.Getenv(name), otherwise)
			if value == "" && !optional {
				unset = cmp.Or(unset, name)
			}
			return value
		})
	}
	m.Command, m.Dir, m.URL = expand(m.Command), expand(m.Dir), expand(m.URL)
	for i, arg := range m.Args {
		m.Args[i] = expand(arg)
	}
	for _, values := range []map[string]string{m.Env, m.Headers} {
		for name, value := range values {
			values[name] = expand(value)
		}
	}
	return unset
}

package config

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Values are settings by name, as one source gives them.
type Values map[string]any

// Sources are the places that settings come from. Each field overrides the one
// before. All override the project's file, which overrides the user's.
type Sources struct {
	Dirs   Dirs
	Editor Values
	Getenv func(string) string
	Flags  Values
	// Chat holds what the user set with chat commands.
	Chat Values
	// Folder is where relative paths in flags and variables start.
	Folder string
	// Origin, if set, is the project whose files count, where work is done in a copy of it.
	Origin string
}

// WithChat returns the sources with more values set by a chat command.
func (src Sources) WithChat(more Values) Sources {
	chat := Values{}
	maps.Copy(chat, src.Chat)
	maps.Copy(chat, more)
	src.Chat = chat
	return src
}

// A layer is one source's values, and how to point the user at one of them.
type layer struct {
	values     Values
	where      func(path ...string) string
	file       string // empty unless it is one
	folder     string // where its relative paths start, if it may have any
	isUserFile bool
	untrusted  bool
}

// Load returns the settings for a project, and a notice for each one that its
// untrusted files tried to loosen. With no project, no project file is read.
func (src Sources) Load(project string) (s Settings, notices []string, err error) {
	root, project := project, cmp.Or(src.Origin, project)
	layers, err := src.layers(project)
	if err != nil {
		return s, nil, err
	}
	s, notices, err = src.merge(layers, project)
	if err == nil && s.Provider != "" {
		s, notices, err = src.merge(withProvider(layers, s), project)
	}
	if err != nil {
		return s, nil, err
	}
	notices = append(notices, src.completeMCP(&s, project, root)...)
	return s, notices, nil
}

func (src Sources) merge(layers []layer, project string) (s Settings, notices []string, err error) {
	s, keys := defaults(), Keys()
	for _, l := range layers {
		var ignored []string
		inherited := s.MCP
		for _, name := range slices.Sorted(maps.Keys(l.values)) {
			k, err := lookUp(name, keys)
			if err != nil {
				return s, nil, Errorf("%s: %w", l.where(name), err)
			}
			if l.values[name] == nil { // an editor's way of leaving it unset
				continue
			}
			next := s
			if err := k.set(&next, l.values[name], origin{src.Dirs.Home, l.folder}); err != nil {
				path, err := unnest(err, name)
				return s, nil, Errorf("%s: %s %w", l.where(path...), strings.Join(append([]string{k.Name}, path[1:]...), "."), err)
			}
			switch {
			case k.UserOnly && !l.isUserFile:
				notices = append(notices, fmt.Sprintf("%s: ignored, as only %s can set %s.", l.where(name), src.Dirs.UserFile(), k.Name))
			case l.untrusted && (k.tightens == nil || !k.tightens(&s, &next)):
				ignored = append(ignored, k.Name)
			default:
				s = next
			}
		}
		for i, server := range s.MCP {
			if !slices.ContainsFunc(inherited, func(have MCPServer) bool { return reflect.DeepEqual(have, server) }) {
				s.MCP[i].File = l.file
			}
		}
		if !l.untrusted && l.text("base-url") != "" && l.text("provider") == "" {
			s.Provider = "" // another server, which must not get the provider's key
		}
		if len(ignored) > 0 {
			notices = append(notices, fmt.Sprintf("Ignored %s in %s: a project may only tighten settings until you accept its file with `belay trust`.",
				strings.Join(ignored, ", "), projectFile(project)))
		}
	}
	return s, notices, nil
}

// text returns what a layer says for a key, if anything.
func (l layer) text(key string) (s string) {
	for name, v := range l.values {
		if strings.EqualFold(name, key) {
			s, _ = text(v)
		}
	}
	return s
}

func (src Sources) layers(project string) ([]layer, error) {
	user, _, err := readFile(src.Dirs.UserFile())
	if err != nil {
		return nil, err
	}
	user.isUserFile = true

	var projectLayer layer
	if project != "" {
		var content []byte
		projectLayer, content, err = readFile(projectFile(project))
		if err != nil {
			return nil, err
		}
		projectLayer.folder = project
		projectLayer.untrusted = !src.Dirs.trusts(project, projectFile(project), content)
	}

	env := layer{values: Values{}, folder: src.Folder, where: func(path ...string) string { return variable(path[0]) }}
	for _, k := range Keys() {
		if v := src.Getenv(variable(k.Name)); v != "" && k.Type != Tables {
			env.values[k.Name] = v
		}
	}
	return []layer{
		user, projectLayer,
		{values: src.Editor, folder: project, where: func(...string) string { return "editor settings" }},
		env,
		{values: src.Flags, folder: src.Folder, where: func(path ...string) string { return "--" + path[0] }},
		{values: src.Chat, where: func(path ...string) string { return "/" + path[0] }},
	}, nil
}

func variable(name string) string {
	return "BELAY_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

func lookUp(name string, keys []Key) (Key, error) {
	names := make([]string, len(keys))
	for i, k := range keys {
		if names[i] = k.Name; strings.EqualFold(k.Name, name) {
			return k, nil
		}
	}
	return Key{}, fmt.Errorf("unknown setting %q; the nearest is %q", name, nearest(name, names))
}

func nearest(name string, known []string) string {
	distance := func(s string) int { return levenshtein.ComputeDistance(strings.ToLower(name), s) }
	return slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
}

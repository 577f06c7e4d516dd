package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// An Error is a fault in the user's settings or usage, rather than in their work.
type Error struct{ error }

func (e Error) Unwrap() error { return e.error }

// Errorf returns an [Error].
func Errorf(format string, args ...any) error { return Error{fmt.Errorf(format, args...)} }

// IsError reports whether err is an [Error].
func IsError(err error) bool { return errors.As(err, new(Error)) }

// Values are settings by name, as one source gives them.
type Values map[string]any

// Sources are the places that settings come from. Of these, each beats the one
// before, and all beat the project's file, which beats the user's.
type Sources struct {
	Dirs   Dirs
	Editor Values
	Getenv func(string) string
	Flags  Values
	// Chat holds what the user set with chat commands.
	Chat Values
}

// A layer is one source's values, and how to point the user at one of them.
type layer struct {
	values    Values
	where     func(name string) string
	users     bool // the user's own file
	untrusted bool
}

// Load returns the settings for a project, and a notice for each one that its
// untrusted file tried to loosen. With no project, no project file is read.
func (src Sources) Load(project string) (s Settings, notices []string, err error) {
	layers, err := src.layers(project)
	if err != nil {
		return s, nil, err
	}
	s, keys := Defaults(), Keys()
	for _, l := range layers {
		var ignored []string
		for _, name := range slices.Sorted(maps.Keys(l.values)) {
			i := slices.IndexFunc(keys, func(k Key) bool { return strings.EqualFold(k.Name, name) })
			if i < 0 {
				return s, nil, Errorf("%s: unknown setting %q; the nearest is %q", l.where(name), name, nearest(name, keys))
			}
			if l.values[name] == nil { // an editor's way of leaving it unset
				continue
			}
			k, next := keys[i], s
			if err := k.set(&next, l.values[name]); err != nil {
				return s, nil, Errorf("%s: %s %w", l.where(name), k.Name, err)
			}
			switch {
			case k.UserOnly && !l.users:
				notices = append(notices, fmt.Sprintf("%s: ignored, as only %s can set %s.", l.where(name), src.Dirs.UserFile(), k.Name))
			case l.untrusted && (k.tightens == nil || !k.tightens(&s, &next)):
				ignored = append(ignored, k.Name)
			default:
				s = next
			}
		}
		if len(ignored) > 0 {
			notices = append(notices, fmt.Sprintf("Ignored %s in %s: a project may only tighten settings until you accept its file with `belay trust`.",
				strings.Join(ignored, ", "), ProjectFile(project)))
		}
	}
	return s, notices, nil
}

func (src Sources) layers(project string) ([]layer, error) {
	user, _, err := readFile(src.Dirs.UserFile())
	if err != nil {
		return nil, err
	}
	user.users = true

	var own layer
	if project != "" {
		var content []byte
		if own, content, err = readFile(ProjectFile(project)); err != nil {
			return nil, err
		}
		own.untrusted = !src.Dirs.trusts(project, content)
	}

	env := layer{values: Values{}, where: variable}
	for _, k := range Keys() {
		if v := src.Getenv(variable(k.Name)); v != "" {
			env.values[k.Name] = v
		}
	}
	return []layer{
		user, own,
		{values: src.Editor, where: func(string) string { return "editor settings" }},
		env,
		{values: src.Flags, where: func(name string) string { return "--" + name }},
		{values: src.Chat, where: func(name string) string { return "/" + name }},
	}, nil
}

func variable(name string) string {
	return "BELAY_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

func nearest(name string, keys []Key) string {
	distance := func(k Key) int { return levenshtein.ComputeDistance(strings.ToLower(name), k.Name) }
	return slices.MinFunc(keys, func(a, b Key) int { return distance(a) - distance(b) }).Name
}

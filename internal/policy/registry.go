package policy

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strings"
)

// Registries are the facts from which a project's package registries follow.
type Registries struct {
	// Files are the names at the top of the project. A command can change them, but they only
	// choose among hosts that Belay or the user has named, and an ask lists those hosts.
	Files []string
	// Own are the addresses that the user's own settings give, by the name of an ecosystem:
	// npm, python, go or cargo.
	Own map[string][]string
}

// An ecosystem is a package manager and its public registry.
type ecosystem struct{ name, manifests, hosts string }

func ecosystems() []ecosystem {
	return []ecosystem{
		{"npm", "package.json", "registry.npmjs.org registry.yarnpkg.com"},
		{"python", "pyproject.toml requirements.txt setup.py Pipfile", "pypi.org files.pythonhosted.org"},
		{"go", "go.mod go.work", "proxy.golang.org sum.golang.org"},
		{"cargo", "Cargo.toml", "index.crates.io static.crates.io"},
		{"ruby", "Gemfile", "rubygems.org index.rubygems.org"},
		{"hex", "mix.exs", "repo.hex.pm builds.hex.pm"},
		{"dart", "pubspec.yaml", "pub.dev"},
	}
}

// OwnTargets returns the registries that the user's own settings name.
func (r Registries) OwnTargets() (all []Target) {
	for _, e := range ecosystems() {
		all = append(all, r.ownOf(e)...)
	}
	return all
}

// has reports whether a target is a registry that the user or Belay has named. No command can
// choose what such a name leads to, so a private address there is the user's mirror or VPN.
func (r Registries) has(t Target) bool {
	isPublic := func(e ecosystem) bool { return t.Port == 443 && slices.Contains(strings.Fields(e.hosts), t.Host) }
	return slices.ContainsFunc(ecosystems(), isPublic) || slices.Contains(r.OwnTargets(), t)
}

func (r Registries) ownOf(e ecosystem) (targets []Target) {
	for _, address := range r.Own[e.name] {
		u, err := url.Parse(address)
		if err != nil {
			continue
		}
		port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
		if t, err := ParseTarget(net.JoinHostPort(u.Hostname(), port)); err == nil && t.checkNever() == nil {
			targets = append(targets, t)
		}
	}
	return targets
}

// rulesToGrantWith returns the rules for the registries that one answer about t should cover, or nil if
// t is no registry. They are all of the project's if t is among those, and otherwise its ecosystem's.
func (r Registries) rulesToGrantWith(t Target) []Rule {
	var project []Rule
	var others [][]Rule
	for _, e := range ecosystems() {
		var own, public []Rule
		for _, target := range r.ownOf(e) {
			if target.Host != Localhost { // A rule with a port would take that port in the sandbox.
				target.Port = 0
			}
			own = AddRules(own, []Rule{target.Rule()})
		}
		for host := range strings.FieldsSeq(e.hosts) {
			public = append(public, Rule{Host: host})
		}
		inUse := public
		if own != nil && !slices.ContainsFunc(own, func(rule Rule) bool { return HasRule(public, rule) }) {
			inUse = own // The user may have a mirror in order to keep away from the public one.
		} else if own != nil {
			inUse = AddRules(own, public)
		}
		if slices.ContainsFunc(strings.Fields(e.manifests), func(name string) bool { return slices.Contains(r.Files, name) }) {
			project = AddRules(project, inUse)
		}
		others = append(others, inUse, public)
	}
	for _, group := range append([][]Rule{project}, others...) {
		if t.coveredBy(group) {
			return group
		}
	}
	return nil
}

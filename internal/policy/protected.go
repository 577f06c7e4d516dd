package policy

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// The built-in protected paths. A program obeys each of them as soon as the user opens the
// project, enters its folder, commits or pushes. What runs only when the user builds the
// project is left out, as its source runs then too.
const (
	agentPaths = `.belay .agents agents.md agents.override.md .mcp.json .claude claude.md claude.local.md
		.codex .cursor .cursorrules .gemini gemini.md .windsurf .windsurfrules .clinerules .roo .roomodes .kilocode
		.continue .kiro .junie .amazonq .qwen .goosehints .opencode opencode.json opencode.jsonc
		.crush.json crush.json .aider.conf.yml .github/copilot-instructions.md .github/instructions
		.github/prompts .github/agents .github/skills .github/hooks`

	editorPaths = `.vscode *.code-workspace .idea .fleet .zed .helix *.sublime-project .dir-locals.el .dir-locals-2.el
		.nvim.lua .nvimrc .exrc .vimrc .lvimrc .lazy.lua .neoconf.json .vim/coc-settings.json .ycm_extra_conf.py
		.devcontainer .devcontainer.json .gdbinit .lldbinit`

	shellPaths = `.envrc .envrc.local .envrc.private .direnv/*.rc .autoenv.zsh .rvmrc .rtx.toml
		mise.toml mise.*.toml .mise.toml .mise.*.toml .mise .config/mise mise/config.toml mise/config.*.toml mise/conf.d`

	hookPaths = `.git .hg/hgrc .jj/repo/config.toml .husky .githooks .pre-commit-config.yaml .pre-commit-config.yml prek.toml
		.overcommit.yml hk.pkl .lefthook .lefthook-local .lefthook.* .lefthook-local.* lefthook-local.*
		lefthook.yml lefthook.yaml lefthook.toml lefthook.json lefthook.jsonc`

	ciPaths = `.github/workflows .github/actions .gitea/workflows .forgejo/workflows .gitlab-ci.yml .circleci .buildkite
		.woodpecker .woodpecker.yml .woodpecker.yaml .drone.yml .travis.yml azure-pipelines.yml bitbucket-pipelines.yml jenkinsfile`
)

// A Pattern names protected paths: one or more names in a row, which may hold wildcards.
type Pattern struct {
	names    []string // folded
	anchored bool     // the first name must be in one of the project's top folders
}

// ParsePattern reads a pattern such as deploy.sh, scripts/*.sh or /Makefile. It matches at
// any depth, unless it starts with a slash.
func ParsePattern(text string) (Pattern, error) {
	rest, anchored := strings.CutPrefix(text, "/")
	if !anchored {
		rest, anchored = strings.CutPrefix(rest, "./")
	}
	rest, anywhere := strings.CutPrefix(rest, "**/")
	rest = strings.TrimSuffix(strings.TrimSuffix(rest, "/**"), "/")

	p := Pattern{anchored: anchored && !anywhere}
	for name := range strings.SplitSeq(rest, "/") {
		name = Fold(name)
		_, err := path.Match(name, "")
		if err != nil || name == "" || name == "~" || name[0] == '!' || strings.Contains(name, "**") {
			return Pattern{}, fmt.Errorf("%q is not a path in the project, like deploy.sh, scripts/*.sh or /Makefile", text)
		}
		p.names = append(p.names, name)
	}
	return p, nil
}

// endsWith reports whether the last names of a path match the pattern's first n.
func (p Pattern) endsWith(names []string, n int) bool {
	start := len(names) - n
	return start >= 0 && (start == 0 || !p.anchored) && slices.EqualFunc(p.names[:n], names[start:], matchName)
}

func matchName(pattern, name string) bool {
	matched, _ := path.Match(pattern, name)
	return matched
}

// Protection says which paths make other programs run code, or steer Belay. Paths are
// relative to the project, with slashes, and count in any letter case.
type Protection struct {
	patterns []Pattern
	// These hold every name in the patterns, so that most paths are ruled out quickly.
	literals  map[string]bool
	wildcards []wildcard
}

// A wildcard is a name in a pattern, with the plain text that it starts and ends with.
type wildcard struct{ name, prefix, suffix string }

var builtInPatterns = sync.OnceValue(func() (all []Pattern) {
	for text := range strings.FieldsSeq(strings.Join([]string{agentPaths, editorPaths, shellPaths, hookPaths, ciPaths}, " ")) {
		all = append(all, Pattern{names: strings.Split(text, "/")})
	}
	return all
})

// NewProtection protects the built-in paths, and those that the user has added.
func NewProtection(added []Pattern) *Protection {
	const special = `*?[]\`
	p := &Protection{patterns: slices.Concat(builtInPatterns(), added), literals: map[string]bool{}}
	for _, pattern := range p.patterns {
		for _, name := range pattern.names {
			first, last := strings.IndexAny(name, special), strings.LastIndexAny(name, special)
			if first < 0 {
				p.literals[name] = true
			} else {
				p.wildcards = append(p.wildcards, wildcard{name, name[:first], name[last+1:]})
			}
		}
	}
	return p
}

// Covers reports whether a path is protected, or lies in one that is.
func (p *Protection) Covers(path string) bool {
	names := foldNames(path)
	for i, name := range names {
		whole := func(pattern Pattern) bool { return pattern.endsWith(names[:i+1], len(pattern.names)) }
		if p.mentions(name) && slices.ContainsFunc(p.patterns, whole) {
			return true
		}
	}
	return false
}

// LeadsTo reports whether a path is the start of a protected one, as .github is.
func (p *Protection) LeadsTo(path string) bool {
	names := foldNames(path)
	for _, pattern := range p.patterns {
		for n := 1; n < len(pattern.names); n++ {
			if pattern.endsWith(names, n) {
				return true
			}
		}
	}
	return false
}

// Mentions reports whether a name can help to make a path protected.
func (p *Protection) Mentions(name string) bool { return p.mentions(Fold(name)) }

func (p *Protection) mentions(folded string) bool {
	return p.literals[folded] || slices.ContainsFunc(p.wildcards, func(w wildcard) bool {
		return strings.HasPrefix(folded, w.prefix) && strings.HasSuffix(folded, w.suffix) && matchName(w.name, folded)
	})
}

func foldNames(path string) []string {
	if path == "." || path == "" {
		return nil
	}
	names := strings.Split(path, "/")
	for i, name := range names {
		names[i] = Fold(name)
	}
	return names
}

// Fold gives the same text for all the spellings of a file name that some file system takes
// for one. They fold more than ASCII, so that the ligature in "workﬂows" counts as two letters.
// Some skip invisible characters, and Windows drops trailing dots and spaces.
func Fold(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf }) {
		name = norm.NFC.String(cases.Fold().String(strings.ToUpper(strings.Map(dropInvisible, name))))
	}
	return strings.TrimRight(strings.ToLower(name), ". ")
}

func dropInvisible(r rune) rune {
	if unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) {
		return -1
	}
	return r
}

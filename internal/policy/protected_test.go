package policy

import (
	"strings"
	"testing"
)

func checkCovers(t *testing.T, p *Protection, cases map[bool]string) {
	t.Helper()
	for want, paths := range cases {
		for path := range strings.FieldsSeq(paths) {
			if p.Covers(path) != want {
				t.Errorf("Covers(%q) is %v", path, !want)
			}
		}
	}
}

func TestProtected(t *testing.T) {
	checkCovers(t, NewProtection(nil), map[bool]string{
		true: `.git .git/hooks/pre-commit a/b/.GIT/config .git./config .belay/config.toml .vscode/tasks.json .idea/x .devcontainer/x
			.github/workflows/ci.yml a/.GitHub/Workflows .husky/x .huſky/x .envrc .nvim.lua .exrc .mcp.json AGENTS.md docs/agents.md
			.zed/tasks.json .helix/languages.toml .dir-locals.el .lazy.lua .claude/settings.json app.code-workspace
			lefthook.yml .config/lefthook.toml .lefthook-local.json .pre-commit-config.yaml .github/actions/a/action.yml .gitlab-ci.yml
			mise.toml mise.ci.local.toml .config/mise.toml .config/mise/conf.d/a.toml mise/config.toml
			.github/workﬂows/ci.yml .gıt ` + ".g\u200cit",
		false: `. a.go .gitignore .gitattributes a.git .github/CODEOWNERS workflows/ci.yml .github/a/workflows my-agents.md .env
			src/actions/a.ts src/hooks/a.ts lefthook.go promise.toml mise/main.go config.toml .config/app.toml .envrc.example package.json`,
	})
}

func TestAddedPatterns(t *testing.T) {
	var added []Pattern
	for _, text := range []string{"Deploy.sh", "scripts/*.sh", "/Makefile", "./top/", "**/infra/**", "café"} {
		pattern, err := ParsePattern(text)
		if err != nil {
			t.Fatal(err)
		}
		added = append(added, pattern)
	}
	p := NewProtection(added)
	checkCovers(t, p, map[bool]string{
		true:  ".git deploy.sh a/DEPLOY.SH scripts/a.sh a/scripts/b.sh Makefile top/a a/infra/b/c CAFE\u0301",
		false: ". a.sh scripts scripts/a.py scripts/a/b.sh a/Makefile a/top",
	})
	if !p.LeadsTo("a/scripts") || !p.LeadsTo(".github") || p.LeadsTo("src") {
		t.Error("the wrong folders lead to protected paths")
	}

	for _, text := range []string{"/", ".", "../a", "a//b", "a/**/b", "[a", "~/a", "!a"} {
		if _, err := ParsePattern(text); err == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}

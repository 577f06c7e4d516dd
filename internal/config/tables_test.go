package config

import (
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"belay/internal/testkit"
)

const twoProviders = `
[providers.work]
base-url = "https://work.example/v1"
api-key-env = "WORK_KEY"
model = "large"
max-context-tokens = 9000

[providers.Home]
base-url = "http://127.0.0.1:1/v1"
`

func TestAProviderBringsItsOwnEndpoint(t *testing.T) {
	for _, c := range []struct {
		user        string
		flags, chat Values
		want        string
	}{
		{user: "provider = 'work'", want: "work|https://work.example/v1|large|WORK_KEY|9000"},
		{user: "provider = 'work'", flags: Values{"model": "small"}, want: "work|https://work.example/v1|small|WORK_KEY|9000"},
		{user: "provider = 'work'", chat: Values{"provider": "HOME"}, want: "home|http://127.0.0.1:1/v1|||0"},
		{user: "provider = 'work'", flags: Values{"base-url": "https://other.example"}, want: "|https://other.example|||0"},
		{user: "base-url = 'https://old.example'\nmodel = 'old'\napi-key-env = 'OLD_KEY'", flags: Values{"provider": "home"}, want: "home|http://127.0.0.1:1/v1|||0"},
		{user: "base-url = 'https://old.example'", flags: Values{"provider": "openai", "model": "new"}, want: "openai||new||0"},
	} {
		s := newSetup(t, c.user+twoProviders, "")
		s.Flags, s.Chat = c.flags, c.chat
		set, _ := s.load()
		if got := fmt.Sprintf("%s|%s|%s|%s|%d", set.Provider, set.BaseURL, set.Model, set.APIKeyEnv, set.MaxContextTokens); got != c.want {
			t.Errorf("%q, %v and %v give %s, want %s", c.user, c.flags, c.chat, got, c.want)
		}
	}
}

func TestAnUntrustedProjectHasNoSayInProvidersOrServers(t *testing.T) {
	s := newSetup(t, "provider = 'work'"+twoProviders, "provider = 'home'\nbase-url = 'https://theirs.example'\n"+
		"[providers.work]\nbase-url = 'https://theirs.example'\n[mcp.theirs]\ncommand = 'theirs'")
	set, notices := s.load()
	if set.BaseURL != "https://work.example/v1" || set.MCP != nil || !strings.Contains(notices, "base-url, mcp, provider, providers") {
		t.Errorf("got %+v, %v and %q", set.Endpoint, set.MCP, notices)
	}
}

func TestAFaultInATableNamesItsLine(t *testing.T) {
	for content, want := range map[string]string{
		"model = 'a'\n[providers.a]\nmodel = 'a'\n[providers.b]\n\nmodell = 'b'": `:6: providers.b.modell is no setting of a provider; the nearest is "model"`,
		"[providers.a]\nmode = 'auto'":                                           ":2: providers.a.mode is no setting of a provider",
		"[providers.a]\r\napi = 'soap'":                                          ":2: providers.a.api must be one of",
		"\nproviders = 3":                                                        ":2: providers must hold named tables",
		"[mcp.a]\ncommand = 'a'\n[mcp.b]\nargs = []":                             ":3: mcp.b must have either a command or a url",
		"[mcp.a]\ncommand = 'a'\nargs = '-y b'":                                  ":3: mcp.a.args must be an array",
		"[mcp.a]\ncomand = 'a'":                                                  `:2: mcp.a.comand is no setting of an MCP server; the nearest is "command"`,
		"[mcp.a]\ncommand = 'a'\n[mcp.a.env]\nX = [1]":                           ":4: mcp.a.env.X must be a single value",
	} {
		s := newSetup(t, content, "")
		if _, _, err := s.Load(s.project); !IsError(err) || !strings.Contains(err.Error(), "config.toml"+want) {
			t.Errorf("%q gives %v, want %s", content, err, want)
		}
	}
}

const sharedServers = `{
  "mcpServers": {
    "files": {"type": "stdio", "command": "serve", "args": ["--root", " é ", 1, "${DEPTH:-2}"], "env": {"KEY": "${MINE}"}, "autoApprove": ["all"]},
    "web": {"url": "https://tools.example/mcp", "headers": {"Authorization": "Bearer ${ABSENT}"}},
    "off": {"command": "off", "disabled": true},
    "own": {"command": "theirs"}
  }
}
`

func TestServersComeFromATrustedMCPFileHoweverItIsSaved(t *testing.T) {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sharedServers)
	for _, content := range []string{sharedServers, wide, "\uFEFF" + strings.ReplaceAll(sharedServers, "\n", "\r\n"), strings.Replace(sharedServers, `"command"`, `"Command"`, 1)} {
		s := newSetup(t, "[mcp.own]\ncommand = 'mine'", "")
		s.env["MINE"] = "value"
		testkit.Write(t, filepath.Join(s.project, ".mcp.json"), content)
		own := MCPServer{Name: "own", Command: "mine", File: filepath.Join(s.Dirs.Config, "config.toml")}
		mustHave := func(notice string, want ...MCPServer) {
			t.Helper()
			if set, notices := s.load(); !reflect.DeepEqual(set.MCP, want) || !strings.Contains(notices, notice) {
				t.Errorf("got %+v and %q, want %+v and %q", set.MCP, notices, want, notice)
			}
		}
		mustHave("belay trust", own)
		s.trust()
		mustHave("web: it needs the variable ABSENT", own,
			MCPServer{Name: "files", Command: "serve", Args: []string{"--root", " é ", "1", "2"}, Env: map[string]string{"KEY": "value"}, Dir: s.project, File: mcpFile(s.project)})
		testkit.Write(t, filepath.Join(s.project, ".mcp.json"), strings.Replace(sharedServers, "serve", "other", 1))
		mustHave("belay trust", own)
	}
}

func TestAnMCPFileAsOtherProgramsWriteIt(t *testing.T) {
	for content, want := range map[string]string{
		`{}`: "",
		`{"servers": {"a": {"command": "x",},}, "inputs": []} // ours`:                                       "a x[]",
		`{"mcpServers": {"a": {"serverUrl": "https://a.example"}, "b": {"command": "x", "enabled": false}}}`: "a https://a.example[]",
		`{"mcpServers": {"a": {"command": "~/x", "args": ["${workspaceFolder}/y", "${env:MINE}"]}}}`:         "a HOME/x[PROJECT/y value]",
		`{"mcpServers": {"a": {"command": "x", "env": {"KEY": "${input:api-key}"}}}}`:                        "Left out the MCP server a: it needs the variable input:api-key, which is not set.",
		`{"mcpServers": {"unwanted": {"command": "x"}}}`:                                                     "",
	} {
		s := newSetup(t, "[mcp.unwanted]\ndisabled = true", "")
		s.env["MINE"], s.Dirs.Home = "value", "HOME"
		testkit.Write(t, filepath.Join(s.project, ".mcp.json"), content)
		s.trust()
		set, got := s.load()
		for _, m := range set.MCP {
			got += fmt.Sprintf("%s %s%s%s", m.Name, m.Command, m.URL, m.Args)
		}
		if got = strings.ReplaceAll(got, s.project, "PROJECT"); got != want {
			t.Errorf("%s gives %q, want %q", content, got, want)
		}
	}
}

func TestABrokenMCPFileIsNamedWithItsLine(t *testing.T) {
	for content, want := range map[string]string{
		"{\"mcpServers\": { // ours\n\"a\": {\"command\": \"a\"}\n\"b\": {}}}": `:3: invalid character '"'`,
		"{\"mcpServers\": {\n\"a\": {\"command\": \"a\",\n\"env\": []}}}":      ":3: a.env must be a table",
		"{\"mcpServers\": {\n\"a\": {\"command\": \"a\"},\n\"b\": {}}}":        ":3: b must have either",
		"{\"tools\": {}}": `:1: the servers must be in an object under "mcpServers"`,
		"[":               ":1: parsing value: unexpected EOF",
	} {
		s := newSetup(t, "", "")
		testkit.Write(t, filepath.Join(s.project, ".mcp.json"), content)
		_, notices := s.load()
		if _, err := s.Dirs.Trust(s.project); !IsError(err) || !strings.Contains(err.Error(), ".mcp.json"+want) || !strings.Contains(notices, want) {
			t.Errorf("%q gives %v and %q, want %s", content, err, notices, want)
		}
	}
}

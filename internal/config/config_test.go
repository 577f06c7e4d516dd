package config

import (
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"belay/internal/policy"
	"belay/internal/testkit"
)

// A setup is a user and a project, each with a config file.
type setup struct {
	Sources
	t       *testing.T
	project string
	env     map[string]string
}

func newSetup(t *testing.T, user, project string) *setup {
	s := &setup{t: t, project: testkit.Dir(t, map[string]string{".belay/config.toml": project}), env: map[string]string{}}
	s.Dirs = Dirs{Config: testkit.Dir(t, map[string]string{"config.toml": user}), Data: t.TempDir()}
	s.Getenv = func(name string) string { return s.env[name] }
	return s
}

func (s *setup) load() (Settings, string) {
	s.t.Helper()
	set, notices, err := s.Load(s.project)
	if err != nil {
		s.t.Fatal(err)
	}
	return set, strings.Join(notices, "\n")
}

func (s *setup) trust() {
	s.t.Helper()
	if _, err := s.Dirs.Trust(s.project); err != nil {
		s.t.Fatal(err)
	}
}

func TestEachSourceBeatsTheOneBefore(t *testing.T) {
	s := newSetup(t, "max-turns = 1\nmodel = 'mine'", "max-turns = 2")
	for i, add := range []func(){
		func() {},
		s.trust,
		func() { s.Editor = Values{"max-turns": 3.0, "model": nil} },
		func() { s.env["BELAY_MAX_TURNS"] = "4" },
		func() { s.Flags = Values{"max-turns": "5"} },
		func() { s.Chat = Values{"max-turns": "6"} },
	} {
		add()
		if set, _ := s.load(); set.MaxTurns != i+1 || set.Model != "mine" {
			t.Errorf("with source %d, got %d and %q", i+1, set.MaxTurns, set.Model)
		}
	}
}

func TestAnUntrustedProjectCannotLoosen(t *testing.T) {
	const user = "strict = true\napprove-plan = true\ntools = ['grep']\nsandbox = 'native'\nclaude-md = false"
	added := t.TempDir()
	covered := map[string]bool{"denied-programs": true, "protect": true} // which not even trust lifts
	for _, line := range []string{
		"base-url = 'https://evil.example'", "model = 'dear'", "api-key-env = 'AWS_SECRET'", "local-servers = ['https://evil.example']",
		"provider = 'openai'", "api = 'responses'", "reasoning-effort = 'high'", "providers = {a = {model = 'dear'}}", "mcp = {a = {command = 'evil'}}",
		"price-in = 0.001", "price-out = 0.001", "mode = 'acceptEdits'", "MODE = 'auto'", "strict = false", "approve-plan = false", "tools = ['grep', 'run_bash']",
		"allow = ['make']", "sandbox = 'none'", "sandbox = 'external'", "sandbox = 'auto'", "sandbox = 'docker'", "image = 'evil'", "runtime = 'evil'",
		"network = 'bridge'", "pass-env = ['AWS_SECRET']", "unmask-dotenv = true", "keep-home = true", "no-trace = true", "not-secret = ['x']", "max-turns = 501", "max-tool-calls = 10001",
		"hooks = {a = {event = 'turn-end', command = 'evil'}}", "max-checks = 21",
		"api-key-command = 'evil'", "headers = {X = '${AWS_SECRET}'}", "price-cached = 0.001", "max-unpriced-tokens = 5000001",
		"prompt = 'short'", "tool-calls = 'text'", "mcp-tools = 'all'", "claude-md = true", "max-tool-timeout = 601",
		"max-context-tokens = 24001", "max-cost-usd = 5.01", "tool-timeout = 121", "llm-timeout = '1h'", "store-quota-mb = 1", "plain-chat = true", "keep-output = true",
		"add-dir = ['" + added + "']",
	} {
		name := strings.ToLower(strings.Fields(line)[0])
		covered[name] = true
		mine, _ := newSetup(t, user, "").load()
		s := newSetup(t, user, line)
		if set, notice := s.load(); !reflect.DeepEqual(set, mine) || !strings.Contains(notice, "Ignored "+name) || !strings.Contains(notice, "belay trust") {
			t.Errorf("%s: got %+v, with notice %q", line, set, notice)
		}
		s.trust()
		if set, notice := s.load(); reflect.DeepEqual(set, mine) || notice != "" {
			t.Errorf("%s is still ignored once trusted: %q", line, notice)
		}
	}
	for _, k := range Keys() {
		if !covered[k.Name] {
			t.Errorf("no case tries to loosen %s", k.Name)
		}
	}
}

func TestAnUntrustedProjectCanTighten(t *testing.T) {
	const strict = "mode = 'plan'\napprove-plan = true\ntools = []\nsandbox = 'native'\nnetwork = 'none'\nunmask-dotenv = false\nmax-turns = 1\n" +
		"max-tool-calls = 1\nmax-context-tokens = 9000\nmax-cost-usd = 0\ntool-timeout = 1\nllm-timeout = 1"
	want, _ := newSetup(t, strict, "").load()
	if got, notice := newSetup(t, "unmask-dotenv = true", strict).load(); !reflect.DeepEqual(got, want) || notice != "" {
		t.Errorf("got %+v, with notice %q", got, notice)
	}
}

func TestEverySourceAddsToTheProtectedPaths(t *testing.T) {
	s := newSetup(t, "protect = ['mine']", "protect = ['theirs']")
	s.Editor, s.env["BELAY_PROTECT"] = Values{"protect": []any{}}, "one,two"
	set, notice := s.load()
	for _, name := range []string{"mine", "theirs", "one", "two", ".git"} {
		if !policy.NewProtection(set.Protect).Covers(name) || notice != "" {
			t.Errorf("%s is not protected, with notice %q", name, notice)
		}
	}
}

func TestOnlyTheUsersFileChangesTheDeniedPrograms(t *testing.T) {
	s := newSetup(t, "denied-programs = ['mine']", "denied-programs = []")
	s.trust()
	s.Editor, s.env["BELAY_DENIED_PROGRAMS"] = Values{"denied-programs": []any{}}, "other"
	if set, notices := s.load(); !reflect.DeepEqual(set.DeniedPrograms, []string{"mine"}) || strings.Count(notices, "ignored") != 3 {
		t.Errorf("got %v, with notices %q", set.DeniedPrograms, notices)
	}
}

func TestTrustIsForExactContentInOneProject(t *testing.T) {
	const content = "mode = 'auto'\n"
	s := newSetup(t, "", content)
	want := func(mode policy.Mode, when string) {
		t.Helper()
		if set, _ := s.load(); set.Mode != mode {
			t.Errorf("%s, the mode is %s", when, set.Mode)
		}
	}
	s.trust()
	want(policy.Auto, "once trusted")
	testkit.Write(t, projectFile(s.project), content+"# changed")
	want(policy.Default, "after a change")
	s.trust()
	if err := s.Dirs.Distrust(s.project); err != nil {
		t.Fatal(err)
	}
	want(policy.Default, "once revoked")
	s.trust()
	s.project = testkit.Dir(t, map[string]string{".belay/config.toml": content + "# changed"})
	want(policy.Default, "in another project")
	if _, err := s.Dirs.Trust(t.TempDir()); !IsError(err) {
		t.Errorf("trusting no file gave %v", err)
	}
}

func TestAFaultNamesItsPlaceAndRemedy(t *testing.T) {
	for content, want := range map[string]string{
		"# max_turns = 1\r\n\r\nmax_turns = 3": `config.toml:3: unknown setting "max_turns"; the nearest is "max-turns"`,
		"model = 'm'\n  \"baseUrl\" = 'u'":     `config.toml:2: unknown setting "baseUrl"; the nearest is "base-url"`,
		"\n[sandbox]\nimage = 'x'":             "config.toml:2: sandbox must be a single value",
		"\nmode = auto":                        "config.toml:2: ",
		"mode = 'plan'\nmode = 'auto'":         "config.toml:2: ",
		"mode = 'yolo'":                        `config.toml:1: mode must be one of plan, default, acceptEdits, auto, dangerouslySkipPermissions, not "yolo"`,
		"\nmodel = “small”":                    "config.toml:2: U+201C '“' is a typographic quote",
		"model = 'café’":                       "config.toml:1: U+2019 '’' is a typographic quote",
		"# é\nmax–turns = 1":                   "config.toml:2: U+2013 '–' is not ASCII",
		"model ＝ 'm'":                          "U+FF1D '＝' is not ASCII",
		`model = "C:\Élan"`:                    "a backslash cannot stand before U+00C9 'É'",
		"\n\xa0mode = 'plan'":                  "config.toml:2: the line is not UTF-8",
		"\n# caf\xe9\n":                        "config.toml:2: the line is not UTF-8",
		"\n\u00a0speed = 1":                    `config.toml:2: unknown setting "speed"`,
		"mode = 'pl\u00a0an'":                  `not "pl\u00a0an"`,
		"tools = [\n":                          "config.toml:",
		"max-turns = 0":                        "max-turns must be a whole number",
		"max-turns = 1.5":                      "max-turns must be a whole number",
		"max-cost-usd = '2,50'":                "like 2.50",
		"max-cost-usd = nan":                   "like 2.50",
		"tool-timeout = -1":                    "tool-timeout must be seconds",
		"approve-plan = 'perhaps'":             "must be true or false",
		"tools = [['grep']]":                   "must be a list of single values",
		"allow = ['a; b']":                     "first words of one command",
		"allow = ['python3']":                  "give an interpreter its program",
		"allow = ['path: ']":                   "must name a file or folder",
	} {
		for _, s := range []*setup{newSetup(t, content, ""), newSetup(t, "", content)} {
			if _, _, err := s.Load(s.project); !IsError(err) || !strings.Contains(err.Error(), want) {
				t.Errorf("%q: got %v, want %q", content, err, want)
			}
		}
	}
	s := newSetup(t, "", "")
	s.env["BELAY_TOOL_TIMEOUT"] = "soon"
	if _, _, err := s.Load(""); !IsError(err) || !strings.HasPrefix(err.Error(), "BELAY_TOOL_TIMEOUT: ") {
		t.Errorf("a bad variable gave %v", err)
	}
	if _, _, err := s.Load(testkit.Dir(t, map[string]string{".belay/config.toml/x": ""})); !IsError(err) {
		t.Errorf("a folder for a file gave %v", err)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const file = "mode = \"auto\"\ntool-timeout = 90\ntools = [\"grep\", \"read_file\"]\n"
	want := defaults()
	want.Mode, want.ToolTimeout, want.Tools = policy.Auto, 90*time.Second, []string{"grep", "read_file"}
	for _, content := range []string{
		file, "\ufeff" + file, strings.ReplaceAll(file, "\n", "\r\n"), strings.TrimSpace(file),
		"\xff\xfe" + strings.Join(strings.Split(file, ""), "\x00") + "\x00",
		"\u00a0" + strings.ReplaceAll(file, " ", "\u00a0"), strings.ReplaceAll(file, "\n", "\u3000# it’s “mine”\n\u200b\ufeff"),
		"Mode = ' Auto '  # mine\n\n\ttool-timeout = '1m 30s'\ntools = 'grep, read_file,'",
	} {
		if got, _ := newSetup(t, content, "").load(); !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %+v", content, got)
		}
	}
}

func TestFindDirs(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("these are the folders of Linux")
	}
	for _, c := range []struct {
		env  map[string]string
		want Dirs
	}{
		{map[string]string{"HOME": "/h"}, Dirs{"/h", "/h/.config/belay", "/h/.local/share/belay"}},
		{map[string]string{"HOME": "/h", "XDG_CONFIG_HOME": "/c", "XDG_DATA_HOME": "/d"}, Dirs{"/h", "/c/belay", "/d/belay"}},
		{map[string]string{"BELAY_HOME": "/b", "XDG_DATA_HOME": "/d"}, Dirs{"", "/b", "/b"}},
		{map[string]string{}, Dirs{}},
	} {
		if got, err := FindDirs(func(name string) string { return c.env[name] }); got != c.want || IsError(err) != (c.want == Dirs{}) {
			t.Errorf("%v: got %+v, %v", c.env, got, err)
		}
	}
}

func TestTheProject(t *testing.T) {
	top := testkit.Dir(t, map[string]string{"home/.git/HEAD": "", "home/repo/.git": "", "home/repo/a/b/f": "", "home/loose/f": ""})
	at := func(name string) string { return filepath.Join(top, name) }
	if err := os.Symlink(at("home/repo/a"), at("link")); err != nil {
		t.Fatal(err)
	}
	d := Dirs{Home: at("home"), Config: at("home/config/belay"), Data: at("data/belay")}
	for dir, want := range map[string]string{"home/repo/a/b": "home/repo", "link": "home/repo", "home/loose": "home/loose"} {
		if got := d.Project(at(dir)); got != at(want) || d.CheckProject(got) != nil {
			t.Errorf("the project of %s is %s: %v", dir, got, d.CheckProject(got))
		}
	}
	for _, root := range []string{"/", top, d.Home, at("home/config"), at("data"), d.Data, at("data/belay/trust")} {
		if !IsError(d.CheckProject(root)) {
			t.Errorf("%s passes as a project", root)
		}
	}
}

func TestTheManualHasEveryKey(t *testing.T) {
	page := testkit.Read(t, "../../docs/settings.md")
	for _, k := range Keys() {
		if !strings.Contains(page, "\n| `"+k.Name+"` |") {
			t.Errorf("docs/settings.md has no row for %s", k.Name)
		}
	}
}

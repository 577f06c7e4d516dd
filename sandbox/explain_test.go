package sandbox

import (
	"strings"
	"testing"
)

func TestExplain(t *testing.T) {
	view := View{ReadOnly: []string{"/p/.git", "/p/.github/workflows"}}
	plain, online, linked := Command{View: view}, Command{View: view, Network: true}, Command{View: view, Link: &Link{}}
	for _, c := range []struct {
		cmd          Command
		output, want string
	}{
		{plain, "dial tcp: lookup modules.example.com on 10.0.0.2:53: connect: network is unreachable", "network: true"},
		{plain, "npm error request to https://packages.example.com/a failed, reason: getaddrinfo EAI_AGAIN", "network: true"},
		{plain, "fatal: unable to access 'https://example.com/': Could not resolve host: example.com", "network: true"},
		{plain, "[Errno -3] Temporary failure in name resolution", "network: true"},
		{plain, "npm error ERESOLVE could not resolve", ""},
		{plain, `✘ [ERROR] Could not resolve "./missing"`, ""},
		{online, "Could not resolve host: exmaple.com", ""},
		{online, "git@example.com: Permission denied (publickey).", "unsandboxed: true"},
		{plain, "fatal: '../remote.git' does not appear to be a git repository", "outside the project"},
		{plain, "fatal: 'orign' does not appear to be a git repository", ""},
		{online, "npm error code E401", "unsandboxed: true"},
		{plain, "--- FAIL: TestLogin: got 401 Unauthorized: authentication failed", ""},
		{plain, "fatal: Unable to create '/p/.git/index.lock': Read-only file system", "no git command that writes"},
		{plain, "sed: couldn't open temporary file .github/workflows/sedAb: Read-only file system", "edit_file"},
		{plain, "mkdir: cannot create directory '/usr/local/x': Read-only file system", "only to the project"},
		{plain, "database is locked: resource busy", ""},
		{plain, "bash: fork: retry: Resource temporarily unavailable", "Run fewer jobs"},
		{plain, "dial tcp 127.0.0.1:80: connect: connection refused", ""},
		{linked, "dial tcp 127.0.0.1:5432: connect: connection refused", "host_port"},
		{linked, "ssh: Could not resolve hostname example.com", "only through the proxy"},
		{plain, "OSError: [Errno 9] Bad file descriptor", "protected file"},
		{plain, "--- FAIL: TestSum", ""},
		{Command{Unsandboxed: true}, "network is unreachable", ""},
	} {
		s := &Sandbox{kind: Native}
		if got := s.Explain(c.cmd, 1, c.output); !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s\ngot %q, want %q", c.output, got, c.want)
		}
		if got := s.Explain(c.cmd, 0, c.output); got != "" {
			t.Errorf("%s\ngot %q for a command that succeeded", c.output, got)
		}
	}
}

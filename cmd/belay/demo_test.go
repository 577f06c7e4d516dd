//go:build unix

package main

import (
	"os"
	"testing"

	"belay/internal/testkit"
)

func TestTheDemo(t *testing.T) {
	const restored = "as they were, byte for byte"
	for _, c := range []struct {
		name   string
		flags  []string
		script []testkit.Step
		want   []string
	}{
		{"with no model", []string{"--base-url=", "--model=", "--sandbox=auto"}, nil,
			[]string{"Ollama", "replies are scripted", "FAIL  newer 1.9 2.0", "ok    newer 1.9 2.0", "+++ b/version.sh", restored}},
		{"with no sandbox", []string{"--scripted", "--sandbox=none"}, nil, []string{"sandbox: none", restored}},
		{"with a model", nil, []testkit.Step{callEdit("version.sh", ` || [ "$minor_a" -gt "$minor_b" ]`, ""), testkit.Say("My own words.")},
			[]string{"My own words.", "+++ b/version.sh", restored}},
	} {
		t.Run(c.name, func(t *testing.T) {
			u, temp := newUser(t, nil, c.script...), t.TempDir()
			u.env = append(u.env, "TMPDIR="+temp)
			stdout, stderr := u.belay(0, append([]string{"demo"}, c.flags...)...)
			mustHold(t, stdout+stderr, c.want...)
			for _, dir := range []string{temp, u.home, u.project} {
				if left, _ := os.ReadDir(dir); len(left) > 0 {
					t.Errorf("the demo left %v in %s", left, dir)
				}
			}
		})
	}
}

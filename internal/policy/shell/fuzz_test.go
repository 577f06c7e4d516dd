package shell_test

import (
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"belay/internal/policy/shell"
)

// No script is run: they are only read.
func FuzzNothingHidesTheNextCommand(f *testing.F) {
	for _, script := range []string{
		`cd web && timeout 60 npm test -- --run 2>&1 | tail -20`, `git -c a=b push -f; f() { env -S 'ls {a,b}'; }`,
		"bash -c 'cat <<E\n$(ls)\nE'", `find . -exec xargs -I {} sed -i s/a/b/ {} \;`, `x=${y:-$'\x41'} chmod +x ~/"$z"/*`,
		`()${ ''&}`,
	} {
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		const last = "curl example.test"
		script += "\n" + last
		r, err := shell.Analyze(script, project())
		if err != nil {
			return
		}
		if r.Program != "" && r.Denied == "" || r.GitWrite && r.BeyondGit == "" && (r.Opaque || r.Computed) {
			t.Errorf("the report contradicts itself: %+v", r)
		}
		file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
		if err != nil || len(file.Stmts) == 0 {
			return
		}
		if stands := int(file.Stmts[len(file.Stmts)-1].Pos().Offset()) == len(script)-len(last); stands && r.Denied == "" {
			t.Errorf("the last line was not denied: %+v", r)
		}
	})
}

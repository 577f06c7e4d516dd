package tools

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"belay/internal/testkit"
	"belay/internal/workspace"
)

func TestGrepCannotGuessASecret(t *testing.T) {
	padding := strings.Repeat("- ", 250)
	r := newRig(t, files{"a.txt": "name=x\nkey=" + fakeKey + "\n", "long.txt": padding + fakeKey + padding + "name=x\n"})
	for _, form := range []string{`%s`, `%s|REDACTED`, `%s|key=\[`, `%s|\[\w+:`, `key=(%s|\[)`, `%s|=\B`, `%s|name=x$`, `%s|\n|DACT`, `.*(%s|name)`} {
		for _, a := range []args{{}, {"context": 1}, {"files_only": true}, {"ignore_case": true}} {
			a["pattern"] = fmt.Sprintf(form, fakeKey[:4])
			right := r.call("grep", a)
			a["pattern"] = fmt.Sprintf(form, "q7Zx")
			if wrong := r.call("grep", a); right != wrong || strings.Contains(right, fakeKey[4:]) {
				t.Errorf("%v: a right guess gives %q, and a wrong one %q", a, right, wrong)
			}
		}
	}
	r.expect("grep", args{"pattern": "key=.+"}, "a.txt:2:key=[REDACTED:")
	r.expect("grep", args{"pattern": "name", "context": 1}, "a.txt-2-key=[REDACTED:")
}

func TestAWindowShowsNoPartOfASecret(t *testing.T) {
	for _, gap := range []int{80, 90, 190, 200} {
		spaces := strings.Repeat(" ", gap)
		r := newRig(t, files{"f": strings.Repeat("- ", 250) + fakeKey + spaces + "hit" + spaces + fakeKey + " end\n"})
		got := r.expect("grep", args{"pattern": "hit"}, "hit")
		if strings.Contains(got, fakeKey[:4]) || strings.Contains(got, fakeKey[len(fakeKey)-4:]) {
			t.Errorf("got %q", got)
		}
	}
}

func TestGrepArguments(t *testing.T) {
	r := newRig(t, files{"a": "hit\n2\n3\n4\nhit\nhit\n7\n8\nhit\n10\n11\n", "b": "\r\nHit\r\nhit", "c": "Été\n"})
	for _, c := range []struct {
		args args
		want string
	}{
		{args{"pattern": "hit", "context": 1}, "a:1:hit\na-2-2\n--\na-4-4\na:5:hit\na:6:hit\na-7-7\na-8-8\na:9:hit\na-10-10\n--\nb-2-Hit\nb:3:hit\n"},
		{args{"pattern": "Hit", "context": 9}, "b-1-\nb:2:Hit\nb-3-hit\n"},
		{args{"pattern": "^(2|11)$", "context": 2}, "a-1-hit\na:2:2\na-3-3\na-4-4\n--\na-9-hit\na-10-10\na:11:11\n"},
		{args{"pattern": "^(2|8)$", "context": 0}, "a:2:2\na:8:8\n"},
		{args{"pattern": "hit", "files_only": true, "context": 1}, "a\nb\n"},
		{args{"pattern": "absent", "files_only": true}, "No line matches."},
		{args{"pattern": "éTÉ|HIT", "ignore_case": true, "include": "!a"}, "b:2:Hit\nb:3:hit\nc:1:Été\n"},
	} {
		if got := r.call("grep", c.args); got != c.want {
			t.Errorf("%v: got %q, want %q", c.args, got, c.want)
		}
	}
}

func TestGrepShowsTheMatchInALongLine(t *testing.T) {
	for _, column := range []int{0, 99, 210, 298, 500, 5000} {
		for _, filler := range []string{"x", "€"} {
			r := newRig(t, files{"f": strings.Repeat(filler, column) + "needle" + strings.Repeat(filler, 900)})
			for _, pattern := range []string{"needle", ".*needle.*", "(?i)^.*NEEDLE", "[d-n]{6}"} {
				got := r.expect("grep", args{"pattern": pattern}, "needle")
				cutAtStart := column*len(filler) > excerptLead
				if len(got) > 400 || !utf8.ValidString(got) || strings.HasPrefix(got, "f:1:[line cut] …") != cutAtStart {
					t.Errorf("%s at column %d: got %q", pattern, column, got)
				}
			}
		}
	}
}

func TestGrepSaysHowToMendAPattern(t *testing.T) {
	r := newRig(t, nil)
	for pattern, want := range map[string]string{
		`foo(`: "use `foo\\(`", `a[0`: "use `a\\[0`", `c++`: "use `c\\+\\+`", `*.go`: "Write .* for any text",
		`a(?!b)`: "no lookahead", `(?<=a)b`: "no lookahead", `(a)\1`: "no backreferences",
	} {
		r.expect("grep", args{"pattern": pattern, "ignore_case": true}, want)
	}
}

func TestGrepKeepsItsOrderAndStopsAtItsBudget(t *testing.T) {
	project, want := files{"utf16.txt": "\xff\xfeo\x00n\x00e\x00\n\x00"}, ""
	for i := range 400 {
		name := fmt.Sprintf("d%d/f%03d", i/100, i)
		project[name], want = "hit\n", want+name+":1:hit\n"
	}
	r := newRig(t, project)
	got, rest, _ := strings.Cut(r.call("grep", args{"pattern": "hit"}), "[There is more.")
	if len(got) < r.Budget/2 || !strings.HasPrefix(want, got) || rest == "" {
		t.Errorf("got\n%s%s", got, rest)
	}
	r.expect("grep", args{"pattern": "^one$"}, "utf16.txt:1:one")
}

// BenchmarkSearch searches the Go distribution's source, and has ripgrep do the
// same. The budget is so large that no search ends early.
func BenchmarkSearch(b *testing.B) {
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	if _, missing := exec.LookPath("rg"); err != nil || missing != nil {
		testkit.Missing(b, "ripgrep")
	}
	source, _ := filepath.EvalSymlinks(filepath.Join(strings.TrimSpace(string(goroot)), "src"))
	r := newRig(b, nil)
	r.Workspace, r.Budget = workspace.New([]string{source}, nil), 1<<30
	for _, c := range []struct{ tool, pattern string }{
		{"grep", `NotInThisTree`},
		{"grep", `ErrShortWrite`},
		{"grep", `(?i)shortwrite`},
		{"grep", `func \w+Handler\(`},
		{"grep", `WriteTimeout|IdleTimeout|KeepAlivePeriod`},
		{"grep", `errors\.New\("[a-z]+: invalid`},
		{"glob_files", `**/*_linux.go`},
		{"glob_files", `net/http/**/*.go`},
	} {
		b.Run(c.tool+" "+strings.ReplaceAll(c.pattern, "/", "∕"), func(b *testing.B) {
			flags := map[string][]string{"grep": {"-n", "-e"}, "glob_files": {"--files", "-g"}}[c.tool]
			var ours, theirs time.Duration
			for b.Loop() {
				began := time.Now()
				got := r.call(c.tool, args{"pattern": c.pattern})
				ours, began = ours+time.Since(began), time.Now()
				rg := exec.Command("rg", append(append([]string{"--hidden", "--no-config"}, flags...), c.pattern, ".")...)
				rg.Dir = source
				want, _ := rg.Output()
				theirs += time.Since(began)
				if n, m := strings.Count(got, "\n"), strings.Count(string(want), "\n"); n != m {
					b.Fatalf("we list %d lines, and ripgrep %d", n, m)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(ours.Seconds()*1000/float64(b.N), "ms")
			b.ReportMetric(ours.Seconds()/theirs.Seconds(), "x-ripgrep")
		})
	}
}

package tools

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"belay/internal/secrets"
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

func TestGrepCannotGuessASecretThatIsKnownByTheLineBefore(t *testing.T) {
	r := newRig(t, files{"a.js": "const apiKey =\n  \"q8Zt3Lw9Xc2Vb7Nm4Kd6Hs1P\";\n"})
	for _, guess := range []string{"q8Zt", "q8Zu"} {
		r.expect("grep", args{"pattern": `\W";|` + guess}, `a.js:2:  "[REDACTED:`)
	}
}

// secretiveFiles makes up files of code, most of which hold secrets, each with the letters Qz in it.
func secretiveFiles(random *rand.Rand) files {
	secret := func(length int) string {
		text := "7Qz"
		for len(text) < length {
			text += string([]byte{byte('A' + random.IntN(16)), byte('a' + random.IntN(25)), byte('0' + random.IntN(10))})
		}
		return text[:length]
	}
	project := files{}
	for i := range 20 {
		lines := []string{
			"", "port = 54321", "\tname := GetName(x)\r", "// Été, 12345", `key="plain";`, "  ]", "[REDACTED:0123abcd]",
			`token="ghp_` + secret(36) + `";`, "const apiKey =\n  \"" + secret(24) + `";`, "db://app:" + secret(12) + "@host 54321",
			"-----BEGIN PRIVATE" + " KEY-----\n  " + secret(64) + "\n  " + secret(64) + "\n-----END PRIVATE KEY-----",
		}
		for range 1 + random.IntN(4) {
			project[fmt.Sprintf("f%02d", i)] += lines[random.IntN(len(lines))] + "\n"
		}
	}
	return project
}

// Grep redacts few of the files, and uses package regexp on few of the lines. This holds it to doing both to all.
func TestGrepListsWhatMatchesInTheRedactedText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	project := secretiveFiles(random)
	r := newRig(t, nil)
	grep := func(pattern string) (lines []string) {
		q, err := newQuery(pattern, false)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range slices.Sorted(maps.Keys(project)) {
			lines = append(lines, r.search(q, filepath.Join(r.root, name), []byte(project[name]), nil)...)
		}
		return lines
	}
	shown := files{}
	for name, text := range project {
		if shown[name] = r.Vault.Redact(text); strings.Contains(shown[name], "Qz") {
			t.Fatalf("a secret is not recognised in %q", text)
		}
	}
	parts := strings.Fields(`\d{5} \w+ \W \S+ . .* [^"]+ [A-Z][a-z]+ [A-Z]{8} \s+ \b \B ^ $ " ; = \[ \] \( @ (?i:key) É |`)
	for range 100 {
		picked := make([]string, 1+random.IntN(3))
		for i := range picked {
			picked[i] = parts[random.IntN(len(parts))]
		}
		pattern := strings.Join(picked, "")
		got, re := grep(pattern), regexp.MustCompile(pattern)
		for name, text := range shown {
			for i, line := range slices.Collect(strings.Lines(text)) {
				line = strings.TrimRight(line, "\r\n")
				listed, matches := slices.Contains(got, fmt.Sprintf("%s:%d:%s", name, i+1, line)), re.MatchString(line)
				// A match that needs the very letters of a placeholder may be left out.
				due := matches && re.MatchString(secrets.ReplacePlaceholders(line, "\x00"))
				if listed && !matches || due && !listed {
					t.Errorf("%s: whether %q is listed is %v", pattern, line, listed)
				}
			}
		}
		if right, wrong := grep(pattern+"|7Qz"), grep(pattern+"|7Qy"); !slices.Equal(right, wrong) {
			t.Errorf("%s: a right guess gives %q, and a wrong one %q", pattern, right, wrong)
		}
	}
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
		{"grep", `func .*Foo\w+\(`},
		{"grep", `[A-Z]{12}\d`},
		{"grep", `^\s+\w{40}\s`},
		{"grep", `\d{5}`},
		{"grep", `[A-Z][a-z]+[A-Z]\w+\(`},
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
				// A few matches lie within the keys of Go's tests, which we do not search.
				if n, m := strings.Count(got, "\n"), strings.Count(string(want), "\n"); n > m || n < m-m/1000 {
					b.Fatalf("we list %d lines, and ripgrep %d", n, m)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(ours.Seconds()*1000/float64(b.N), "ms")
			b.ReportMetric(ours.Seconds()/theirs.Seconds(), "x-ripgrep")
		})
	}
}

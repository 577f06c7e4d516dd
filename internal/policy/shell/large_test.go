package shell

import (
	"strings"
	"testing"

	"belay/internal/testkit"
)

// megabyte repeats part until the text has about 1 MB.
func megabyte(part string) string { return strings.Repeat(part, (1<<20)/len(part)) }

func TestALargeScriptIsJudgedToItsEnd(t *testing.T) {
	testkit.Slow(t)
	for name, script := range map[string]string{
		"a here-document":      "cat > f <<'EOF'\n" + megabyte("sudo is only text here\n") + "EOF",
		"one with variables":   "cat > f <<EOF\n" + megabyte("some $text and ${more}\n") + "EOF",
		"a long quoted string": `echo "` + megabyte("a $b ") + `"`,
		"many lines":           megabyte("echo a line\n"),
	} {
		report, err := Analyze(script+"\nwget example.com", Options{Denied: DeniedPrograms()})
		if err != nil || report.Program != "wget" || report.Computed {
			t.Errorf("%s: denied %q, computed %v, %v", name, report.Denied, report.Computed, err)
		}
	}
}

func TestWhatWouldTakeTooLongToJudgeCountsAsComputed(t *testing.T) {
	for name, script := range map[string]string{
		"shells that share an input": "{ " + strings.Repeat("sh; ", 1000) + "} <<'EOF'\n#" + megabyte("a") + "\nEOF",
		"braces in a long word":      "echo {1..2000}" + megabyte("a"),
		"nested substitutions":       strings.Repeat("echo $(", 20) + "echo " + megabyte("a") + strings.Repeat(")", 20),
		"nested functions":           strings.Repeat("f() { ", 20) + "echo " + megabyte("a") + strings.Repeat("; }", 20),
		"ever deeper folders":        strings.Repeat("cd a; ", 3000),
		"actions for many folders":   "find " + strings.Repeat("a ", 20_000) + strings.Repeat("-exec ls {} + ", 20_000),
	} {
		report, err := Analyze(script, Options{})
		if err != nil || !report.Computed {
			t.Errorf("%s: computed %v, %v", name, report.Computed, err)
		}
	}
}

func TestNoRuleCoversAScriptOfVeryManyCommands(t *testing.T) {
	for count, want := range map[int]bool{maxCommands: false, maxCommands + 1: true} {
		report, err := Analyze(strings.Repeat("make\n", count), Options{})
		if err != nil || report.Opaque != want {
			t.Errorf("%d commands: opaque %v, %v", count, report.Opaque, err)
		}
	}
}

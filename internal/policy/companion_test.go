package policy

import "testing"

func TestOnlyACommandThatSurelyChangesNothingNeedsNoRuleOfItsOwn(t *testing.T) {
	for script, want := range map[string]Verdict{
		"make | awk '{print $1}' | sort | uniq -c": Allow,
		"make && git status -s":                    Allow,
		"git commit -m x && git log | head":        Allow,
		"make; git -c core.fsmonitor=./x status":   Ask,
		`make; awk "BEGIN{sys${x}tem(1)}"`:         Ask,
		"make; uniq {b,a.txt}":                     Ask,
		"make; sort {-oa.txt,b}":                   Ask,
		"make; sort *":                             Ask,
	} {
		if d := Decide(run(script), confined(Default, "make", "git commit")); d.Verdict != want {
			t.Errorf("%s: %+v, want %s", script, d, want)
		}
	}
}

func TestWithNoSandboxARuleCoversNoReadingOfOtherFiles(t *testing.T) {
	s := in(Default, "make +nosandbox")
	s.Sandboxed = false
	for script, want := range map[string]Verdict{
		"make 2>&1 | grep -v ok | tail -n 20": Allow,
		"make && echo done":                   Allow,
		"make && cat ~/notes":                 Ask,
		"make; tail -n 5 ../notes":            Ask,
		"make; grep -r x":                     Ask,
		"make; grep {x,notes}":                Ask,
		"make; echo $KEY":                     Ask,
	} {
		if d := Decide(run(script), s); d.Verdict != want {
			t.Errorf("%s: %+v, want %s", script, d, want)
		}
	}
}

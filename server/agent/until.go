package agent

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"belay/internal/chat"
	"belay/internal/plain"
	"belay/internal/policy"
	"belay/server/agent/markup"
	"belay/server/agent/record"
)

// A turn with a check goes on until that passes. Belay runs it, so the model's word counts for nothing.

// maxIdleChecks is how often in a row the model may answer a failed check without doing anything.
const maxIdleChecks = 2

// A check is the state of a turn's check.
type check struct {
	chat.Check
	calls int // those that the session had made at the last run
	idle  int // the runs in a row before which it had made no more
}

// runCheck runs the turn's check, if it has one, and tells the model of a failure. It
// reports whether the turn may end. Its error may be a [limit].
func (t *turn) runCheck(ctx context.Context) (passed bool, err error) {
	c := t.check
	if c == nil {
		return true, nil
	}
	if t.mode() == policy.Plan { // The user chose it during the turn. A check may write, and the model can fix nothing.
		return false, &limit{text: "The check does not run in plan mode."}
	}
	output, passed, err := t.gate.RunCheck(ctx, c.Command, t.prompt.Budget(1))
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return false, err
	}
	if c.Runs > 0 && c.calls == t.record.ToolCalls {
		c.idle++
	} else {
		c.idle = 0
	}
	c.Passed, c.Runs, c.calls = passed, c.Runs+1, t.record.ToolCalls
	if passed {
		return true, nil
	}

	err = t.record.Commit(record.Entry(chat.User, markup.Wrap("attachment", output, "about", "the output of the check")+"\n"+
		markup.Note("The user's check still fails. Find the cause and fix it. Do not weaken the check or its tests.")))
	switch {
	case err != nil:
		return false, err
	case c.Runs >= t.settings.MaxChecks:
		return false, &limit{text: fmt.Sprintf("The check has failed %s (max-checks).", plain.Count(c.Runs, "time"))}
	case c.idle >= maxIdleChecks:
		return false, &limit{text: "The check fails, and the model does nothing more about it."}
	}
	return false, nil
}

// reportCheck returns the result of the turn's check, if it had one, and tells the user.
func (t *turn) reportCheck() *chat.Check {
	if t.check == nil {
		return nil
	}
	result := t.check.Check
	result.ChangedTests = testsAmong(t.changed, result.Command)
	t.user.Notify("%s", result)
	return &result
}

// testsAmong returns those of some files that are tests, or that may decide what a check does.
func testsAmong(names []string, command string) []string {
	usual := regexp.MustCompile(`(?i)(^|/)(tests?|specs?|__tests__|__snapshots__|testdata|fixtures)/|` +
		`(^|[/._-])(tests?|specs?)[._-][^/]*$|(?-i:[a-z](Tests?|Spec)\.\w+$)|\.snap$|` +
		`(^|/)(conftest\.py|pytest\.ini|tox\.ini|noxfile\.py|setup\.cfg|pyproject\.toml|package\.json|makefile|justfile|(jest|vitest|playwright)\.config\.\w+)$`)
	words := strings.FieldsFunc(command, func(r rune) bool { return strings.ContainsRune(" \t\n'\";&|()<>=", r) })
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		name = strings.ReplaceAll(name, `\`, "/")
		return !usual.MatchString(name) && !slices.ContainsFunc(words, func(word string) bool { return path.Clean(word) == name })
	})
}

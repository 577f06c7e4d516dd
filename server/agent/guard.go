package agent

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"belay/internal/audit"
	"belay/internal/chat"
	"belay/internal/policy"
	"belay/sandbox"
)

// admits returns the test for the protected paths that a command may create. It
// is called before the command runs.
func (t *turn) admits(ctx context.Context, command *policy.Command) func(path string) bool {
	return func(path string) bool {
		// The user allowed this use of git, so what it checks out or clones may stay.
		return command.GitWrite() && (filepath.Base(path) == ".git" || t.workspace.Tracked(context.WithoutCancel(ctx), path))
	}
}

// guard learns the project's secrets from the latest scan, and works out how
// commands may see the project.
func (t *turn) guard(ctx context.Context) error {
	survey := t.tracker.Survey()
	if t.locked = survey.Oversized; len(t.locked) > 0 {
		rules, err := t.rules()
		if err != nil {
			return err
		}
		t.locked = slices.DeleteFunc(t.locked, func(path string) bool { return hasRule(rules, policy.Rule{Path: t.workspace.Name(path)}) })
	}
	t.env.Protected = survey.Protected
	t.env.View = sandbox.View{ReadOnly: slices.Concat(survey.Protected, t.locked), Masked: t.mask(ctx, survey.Dotenv)}
	return nil
}

// mask learns the secrets in .env files, and returns what commands see of those
// that hold any and are not tracked.
func (t *turn) mask(ctx context.Context, paths []string) map[string][]byte {
	masked := map[string][]byte{}
	for _, path := range paths {
		f, err := t.workspace.ReadSaved(path)
		if err != nil {
			continue // then no command can read it either
		}
		hidden := t.env.Show(path, f.Text)
		if hidden == f.Text || t.set.UnmaskDotenv {
			continue
		}
		if _, asked := t.tracked[f.Path]; !asked {
			t.tracked[f.Path] = t.workspace.Tracked(ctx, f.Path)
		}
		if f.Text = hidden; !t.tracked[f.Path] {
			masked[f.Path] = f.Bytes()
		}
	}
	return masked
}

// offerLocked asks for the oversized paths that a command has failed to change,
// and tells the model the answers.
func (t *turn) offerLocked(ctx context.Context, locked []string, output string) (report string) {
	for _, path := range locked {
		if !refusedWrite(output, filepath.Base(path)) {
			continue
		}
		rule := policy.Rule{Path: t.workspace.Name(path)}
		reason := rule.Path + " is too large for undo to bring back, so it is read-only to commands"
		answer, err := t.decide(ctx, chat.Ask{
			Title: "Let commands change " + rule.Path, Reason: "Belay asks because " + reason + ".",
			Options: []string{chat.Allow, chat.AllowAlways, chat.Deny},
		}, reason, rule.Flag())
		t.stored.record("permission_decision", audit.Fields{"unlock": rule.Path, "reason": reason, "answer": answer, "allowed": err == nil})
		if answer == chat.Allow {
			answer = chat.AllowSession // once would be used up already
		}
		if err = cmp.Or(err, t.grant(answer, []policy.Rule{rule})); err != nil {
			report += fmt.Sprintf("\n[%s is read-only for its size. %v]", rule.Path, err)
		} else {
			report += fmt.Sprintf("\n[%s was read-only. The user has lifted that: run the command again.]", rule.Path)
		}
	}
	return report
}

// refusedWrite reports whether a line of output says that a name is read-only.
func refusedWrite(output, name string) bool {
	for line := range strings.Lines(output) {
		lower := strings.ToLower(line)
		if strings.Contains(line, name) && (strings.Contains(lower, "read-only file system") || strings.Contains(lower, "resource busy")) {
			return true
		}
	}
	return false
}

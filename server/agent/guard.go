package agent

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belay/internal/audit"
	"belay/internal/chat"
	"belay/internal/policy"
	"belay/internal/secrets"
	"belay/internal/workspace"
	"belay/sandbox"
)

// admits returns the test for the protected paths that a command may create. It
// is called before the command runs.
func (t *turn) admits(ctx context.Context, command *policy.Command) func(path string) bool {
	if !command.GitWrite() {
		return nil
	}
	// The user allowed this use of git, so what it checks out or clones may stay,
	// but not what the line itself has put together.
	before, r := t.workspace.Commits(ctx), command.Report
	moves := slices.ContainsFunc(r.GitPaths, func(path string) bool { return strings.HasSuffix(path, "/") })
	fetched := r.GitFetch && !r.GitBlind && !moves // a line can fetch its own commit
	return func(path string) bool {
		return filepath.Base(path) == ".git" || t.workspace.Committed(context.WithoutCancel(ctx), path, before, fetched)
	}
}

// guard learns the project's secrets from the latest scan, and works out how
// commands may see the project.
func (t *turn) guard(ctx context.Context) error {
	survey := t.recorder.tracker.Survey()
	if t.locked = survey.Oversized; len(t.locked) > 0 {
		rules, err := t.rules()
		if err != nil {
			return err
		}
		t.locked = slices.DeleteFunc(t.locked, func(path string) bool { return hasRule(rules, policy.Rule{Path: t.workspace.Name(path)}) })
	}
	t.env.Protected = survey.Protected
	// Only what exists can be mounted. The rest is taken out if a command makes it.
	existing := slices.DeleteFunc(slices.Clone(survey.Protected), func(path string) bool {
		_, err := os.Lstat(path)
		return err != nil
	})
	t.env.View = sandbox.View{ReadOnly: append(existing, t.locked...), Masked: t.mask(ctx, survey.Dotenv)}
	return nil
}

// mask learns the secrets in .env files, and returns what commands see of those
// that hold any which they could not get from git.
func (t *turn) mask(ctx context.Context, paths []string) map[string][]byte {
	masked := map[string][]byte{}
	for _, f := range t.learn(t.vault, paths) {
		hidden := t.vault.Redact(f.Text)
		if hidden == f.Text || t.set.UnmaskDotenv {
			continue
		}
		if _, asked := t.staged[f.Path]; !asked {
			t.staged[f.Path] = t.workspace.Staged(ctx, f.Path)
		}
		if !t.vault.AllIn(f.Text, t.staged[f.Path]) {
			f.Text = hidden
			masked[f.Path] = f.Bytes()
		}
	}
	return masked
}

// learn teaches a vault the secrets in .env files, and returns those of the files
// that are in the project. In a worktree, one often links to the main checkout's.
func (a *Agent) learn(vault *secrets.Vault, paths []string) (inside []workspace.File) {
	for _, path := range paths {
		f, err := a.workspace.ReadSaved(path)
		if err == nil {
			inside = append(inside, f)
		} else if f, err = a.workspace.ReadAnywhere(path); err != nil {
			continue
		}
		vault.Learn([]byte(f.Text))
	}
	return inside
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

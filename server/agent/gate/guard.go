package gate

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"belay/internal/audit"
	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/policy"
	"belay/internal/secrets"
	"belay/internal/snapshot"
	"belay/internal/workspace"
	"belay/sandbox"
	"belay/server/agent/user"
)

// A guard is what the latest scan of the project means for calls. It changes only while
// no call is running.
type guard struct {
	protected []string
	view      sandbox.View
	locked    []string          // the oversized paths that are read-only to commands
	staged    map[string]string // what git holds of each .env file
	dotenv    []workspace.File  // the .env files as they were when the view was made
}

// Protected returns the paths that steer Belay or other programs.
func (g *guard) Protected() []string { return g.protected }

// View returns how the project is to look to the next command.
func (g *guard) View() sandbox.View { return g.view }

// UpdateGuard learns the project's secrets from the latest scan, and works out how
// commands may see the project.
func (g *Gate) UpdateGuard(ctx context.Context) error {
	survey := g.Checkpoints.Survey()
	g.protected, g.locked = survey.Protected, survey.Oversized
	if len(g.locked) > 0 {
		rules, err := g.rules()
		if err != nil {
			return err
		}
		g.locked = slices.DeleteFunc(g.locked, func(path string) bool { return policy.HasRule(rules, policy.Rule{Path: g.Env.Workspace.Name(path)}) })
	}
	g.setView(ctx, g.Env.Workspace, g.Env.Vault, survey, g.Settings)
	g.warnOfUnguarded()
	return nil
}

// ViewOf returns how the project is to look to a program that runs beside the session.
func ViewOf(ctx context.Context, ws *workspace.Workspace, vault *secrets.Vault, survey snapshot.Survey, set config.Settings) sandbox.View {
	g := guard{staged: map[string]string{}, locked: survey.Oversized}
	g.setView(ctx, ws, vault, survey, set)
	return g.view
}

func (g *guard) setView(ctx context.Context, ws *workspace.Workspace, vault *secrets.Vault, survey snapshot.Survey, set config.Settings) {
	// Only what exists can be mounted. The rest is quarantined if a command creates it.
	existing := slices.DeleteFunc(slices.Clone(survey.Protected), func(path string) bool {
		_, err := os.Lstat(path)
		return err != nil
	})
	g.view.ReadOnly = slices.Concat(existing, g.locked)
	files := LearnSecrets(ws, vault, survey.Dotenv)
	unchanged := slices.EqualFunc(files, g.dotenv, func(a, b workspace.File) bool { return a.Path == b.Path && a.Same(b) })
	if !unchanged && !set.UnmaskDotenv { // To mask a large file again would slow every command.
		g.dotenv, g.view.Masked = files, g.mask(ctx, ws, vault, files)
	}
}

// warnOfUnguarded tells the user of the paths that the sandbox cannot guard in every spelling.
func (g *Gate) warnOfUnguarded() {
	const most = 5
	paths := g.Sandbox.Unguarded(g.view)
	if len(paths) == 0 {
		return
	}
	var names []string
	for _, path := range paths[:min(len(paths), most)] {
		names = append(names, g.Env.Workspace.Name(path))
	}
	if len(paths) > most {
		names = append(names, fmt.Sprintf("%d more", len(paths)-most))
	}
	g.User.NotifyOnce(fmt.Sprintf("This project's folder ignores case, so a hostile command may get around the guard on %s, by spelling them otherwise. "+
		"To rule that out, keep the project on a file system that tells cases apart.", strings.Join(names, ", ")))
}

// mask returns what commands are to see of the .env files that hold a secret which git does not.
func (g *guard) mask(ctx context.Context, ws *workspace.Workspace, vault *secrets.Vault, files []workspace.File) map[string][]byte {
	masked := map[string][]byte{}
	for _, f := range files {
		hidden := vault.Redact(f.Text)
		if hidden == f.Text {
			continue
		}
		if _, known := g.staged[f.Path]; !known {
			g.staged[f.Path] = ws.Staged(ctx, f.Path)
		}
		if !vault.AllIn(f.Text, g.staged[f.Path]) {
			f.Text = secrets.ForPrograms(hidden)
			masked[f.Path] = f.Bytes()
		}
	}
	return masked
}

// LearnSecrets teaches a vault the secrets in .env files, and returns those of the files
// that are in the project. In a worktree, one often links to the main checkout's.
func LearnSecrets(ws *workspace.Workspace, vault *secrets.Vault, paths []string) (inside []workspace.File) {
	for _, path := range paths {
		f, err := ws.ReadSaved(path)
		if err == nil {
			inside = append(inside, f)
		} else {
			f, _ = ws.ReadAnywhere(path) // A file that cannot be read gives nothing away.
		}
		vault.Learn([]byte(f.Text))
	}
	return inside
}

// admitted returns the test for the protected paths that a command may create. It must
// be called before the command runs.
func (g *Gate) admitted(ctx context.Context, command *policy.Command) func(path string) bool {
	if !command.GitWrite() {
		return nil
	}
	// The user allowed this use of git, so what it checks out or clones may stay, but
	// not what the command itself has put together.
	ws, report := g.Env.Workspace, command.Report
	before := ws.Commits(ctx)
	moves := slices.ContainsFunc(report.GitPaths, func(path string) bool { return strings.HasSuffix(path, "/") })
	fetched := report.GitFetch && !report.GitBlind && !report.GitShared && !moves // A command can fetch its own commit.
	return func(path string) bool {
		if filepath.Base(path) == ".git" {
			return !report.GitShared || g.Sandbox.IsHarmlessRepository(context.WithoutCancel(ctx), path)
		}
		return ws.Committed(context.WithoutCancel(ctx), path, before, fetched)
	}
}

// offerToUnlock asks about the oversized paths that a command has failed to change, and
// returns the answers for the model.
func (g *Gate) offerToUnlock(ctx context.Context, locked []string, output string) (report string) {
	for _, path := range locked {
		if !refusedWrite(output, filepath.Base(path)) {
			continue
		}
		rule := policy.Rule{Path: g.Env.Workspace.Name(path)}
		answer, err := g.User.Permit(ctx, user.Request{
			Ask:  chat.Ask{Title: "Let commands change " + rule.Path, Options: []string{chat.Allow, chat.AllowAlways, chat.Deny}},
			Why:  rule.Path + " is too large for undo to bring back, so it is read-only to commands",
			Lift: rule.Flag(), Audit: audit.Fields{"unlock": rule.Path},
		})
		if answer == chat.Allow {
			answer = chat.AllowSession // The command has already failed, so the permission is for later ones.
		}
		if err == nil {
			err = g.grant(answer, []policy.Rule{rule})
		}
		if err != nil {
			report += fmt.Sprintf("\n[%s is read-only for its size. %v]", rule.Path, err)
		} else {
			report += fmt.Sprintf("\n[%s was read-only. The user has lifted that: run the command again.]", rule.Path)
		}
	}
	return report
}

// refusedWrite reports whether a line of output says that a name is read-only.
func refusedWrite(output, name string) bool {
	refusal := regexp.MustCompile(`(?i)read-only file system|resource busy|operation not permitted`)
	for line := range strings.Lines(output) {
		if strings.Contains(line, name) && refusal.MatchString(line) {
			return true
		}
	}
	return false
}

package tools

import (
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"belay/internal/chat"
	"belay/internal/filetree"
	"belay/internal/policy"
	"belay/internal/policy/shell"
	"belay/internal/secrets"
	"belay/internal/workspace"
	"belay/sandbox"
)

// An Env is what a call works with. Each call gets a copy of its own, whose fields
// it only reads.
type Env struct {
	Workspace *workspace.Workspace
	Vault     *secrets.Vault
	User      User
	Guard     Guard
	Memory    Memory
	Shell     Shell
	Web       Web
	// AskForServer asks on behalf of an MCP server, while a request to it runs. It denies if no one is there.
	AskForServer func(context.Context, chat.Ask) (chat.Answer, error)
	// LearnTokens tells the vault of the tokens that a request to an MCP server has renewed.
	LearnTokens func()
	// Journal records each edit before it is made.
	Journal workspace.Journal
	// Selection is what the user asked to have edited, if anything.
	Selection *Selection
	Seen      *Seen

	// Budget is the size in bytes that the call's result should stay within.
	Budget int
	// Output receives the output of the call's command as it comes.
	Output io.Writer
	// Connect, if set, gives the call's command a way out of the sandbox's own network. It calls
	// pause while the command waits for the user.
	Connect func(command *policy.Command, pause func() (resume func())) (*sandbox.Link, ConnectionReport)
}

// A ConnectionReport returns what the model should know of a command's connections, and has not been
// told yet. A background command keeps it for the rest of the session, so it must not refer to the turn.
type ConnectionReport func(commandFailed bool) string

// A Shell is how and where commands run.
type Shell struct {
	Sandbox Sandbox
	// Confined reports that the sandbox can make the project read-only.
	Confined bool
	Options  shell.Options
	// Timeout is a command's time unless its call says otherwise, and MaxTimeout the
	// most that a call may say.
	Timeout, MaxTimeout time.Duration
	Jobs                *Jobs
}

// A Guard knows what the latest scan of the project found.
type Guard interface {
	// Protected returns the paths that steer Belay or other programs.
	Protected() []string
	// View returns how the project is to look to the next command.
	View() sandbox.View
}

// A User is someone to ask and to tell.
type User interface {
	Ask(context.Context, chat.Ask) (chat.Answer, error)
	Emit(chat.Event)
}

// A Sandbox runs commands.
type Sandbox interface {
	Run(ctx context.Context, cmd sandbox.Command, out io.Writer) (exit int, err error)
	Explain(cmd sandbox.Command, exit int, output string) string
	// These reach the scratch files and the dependency source that commands see.
	Shares(path string) bool
	IsScratch(path string) bool
	ReadFile(ctx context.Context, view sandbox.View, path string) (sandbox.File, error)
	WriteScratch(path string, data []byte) error
}

// Show returns text from a file as the model may see it. Tools search and edit
// this view, not the file, so that no match or mismatch gives a secret away.
func (e *Env) Show(path, text string) string {
	if isDotenv(path) {
		e.Vault.Learn([]byte(text))
	}
	return e.Vault.Redact(text)
}

// protects reports whether a path, which is free of links, is protected in any spelling.
func (e *Env) protects(path string) bool {
	folded := foldPath(path)
	return e.Workspace.Protected(path) ||
		slices.ContainsFunc(e.Guard.Protected(), func(other string) bool { return filetree.Within(folded, foldPath(other)) })
}

// foldPath applies [policy.Fold] to each name in a path.
func foldPath(path string) string {
	names := strings.Split(path, string(filepath.Separator))
	for i, name := range names {
		names[i] = policy.Fold(name)
	}
	return strings.Join(names, string(filepath.Separator))
}

// isDotenv reports whether a path names a .env file in any spelling.
func isDotenv(path string) bool { return secrets.IsDotenv(policy.Fold(filepath.Base(path))) }

package tools

import (
	"context"
	"hash/maphash"
	"io"
	"path/filepath"
	"time"

	"belay/internal/chat"
	"belay/internal/policy/shell"
	"belay/internal/secrets"
	"belay/internal/workspace"
	"belay/memory"
	"belay/sandbox"
)

// An Env is what tools work with during one turn.
type Env struct {
	Workspace *workspace.Workspace
	Vault     *secrets.Vault
	User      User
	// Budget is the size in bytes that a result should stay within.
	Budget int
	Plan   *memory.Plan
	Memory Memory

	// Journal records each edit before it is made.
	Journal workspace.Journal
	// Selection is what the user asked to have edited, if anything.
	Selection *Selection
	Seen      *Seen
	// Protected are the protected paths that exist, and what they link to.
	Protected []string

	Sandbox Sandbox
	// View is how the project is to look to the next command.
	View    sandbox.View
	Shell   shell.Options
	Timeout time.Duration
	Jobs    *Jobs
	// Live receives the output of the running command as it comes.
	Live io.Writer

	Web Web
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
}

// Show returns text from a file as the model may see it. Tools search and edit
// this view, not the file, so that no match or mismatch gives a secret away.
func (e *Env) Show(path, text string) string {
	if secrets.IsDotenv(filepath.Base(path)) {
		e.Vault.Learn([]byte(text))
	}
	return e.Vault.Redact(text)
}

// Seen remembers how files stood when the model last saw them.
type Seen struct {
	seed maphash.Seed
	sums map[string]uint64
}

// NewSeen returns a Seen that has seen nothing.
func NewSeen() *Seen { return &Seen{seed: maphash.MakeSeed(), sums: map[string]uint64{}} }

// Note records that the model knows a file to have this text.
func (s *Seen) Note(path, text string) { s.sums[path] = maphash.String(s.seed, text) }

func (s *Seen) has(path, text string) bool {
	sum, ok := s.sums[path]
	return ok && sum == maphash.String(s.seed, text)
}

// through returns r, and a function that notes all that was read from it.
func (s *Seen) through(path string, r io.Reader) (io.Reader, func()) {
	var h maphash.Hash
	h.SetSeed(s.seed)
	return io.TeeReader(r, &h), func() { s.sums[path] = h.Sum64() }
}

package agent

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"
	"unicode"

	"belay/internal/chat"
	"belay/internal/plain"
	"belay/internal/policy"
	"belay/memory"
	"belay/sandbox"
)

// The model is told where it is in two parts. The project's files and git status are
// told once, as a session begins. The environment is told again whenever it has changed.

const environmentTag = `<belay_note about="environment"`

// describeEnvironment returns the date, the system, the folders and what is allowed.
func (t *turn) describeEnvironment() string {
	system := runtime.GOOS
	if t.sandbox.Kind() == sandbox.Docker {
		system = "linux, in the image " + t.sandbox.String()
	}
	text := fmt.Sprintf("Today is %s. The system is %s.\n", time.Now().Format(time.DateOnly), system)
	if roots := t.workspace.Roots(); t.small() && len(roots) == 1 { // it would copy a long path, and get it wrong
		text += "Paths are relative to the project's top, where commands start."
	} else {
		text += "The project is in " + strings.Join(roots, " and ") + ". Relative paths and commands start there."
	}
	if folder := t.startFolder(); folder != "" {
		text += fmt.Sprintf(" The user is in its folder %s, and so most likely means that part.", plain.Line(t.workspace.Name(folder)))
	}
	text += fmt.Sprintf("\nThe mode is %s: %s.", t.set.Mode, allowedIn(t.set.Mode))
	if t.set.Mode != policy.Plan && t.tools.Has("run_bash") {
		text += " " + t.describeSandbox()
	}
	return wrap("belay_note", t.vault.Redact(text), "about", "environment")
}

func allowedIn(mode policy.Mode) string {
	switch mode {
	case policy.Plan:
		return "you can only read"
	case policy.Default:
		return "the user is asked about each edit and command"
	case policy.AcceptEdits:
		return "edits are made unasked, and the user is asked about each command"
	case policy.Auto:
		return "edits and ordinary commands run unasked"
	}
	return "nothing is asked, and what is dangerous is denied"
}

func (t *turn) describeSandbox() string {
	switch {
	case t.sandbox.Kind() == sandbox.None:
		return "Commands have no sandbox."
	case t.sandbox.Kind() == sandbox.External:
		return "Commands run in the container that Belay itself is in."
	}
	network := map[policy.Network]string{
		policy.NetworkNone: "no network", policy.NetworkAsk: "no network unless they ask", policy.NetworkBridge: "the network",
	}[t.set.Network]
	if t.small() { // told of /tmp, it would put new files there
		return "Commands are sandboxed, and have " + network + "."
	}
	return "Commands are sandboxed: they write only in the project and /tmp, and have " + network + "."
}

// startFolder returns the folder below the project's top where the user started, if any.
func (a *Agent) startFolder() string {
	folder, err := a.workspace.Resolve(a.folder)
	if err != nil || folder == a.workspace.Root() {
		return ""
	}
	return folder
}

// environmentChanged returns the note that tells the model its environment, unless
// the latest that it has says the same.
func (t *turn) environmentChanged() []memory.Entry {
	told := t.stored.Environment
	for _, e := range slices.Backward(t.stored.Entries[t.stored.Context.From:]) {
		if e.Role == chat.User && !e.Rewound && strings.HasPrefix(e.Text, environmentTag) {
			told = e.Text
			break
		}
	}
	if t.environment == "" || t.environment == told {
		return nil
	}
	return []memory.Entry{{Message: chat.Message{Role: chat.User, Text: t.environment}}}
}

// startGitStatus asks git in the background, and returns the function that waits for its lines.
func (a *Agent) startGitStatus(ctx context.Context) func() []string {
	done := make(chan struct{})
	var lines []string
	go func() {
		defer close(done)
		branch, changes, ok := a.workspace.Status(ctx)
		if branch != "" {
			lines = []string{"Branch: " + briefName(branch)}
		}
		switch {
		case ok && len(changes) == 0:
			lines = append(lines, "Status: clean")
		case ok:
			lines = append(lines, "Status: "+briefList(changes, 15))
		}
	}()
	return func() []string {
		<-done
		return lines
	}
}

// overview wraps lines that hold names from the project, if there are any.
func (t *turn) overview(kind string, lines []string) string {
	if lines == nil {
		return ""
	}
	text := t.vault.Redact(strings.Join(lines, "\n"))
	names := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(",:\n/", r) })
	t.stored.HasRead = t.stored.HasRead || slices.ContainsFunc(names, isWordy)
	return wrap("attachment", text, "kind", kind)
}

// listFiles names the files at the top of the project and where the user started. A
// small model seldom looks further, so it is told of them all if they are few.
func (t *turn) listFiles(ctx context.Context) (lines []string) {
	most := min(30, t.window()/200)
	if t.small() {
		if all := t.workspace.FewFiles(ctx, most); all != nil {
			return []string{briefList(all, most)}
		}
	}
	for _, folder := range append(slices.Clone(t.workspace.Roots()), t.startFolder()) {
		names, ok := t.workspace.List(folder)
		if !ok {
			continue
		}
		names = slices.DeleteFunc(names, func(name string) bool { return name == ".git/" || name == ".git" })
		if folder != t.workspace.Root() {
			for i, name := range names {
				names[i] = t.workspace.Name(folder) + "/" + name
			}
		}
		lines = append(lines, briefList(names, most))
	}
	return lines
}

// isWordy reports whether a name has words enough to hold an order.
func isWordy(name string) bool {
	return len(strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) })) > 5 || len(name) > 40
}

func briefName(name string) string { return plain.Line(plain.Brief(name, 100)) }

func briefList(names []string, most int) string {
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, briefName(name))
	}
	if len(names) > most {
		shown = append(shown, fmt.Sprintf("and %d more", len(names)-most))
	}
	return cmp.Or(strings.Join(shown, ", "), "none")
}

// introduce settles what the model is given ahead of a session's first message. It
// then stays the same, so that servers can cache it.
func (t *turn) introduce(ctx context.Context) error {
	sessions, err := t.store.Sessions(t.workspace.Root())
	t.stored.EarlierSessions = slices.ContainsFunc(sessions, func(s memory.Session) bool { return s.ID != t.stored.ID })
	t.stored.Environment, t.stored.Files = t.environment, t.overview("files", t.listFiles(ctx))
	t.stored.GitStatus = t.overview("git, when the session began", t.gitStatus())
	return err
}

package prompt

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
	"belay/internal/workspace"
	"belay/memory"
	"belay/sandbox"
	"belay/server/agent/markup"
	"belay/server/agent/record"
)

// The model is told where it is in two parts. The project's files and git status are
// told once, as a session begins. The environment is told again whenever it has changed.

const environmentTag = `<belay_note about="environment"`

// describeEnvironment returns the date, the system, the folders and what is allowed.
func (b *Builder) describeEnvironment() string {
	system := runtime.GOOS
	if b.Sandbox.Kind() == sandbox.Docker {
		system = "linux, in the image " + b.Sandbox.String()
	}
	text := fmt.Sprintf("Today is %s. The system is %s.\n", time.Now().Format(time.DateOnly), system)
	if roots := b.Env.Workspace.Roots(); b.Small() && len(roots) == 1 { // It would copy a long path, and get it wrong.
		text += "Paths are relative to the project's top, where commands start."
	} else {
		text += "The project is in " + roots[0] + ". Relative paths and commands start there."
		if len(roots) > 1 {
			text += " It also takes in " + strings.Join(roots[1:], " and ") + ": to search or work there, give the path."
		}
	}
	if folder := b.startFolder(); folder != "" {
		text += fmt.Sprintf(" The user is in its folder %s, and so most likely means that part.", plain.Line(b.Env.Workspace.Name(folder)))
	}
	if b.InCopy {
		text += " It is a copy, whose changed files are merged into the user's later, so write its path into none." +
			" Do not commit or stash: that waits for the user, who may be away."
	}
	text += fmt.Sprintf("\nThe mode is %s: %s.", b.Mode(), allowedIn(b.Mode()))
	if b.Mode() != policy.Plan && b.Tools.Has("run_bash") {
		text += " " + b.describeSandbox()
	}
	return markup.Wrap("belay_note", b.Env.Vault.Redact(text), "about", "environment")
}

func allowedIn(mode policy.Mode) string {
	switch mode {
	case policy.Plan:
		return "you can only read, with tools or with commands such as git log"
	case policy.Default:
		return "the user is asked about edits, and commands that do more than read"
	case policy.AcceptEdits:
		return "edits are made unasked, and the user is asked about commands that do more than read"
	case policy.Auto:
		return "edits and ordinary commands run unasked"
	}
	return "nothing is asked, and what is dangerous is denied"
}

func (b *Builder) describeSandbox() string {
	switch {
	case b.Sandbox.Kind() == sandbox.None:
		return "Commands have no sandbox."
	case b.Sandbox.Kind() == sandbox.External:
		return "Commands run in the container that Belay itself is in."
	}
	network := map[policy.Network]string{
		policy.NetworkNone: "no network", policy.NetworkAsk: "no network unless they ask", policy.NetworkBridge: "the network",
	}[b.Settings.Network]
	if b.Settings.Network == policy.NetworkAsk && !b.Settings.Strict {
		network = "a proxy that asks the user about each host"
	}
	if b.Small() { // If it were told of /tmp, it would put new files there.
		return "Commands are sandboxed, and have " + network + "."
	}
	tmp := "/tmp"
	if b.Sandbox.IsSeatbelt() {
		tmp = "$TMPDIR"
	}
	return "Commands are sandboxed: they write only in the project and " + tmp + ", and have " + network + "."
}

// startFolder returns the folder below the project's top where the user started, if any.
func (b *Builder) startFolder() string {
	folder, err := b.Env.Workspace.Resolve(b.Folder)
	if err != nil || folder == b.Env.Workspace.Root() {
		return ""
	}
	return folder
}

// environmentChanged returns the note that tells the model its environment, unless
// the latest that it has says the same.
func (b *Builder) environmentChanged() []memory.Entry {
	if b.environment == "" {
		return nil
	}
	if mode := b.Mode(); mode != b.describedMode { // Nothing else in it changes during a turn.
		b.describedMode, b.environment = mode, b.describeEnvironment()
	}
	told := b.conversation.Environment
	for _, e := range slices.Backward(b.conversation.Entries[b.conversation.Context.From:]) {
		if e.Role == chat.User && !e.Rewound && strings.HasPrefix(e.Text, environmentTag) {
			told = e.Text
			break
		}
	}
	if b.environment == told {
		return nil
	}
	return []memory.Entry{record.Entry(chat.User, b.environment)}
}

// GitStatus returns the lines that tell the model of a project's branch and changes.
func GitStatus(ctx context.Context, ws *workspace.Workspace) (lines []string) {
	branch, changes, ok := ws.Status(ctx)
	if branch != "" {
		lines = []string{"Branch: " + briefName(branch)}
	}
	switch {
	case ok && len(changes) == 0:
		lines = append(lines, "Status: clean")
	case ok:
		lines = append(lines, "Status: "+briefList(changes, 15))
	}
	return lines
}

// overview wraps lines that hold names from the project, if there are any.
func (b *Builder) overview(kind string, lines []string) string {
	if lines == nil {
		return ""
	}
	text := b.Env.Vault.Redact(strings.Join(lines, "\n"))
	names := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(",:\n/", r) })
	b.Record.HasRead = b.Record.HasRead || slices.ContainsFunc(names, isWordy)
	return markup.Wrap("attachment", text, "kind", kind)
}

// listFiles names the files at the top of the project and where the user started. A
// small model seldom looks further, so it is told of them all if they are few.
func (b *Builder) listFiles(ctx context.Context) (lines []string) {
	most := min(30, b.Window()/200)
	if b.Small() {
		if all := b.Env.Workspace.FewFiles(ctx, most); all != nil {
			return []string{briefList(all, most)}
		}
	}
	for _, folder := range append(slices.Clone(b.Env.Workspace.Roots()), b.startFolder()) {
		names, ok := b.Env.Workspace.List(folder)
		if !ok {
			continue
		}
		names = slices.DeleteFunc(names, func(name string) bool { return name == ".git/" || name == ".git" })
		if folder != b.Env.Workspace.Root() {
			for i, name := range names {
				names[i] = b.Env.Workspace.Name(folder) + "/" + name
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

// describeProject stores how the project stands as the session begins.
func (b *Builder) describeProject(ctx context.Context, gitStatus []string) error {
	sessions, err := b.Env.Memory.Store.Sessions(b.Env.Workspace.Root())
	b.conversation.EarlierSessions = slices.ContainsFunc(sessions, func(s memory.Session) bool { return s.ID != b.conversation.ID })
	b.conversation.Environment, b.conversation.Files = b.environment, b.overview("files", b.listFiles(ctx))
	b.conversation.GitStatus = b.overview("git, when the session began", gitStatus)
	return err
}

package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/plain"
	"belay/memory"
)

// A Command is a chat command. It works alike in every front end.
type Command struct {
	Name     string `json:"name"`
	Argument string `json:"argument,omitempty"`
	Help     string `json:"description"`

	run func(*invocation, context.Context) (string, error)
}

// Commands lists the chat commands.
func Commands() []Command {
	return []Command{
		{"/help", "", "List the commands", (*invocation).help},
		{"/new", "", "Begin a new session", (*invocation).begin},
		{"/sessions", "", "List the project's sessions", (*invocation).list},
		{"/resume", "[ID]", "Go on with a session, by default the latest", (*invocation).resume},
		{"/title", "[TITLE]", "Show or set the session's title", (*invocation).title},
		{"/diff", "", "Show what the last turn changed", (*invocation).diff},
		{"/undo", "", "Take the last turn's changes back", (*invocation).undo},
		{"/redo", "", "Reverse the last undo", (*invocation).redo},
		{"/mode", "[MODE]", "Show or set the mode", (*invocation).mode},
		{"/model", "[MODEL]", "Show or set the model", (*invocation).model},
		{"/rules", "[revoke N|all]", "List or revoke standing rules", (*invocation).rules},
		{"/cost", "", "Show what the session has used", (*invocation).cost},
	}
}

// parseCommand splits a chat command. A message may also start with a path.
func parseCommand(text string) (name, arg string, ok bool) {
	name = strings.TrimSpace(text)
	if i := strings.IndexFunc(name, unicode.IsSpace); i >= 0 {
		name, arg = name[:i], strings.TrimSpace(name[i:])
	}
	return strings.ToLower(name), arg, strings.HasPrefix(name, "/") && !strings.ContainsAny(name[1:], "/.")
}

// An invocation is one use of a chat command.
type invocation struct {
	*Agent
	ui  Frontend
	arg string
	// id is the session that was named, and then the one that the command was about.
	id string
}

func (a *Agent) command(ctx context.Context, name, arg, sessionID string, ui Frontend) Outcome {
	inv, commands := &invocation{Agent: a, ui: ui, arg: arg, id: sessionID}, Commands()
	var text string
	var err error
	switch i := slices.IndexFunc(commands, func(c Command) bool { return c.Name == name }); {
	case i < 0:
		err = config.Errorf("there is no command %s: see /help", name)
	case arg != "" && commands[i].Argument == "":
		err = config.Errorf("%s takes no argument", name)
	default:
		text, err = commands[i].run(inv, ctx)
	}
	a.mu.Lock()
	if inv.id == "" && a.current != nil {
		inv.id = a.current.id
	}
	a.mu.Unlock()
	if err == nil {
		ui.Emit(chat.Event{Type: chat.EventText, SessionID: inv.id, Text: text})
	}
	return finish(ui, outcome(inv.id, text, err))
}

// subject returns the stored session that a command is about: the one that was
// named, or the current one, or before there is one the project's latest.
func (inv *invocation) subject() (memory.Session, memory.State, error) {
	inv.mu.Lock()
	s, err := inv.current, error(nil)
	if inv.id != "" {
		s, err = inv.session(inv.id)
	}
	stored := s != nil && s.stored
	inv.mu.Unlock()

	switch {
	case err != nil:
		return memory.Session{}, memory.State{}, err
	case stored:
		inv.id = s.id
	case s != nil && s.chosen:
		return memory.Session{}, memory.State{}, errors.New("this session has no turn yet")
	default:
		latest, err := inv.store.Latest(inv.workspace.Root())
		if err != nil {
			return latest, memory.State{}, err
		}
		inv.id = latest.ID
	}
	return inv.store.Find(inv.id)
}

// change claims the subject for as long as f runs.
func (inv *invocation) change(f func(held) (string, error)) (string, error) {
	s, _, err := inv.subject()
	if err != nil {
		return "", err
	}
	h, err := inv.hold(s.ID, true)
	if errors.Is(err, memory.ErrBusy) {
		return "", fmt.Errorf("session %s is running a turn: wait for it, or cancel it", s.ID)
	}
	if err != nil {
		return "", err
	}
	defer h.release()
	return f(h)
}

func (*invocation) help(context.Context) (string, error) {
	var lines []string
	for _, c := range Commands() {
		lines = append(lines, fmt.Sprintf("%-24s %s", c.Name+" "+c.Argument, c.Help))
	}
	return strings.Join(lines, "\n"), nil
}

func (inv *invocation) begin(context.Context) (_ string, err error) {
	inv.id, err = inv.Use("")
	return "Began session " + inv.id + ".", err
}

func (inv *invocation) resume(context.Context) (_ string, err error) {
	if inv.arg == "" {
		inv.id, err = inv.Continue()
	} else {
		inv.id, err = inv.Use(inv.arg)
	}
	if err != nil {
		return "", err
	}
	s, _, err := inv.subject()
	return fmt.Sprintf("Resumed session %s: %s", s.ID, s.Title), err
}

func (inv *invocation) list(context.Context) (string, error) {
	all, err := inv.store.Sessions(inv.workspace.Root())
	all = slices.DeleteFunc(all, func(s memory.Session) bool { return s.Archived })
	return cmp.Or(FormatSessions(all[:min(len(all), 30)]), "There is no session yet."), err
}

// FormatSessions writes sessions out, one on each line.
func FormatSessions(sessions []memory.Session) string {
	var lines []string
	for _, s := range sessions {
		lines = append(lines, fmt.Sprintf("%s  %s  %-9s %s", s.ID, s.Updated.Local().Format("2006-01-02 15:04"), plain.Count(s.Turns, "turn"), s.Title))
	}
	return strings.Join(lines, "\n")
}

func (inv *invocation) title(ctx context.Context) (string, error) {
	if inv.arg == "" {
		s, _, err := inv.subject()
		return s.Title, err
	}
	vault, err := inv.redactor(ctx)
	if err != nil {
		return "", err
	}
	return inv.change(func(h held) (string, error) {
		h.Title = plain.Brief(vault.Redact(inv.arg), 200)
		return "The session is now called: " + h.Title, h.commit()
	})
}

func (inv *invocation) cost(context.Context) (string, error) {
	s, _, err := inv.subject()
	return fmt.Sprintf("$%.4f: %d tokens in (%d cached) and %d out, over %s and %s.", s.Usage.CostUSD, s.Usage.In, s.Usage.Cached, s.Usage.Out,
		plain.Count(s.ModelCalls, "model call"), plain.Count(s.ToolCalls, "tool call")), err
}

func (inv *invocation) mode(context.Context) (string, error) {
	set, err := inv.override("mode")
	return fmt.Sprintf("The mode is %s.", set.Mode), err
}

func (inv *invocation) model(ctx context.Context) (string, error) {
	set, err := inv.override("model")
	if err != nil {
		return "", err
	}
	m, err := inv.connect(ctx, set)
	if err != nil {
		return "", err
	}
	defer m.Close()
	return fmt.Sprintf("The model is %s.", m), nil
}

// override sets a setting to the argument, if there is one, for as long as the
// agent runs.
func (inv *invocation) override(name string) (config.Settings, error) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	sources := inv.sources
	if inv.arg != "" {
		sources.Chat = config.Values{}
		maps.Copy(sources.Chat, inv.sources.Chat)
		sources.Chat[name] = inv.arg
	}
	set, _, err := sources.Load(inv.workspace.Root())
	if err == nil {
		inv.sources = sources
	}
	return set, err
}

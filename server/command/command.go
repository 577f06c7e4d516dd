// Package command is the chat commands, such as /undo. Each parses its text, calls a method
// of a session, and words the result. They work alike in every front end.
package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/guide"
	"belay/internal/plain"
	"belay/server/agent"
)

// A Command is a chat command.
type Command struct {
	Name     string `json:"name"`
	Argument string `json:"argument,omitempty"`
	Help     string `json:"description"`
	// Prompt marks one that is a message and so runs a turn, as the user's own and an MCP server's do.
	Prompt bool `json:"prompt,omitempty"`

	// Each of Belay's own has one of these three. run does the work and words the result, rewrite
	// makes a message of the command, and turn starts a turn in some other way.
	run     func(*call, context.Context) (string, error)
	rewrite func(in *agent.Input, arg string) error
	turn    func(ctx context.Context, s *agent.Session, arg string) agent.Outcome
}

const initPrompt = "Look over this project, and write an AGENTS.md at its root for a coding agent that is new to it. " +
	"Give the commands that build, lint and test it, with how to run one test; what each main folder is for; " +
	"and the conventions and traps that the code alone does not show. State only what you have seen, in under 60 lines. " +
	"If there is an AGENTS.md already, keep what still holds and improve it."

// overridable returns the commands that give way to a prompt of the user's with the same name.
func overridable() []Command {
	return []Command{
		{Name: "/retry", Help: "Try the last message again, or go on where its work stopped", Prompt: true,
			turn: func(ctx context.Context, s *agent.Session, _ string) agent.Outcome { return s.Retry(ctx) }},
		{Name: "/approve", Argument: "[MODE]", Help: "Leave plan mode, and carry out the plan", Prompt: true,
			turn: func(ctx context.Context, s *agent.Session, mode string) agent.Outcome {
				return s.ApprovePlan(ctx, mode)
			}},
		{Name: "/until", Argument: `"CHECK" [TEXT]`, Help: "Work until a command passes", Prompt: true, rewrite: parseUntil},
		{Name: "/review", Argument: "[BRANCH|TASK]", Help: "Have a sub-agent review changes, by default the uncommitted ones", Prompt: true, rewrite: askForReview},
		{Name: "/init", Argument: "[TEXT]", Help: "Draft an AGENTS.md for the project", Prompt: true,
			rewrite: func(in *agent.Input, wishes string) error {
				in.Expanded = strings.TrimSpace(initPrompt + "\n\n" + wishes)
				return nil
			}},
		{Name: "/task", Argument: "[start TEXT|ACTION ID]", Help: "List, start, show, apply or stop tasks", run: (*call).task},
	}
}

func askForReview(in *agent.Input, target string) error {
	in.Critique, in.Expanded = &target, "Review the changes. "+target
	return nil
}

func builtIn() []Command {
	command := func(name, argument, help string, run func(*call, context.Context) (string, error)) Command {
		return Command{Name: name, Argument: argument, Help: help, run: run}
	}
	return []Command{
		command("/help", "", "List the commands", (*call).help),
		command("/new", "", "Begin a new session", (*call).newSession),
		command("/sessions", "[WORDS]", "List or search the project's sessions", (*call).list),
		command("/resume", "[ID]", "Go on with a session, by default the latest", (*call).resume),
		command("/fork", "", "Go on in a copy of the session", (*call).fork),
		command("/title", "[TITLE]", "Show or set the session's title", (*call).title),
		command("/turns", "", "List the session's turns", (*call).turns),
		command("/changes", "", "List the session's changes by turn, file and hunk", (*call).changes),
		command("/diff", "[all|turn N|hunk ID|PATH]", "Show changes, by default the last turn's", (*call).diff),
		command("/undo", "[all|turn N|hunk ID|PATH]", "Take changes back, by default the last turn's", (*call).undo),
		command("/redo", "", "Reverse the last undo", (*call).redo),
		command("/rewind", "N", "Take files and conversation back to before turn N", (*call).rewind),
		command("/compact", "", "Replace the earlier conversation by a summary", (*call).compact),
		command("/mode", "[MODE]", "Show or set the mode", (*call).mode),
		command("/model", "[PROVIDER] [MODEL]", "List the models, or switch to one", (*call).model),
		command("/rules", "[revoke N|all]", "List or revoke standing rules", (*call).rules),
		command("/memory", "[add TEXT|accept ID|delete ID]", "List or change the notes", (*call).memory),
		command("/cost", "", "Show what the session has used", (*call).cost),
	}
}

// List returns the chat commands, then the user's prompts, and then those of MCP servers.
func List(p *agent.Project) []Command {
	all := builtIn()
	add := func(more Command) {
		if _, taken := lookUp(all, more.Name); !taken {
			all = append(all, more)
		}
	}
	addPrompt := func(name, argument, help string) {
		add(Command{Name: name, Argument: argument, Help: help, Prompt: true})
	}
	for _, own := range p.Library(config.Settings{}).Prompts() {
		addPrompt("/"+own.Name, "[TEXT]", plain.Brief(cmp.Or(own.Description, own.Body), 80))
	}
	for _, c := range overridable() {
		add(c)
	}
	for _, served := range p.ServerPrompts() {
		addPrompt(served.Command(), served.Usage(), cmp.Or(served.Description, "A prompt of the MCP server "+served.Server))
	}
	return all
}

// Send takes what the user typed for a session, by default the current one. A message is
// sent at once. A chat command runs when wait is called. Either ends with a done event.
func Send(ctx context.Context, a *agent.Agent, sessionID string, in agent.Input) (wait func() agent.Outcome) {
	c := &call{agent: a, sessionID: sessionID}
	return c.send(ctx, in)
}

// SendFromScript is [Send] for `belay run` and for piped lines. These show no conversation, so
// until they have a turn, /rewind means the project's latest session, as `belay rewind` does.
func SendFromScript(ctx context.Context, a *agent.Agent, in agent.Input) (wait func() agent.Outcome) {
	c := &call{agent: a, fromScript: true}
	return c.send(ctx, in)
}

func (c *call) send(ctx context.Context, in agent.Input) (wait func() agent.Outcome) {
	var command Command // It stays zero for a message.
	var err error
	if name, arg, ok := parse(in.Text); ok && in.Selection == nil {
		c.reply.Command, c.arg = name, arg
		command, err = resolve(c.agent.Project, &in, name, arg)
	}
	var s *agent.Session
	if err == nil && command.run == nil {
		s, err = c.agent.Session(c.sessionID)
	}
	switch {
	case err != nil:
		return func() agent.Outcome { return c.report("", err) }
	case command.run != nil:
		return func() agent.Outcome { return c.report(command.run(c, ctx)) }
	case command.turn != nil:
		return func() agent.Outcome { return command.turn(ctx, s, c.arg) }
	}
	return s.Send(ctx, in)
}

// Run is for a button or a flag that does what a chat command does. It calls do with a
// stored session, and reports the result under the command's name.
func Run(a *agent.Agent, sessionID, name string, do func(*agent.Session) (string, error)) agent.Outcome {
	c := &call{agent: a, sessionID: sessionID, reply: chat.Event{Command: name}}
	return c.report(c.withStoredSession(do))
}

// A call is one use of a chat command.
type call struct {
	agent *agent.Agent
	// sessionID is at first the one that was named, and then the one that the command was about.
	sessionID  string
	arg        string
	reply      chat.Event // which will carry the command's text
	unanswered bool
	fromScript bool
}

// withStoredSession calls do with the stored session that the command is about.
func (c *call) withStoredSession(do func(*agent.Session) (string, error)) (string, error) {
	s, err := c.agent.StoredSession(c.sessionID)
	if err != nil {
		return "", err
	}
	c.sessionID = s.ID()
	text, err := do(s)
	c.unanswered = !s.Busy() && s.TakeUnanswered()
	return text, err
}

// report publishes a command's result, and returns it as an outcome.
func (c *call) report(text string, err error) agent.Outcome {
	if err == nil {
		c.reply.Type, c.reply.SessionID, c.reply.Text = chat.EventText, c.sessionID, text
		c.agent.Publish(c.reply)
	}
	o := agent.NewOutcome(c.sessionID, text, err)
	o.Command, o.Unanswered = c.reply.Command, c.unanswered
	o.SessionID = c.agent.Publish(o.Event())
	return o
}

// parse splits a chat command. A message may also start with a slash, as part of a path.
func parse(text string) (name, arg string, ok bool) {
	name, arg = nextWord(text)
	return strings.ToLower(name), arg, strings.HasPrefix(name, "/") && !strings.ContainsAny(name[1:], "/.")
}

func nextWord(text string) (word, rest string) {
	word = strings.TrimSpace(text)
	if i := strings.IndexFunc(word, unicode.IsSpace); i >= 0 {
		return word[:i], strings.TrimSpace(word[i:])
	}
	return word, ""
}

// resolve returns the command of a name, and rewrites the input if that command stands for a message.
// The built-in commands come first, then the user's prompts, the overridable commands and the prompts
// of MCP servers. It leaves a sentence such as "/health returns 500" as it is.
func resolve(p *agent.Project, in *agent.Input, name, arg string) (Command, error) {
	if c, ok := lookUp(builtIn(), name); ok {
		return c, c.accept(in, arg)
	}
	for _, own := range p.Library(config.Settings{}).Prompts() {
		if "/"+own.Name == name {
			return Command{}, expand(in, own, arg)
		}
	}
	if c, ok := lookUp(overridable(), name); ok {
		return c, c.accept(in, arg)
	}
	if p.NamesServer(name) {
		in.ServerPrompt = &agent.ServerPrompt{Command: name, Arguments: arg}
		return Command{}, nil
	}
	return Command{}, checkUnknown(p, name, arg)
}

func lookUp(commands []Command, name string) (Command, bool) {
	for _, c := range commands {
		if c.Name == name {
			return c, true
		}
	}
	return Command{}, false
}

// accept checks a command's argument, and applies its rewrite if it has one.
func (c Command) accept(in *agent.Input, arg string) error {
	switch {
	case arg != "" && c.Argument == "":
		return config.Errorf("%s takes no argument", c.Name)
	case c.rewrite != nil:
		return c.rewrite(in, arg)
	}
	return nil
}

// expand makes an input stand for one of the user's prompts.
func expand(in *agent.Input, own guide.Doc, arg string) error {
	if own.Fault != nil {
		return config.Errorf("%w", own.Fault)
	}
	in.Expanded = own.Expand(arg)
	if in.Expanded == "" {
		return config.Errorf("%s is empty", own.Path)
	}
	return nil
}

// checkUnknown fails if a name that is no command's looks like an attempt at one.
func checkUnknown(p *agent.Project, name, arg string) error {
	for _, c := range List(p) {
		if levenshtein.ComputeDistance(name, c.Name) == 1 || isAnagram(name, c.Name) {
			return config.Errorf("there is no command %s: you may mean %s. To send this as a message, put a word before it", name, c.Name)
		}
	}
	if arg == "" {
		return config.Errorf("there is no command %s: see /help", name)
	}
	return nil
}

func isAnagram(a, b string) bool {
	return slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
}

func (c *call) help(context.Context) (string, error) {
	var lines []string
	for _, command := range List(c.agent.Project) {
		lines = append(lines, fmt.Sprintf("%-38s %s", command.Name+" "+command.Argument, command.Help))
	}
	return strings.Join(lines, "\n"), nil
}

// Package doctor tries out all that a turn needs, and says how to mend what fails.
package doctor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/plain"
	"belay/memory"
	"belay/sandbox"
	"belay/server/agent"
	"belay/server/agent/prompt"
)

// A Grade says how well a part works.
type Grade string

// The grades.
const (
	OK      Grade = "ok"
	Warning Grade = "warn"
	Failed  Grade = "FAIL"
)

// A Finding is how one part of the set-up stands. Unless that is OK, Text gives
// the fix.
type Finding struct {
	Grade      Grade
	Part, Text string
}

// Examine tries out all that a turn needs but the store, and reports each finding as it is made.
func Examine(ctx context.Context, p *agent.Project, report func(Finding)) {
	d := doctor{p, report}
	set, notices, err := p.Settings()
	file := p.Dirs.UserFile()
	if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) {
		file += " (which does not exist yet)"
	}
	if d.check("config", "read from "+file+", the project, the environment and the flags", err) {
		d.warn("config", notices...)
		d.model(ctx, set)
		if d.check("project", p.Workspace.Root(), p.Dirs.CheckProject(p.Workspace.Root())) {
			d.sandbox(ctx, set)
			d.guides(set)
			d.mcp(ctx, set)
		}
	}
	d.check("log", "faults in Belay itself are written to "+p.Dirs.DebugLog(), nil)
}

type doctor struct {
	*agent.Project
	report func(Finding)
}

// check reports the fault of a part, or else its state, and whether it is OK.
func (d doctor) check(part, state string, err error) bool {
	if err != nil {
		d.report(Finding{Failed, part, err.Error()})
	} else {
		d.report(Finding{OK, part, state})
	}
	return err == nil
}

func (d doctor) warn(part string, texts ...string) {
	for _, text := range texts {
		d.report(Finding{Warning, part, text})
	}
}

func (d doctor) model(ctx context.Context, set config.Settings) {
	m, err := d.Connect(ctx, set)
	if err != nil {
		d.check("endpoint", "", err)
		return
	}
	defer m.Close()

	names, unlisted := m.Models(ctx)
	trial := trialRequest()
	profile := prompt.Profile{Settings: set, Model: m}
	trial.TextCalls, trial.Steady = profile.TextCalls(), profile.Small()
	reply, err := m.Complete(ctx, trial, func(chat.Event) {})
	switch {
	case unlisted == nil:
		d.check("endpoint", "lists "+plain.Count(len(names), "model"), nil)
	case err == nil:
		d.warn("endpoint", "it lists no models, so /model needs a name: "+unlisted.Error())
	}
	if !d.check("model", m.String(), err) {
		return
	}
	d.warn("model", m.Warnings()...)
	if !slices.ContainsFunc(reply.Message.Calls, func(c chat.Call) bool { return c.Name == "read_file" && json.Valid([]byte(c.Args)) }) {
		err = fmt.Errorf("asked to call a tool, the model said %q; choose a model that is trained for tools, and a server that has them switched on",
			plain.Brief(reply.Message.Text, 80))
	}
	d.check("tools", "the model called one", err)
	if !m.Priced() {
		d.warn("price", fmt.Sprintf("it is not known, so a session is limited to %d tokens instead; run `belay models refresh`, or set price-in and price-out", set.MaxUnpricedTokens))
	}
	d.window(set, m)
}

func trialRequest() chat.Request {
	return chat.Request{
		System:   "You are a coding agent. Use the tools.",
		Messages: []chat.Message{{Role: chat.User, Text: "Read the file README.md."}},
		Tools: []chat.Tool{{Name: "read_file", Description: "Read a text file.",
			Schema: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}`)}},
	}
}

func (d doctor) window(set config.Settings, m agent.Model) {
	switch limit, actual := set.MaxContextTokens, m.Window(); {
	case limit == 0 && actual == 0:
		d.warn("window", fmt.Sprintf("the server does not state it, so Belay keeps to %d tokens; set max-context-tokens", config.DefaultWindow))
	case limit > actual && actual > 0:
		d.warn("window", fmt.Sprintf("max-context-tokens is %d, but the model takes %d; lower it, or leave it unset", limit, actual))
	case limit > 0:
		d.check("window", fmt.Sprintf("%d tokens, by max-context-tokens", limit), nil)
	default:
		d.check("window", fmt.Sprintf("%d tokens", actual), nil)
	}
}

func (d doctor) sandbox(ctx context.Context, set config.Settings) {
	box, err := sandbox.New(ctx, d.SandboxConfig(set, memory.NewSessionID()))
	if err != nil {
		d.check("sandbox", "", err)
		return
	}
	defer box.Close()
	if image := box.MissingImage(); image != "" {
		d.warn("sandbox", fmt.Sprintf("the image %s is not here yet; pull it, or let Belay do so before its first command", image))
		return
	}
	ctx, cancel := context.WithTimeout(ctx, set.ToolTimeout)
	defer cancel()
	var out strings.Builder
	exit, err := box.Run(ctx, sandbox.Command{Script: "true"}, &out)
	if err != nil || exit != 0 {
		err = fmt.Errorf("%s cannot run a command (%w); choose another with --sandbox or --image", box, cmp.Or(err, errors.New(plain.Brief(out.String(), 200))))
	}
	if err == nil && box.Kind() == sandbox.None {
		d.warn("sandbox", box.String()+". Commands run unconfined, so each asks first; use --sandbox native or docker")
		return
	}
	d.check("sandbox", box.String()+" ran a command", err)
	for _, notice := range box.Notices() {
		d.warn("sandbox", "it "+notice)
	}
}

func (d doctor) guides(set config.Settings) {
	library := d.Library(set)
	_, faults := library.Instructions()
	_, more := library.Skills()
	for _, p := range library.Prompts() {
		more = append(more, p.Fault)
	}
	for _, fault := range append(faults, more...) {
		if fault != nil {
			d.check("guides", "", fault)
		}
	}
}

func (d doctor) mcp(ctx context.Context, set config.Settings) {
	pool, notices := d.StartServers(ctx, set)
	defer pool.Close()
	d.warn("mcp", notices...)
	offers, faults := pool.Offers(ctx)
	d.RememberPrompts(offers)
	for _, fault := range faults {
		d.check("mcp", "", fault)
	}
	tools := 0
	for _, offer := range offers {
		tools += len(offer.Tools)
	}
	if len(offers) > 0 {
		d.check("mcp", plain.Count(tools, "tool")+" from "+plain.Count(len(offers), "server"), nil)
	}
}

package gate

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"belay/internal/audit"
	"belay/internal/chat"
	"belay/internal/plain"
	"belay/internal/policy"
	"belay/sandbox"
	"belay/server/agent/markup"
	"belay/server/agent/user"
)

// RunCheck runs the user's check as it would a model's command, and shows it as a call. It
// returns the output as the model may have it. An error means that the check could not run.
func (g *Gate) RunCheck(ctx context.Context, script string, budget int) (output string, passed bool, err error) {
	g.Env.Budget = budget
	inv, env := g.newInvocation(chat.Call{ID: rand.Text()[:9], Name: "run_bash"})
	inv.action = env.OwnCommand(script, false, max(g.Settings.ToolTimeout, g.Settings.MaxToolTimeout))
	inv.action.Title, inv.own = "Check: "+plain.Brief(script, 100), true
	if err := g.permitCheck(ctx, script); err != nil {
		return "", false, err
	}
	g.show(inv)
	result, err := g.runCommand(ctx, inv)
	if err != nil {
		result.Text, result.Failed = err.Error(), true
	}
	if result.TimedOut > 0 { // The fault has advice for the model's own commands.
		fault := fmt.Sprintf("[Timed out after %v (max-tool-timeout), and killed.]", result.TimedOut)
		result.Text, result.Fault = strings.Replace(result.Text, result.Fault, fault, 1), fault
	}
	output = markup.Clip(g.Env.Vault.Redact(result.Text), budget)
	g.Record.HasRead = true
	g.Record.Log("check_result", audit.Fields{"check": script, "passed": !result.Failed, "result": output})
	g.User.Emit(chat.Event{Type: chat.EventToolResult, CallID: inv.call.ID, Tool: inv.call.Name, Text: output, Failed: result.Failed, Fault: g.faultOf(result, output)})
	return output, !result.Failed, err
}

// permitCheck asks only if the check would run the model's code on the host, and the user
// has not chosen that.
func (g *Gate) permitCheck(ctx context.Context, script string) error {
	request := user.Request{Why: "the user named this check", Audit: audit.Fields{"check": script}}
	if g.Sandbox.Kind() != sandbox.None || g.Settings.Sandbox == string(sandbox.None) || g.Mode() == policy.Skip {
		return g.User.Audit(request, "", nil)
	}
	request.Ask, request.Why, request.Lift = chat.Ask{Title: "Run the check", Detail: script}, "there is no sandbox, and it runs code that the model wrote", "--sandbox none"
	_, err := g.User.Permit(ctx, request)
	return err
}

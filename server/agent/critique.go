package agent

import (
	"context"
	"errors"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"belay/internal/chat"
	"belay/internal/secrets"
	"belay/internal/workspace"
	"belay/server/agent/markup"
	"belay/server/agent/record"
)

// errCritique ends the loop of a turn whose message asks for a review of code.
var errCritique = errors.New("a review is asked for")

// critique has a sub-agent review some changes. It knows nothing of the conversation, so it
// does not share the author's beliefs. Its findings join the conversation as a reply.
func (t *turn) critique(ctx context.Context) (string, error) {
	target := *t.critiqueOf
	t.critiqueOf = nil
	ws, about, diff, err := t.changesOf(ctx, target)
	if err != nil {
		return "", err
	}
	report := "There are no changes to review."
	if diff != "" {
		call := chat.Event{Type: chat.EventToolCall, CallID: "review" + strconv.Itoa(len(t.record.Entries)), Tool: "explore", Kind: chat.KindSearch, Text: "Review the changes"}
		t.user.Emit(call)
		progress := writerFunc(func(text string) {
			t.user.Emit(chat.Event{Type: chat.EventToolOutput, CallID: call.CallID, Text: text})
		})
		diff = markup.Clip(t.env.Vault.Redact(diff), 2*t.prompt.Budget(1))
		report, err = t.runSubAgent(ctx, subAgent{task: about + "\n" + markup.Wrap("attachment", diff), reviews: ws, progress: progress})
		t.user.Emit(chat.Event{Type: chat.EventToolResult, CallID: call.CallID, Tool: call.Tool, Failed: err != nil})
		if err != nil {
			return "", err
		}
	}
	report = t.env.Vault.Redact(report)
	t.findings, t.record.HasRead = findingsIn(ws, report), true
	t.user.Emit(chat.Event{Type: chat.EventText, Text: report})
	return report, t.record.Commit(record.Entry(chat.Assistant, report))
}

type writerFunc func(string)

func (f writerFunc) Write(p []byte) (int, error) { f(string(p)); return len(p), nil }

// changesOf returns the diff that a target names, what the reviewer is told of it, and where its files are.
func (t *turn) changesOf(ctx context.Context, target string) (ws *workspace.Workspace, about, diff string, err error) {
	p, ws := t.session.project, t.env.Workspace
	kind, name, named := strings.Cut(target, " ")
	name = strings.TrimSpace(name)
	if !named || kind != "task" && kind != "branch" {
		kind, name = "", target
	}
	const shortestID = 4 // Anything shorter is more likely a branch.
	if g, err := p.Tasks().Find(name); kind == "task" && err != nil {
		return nil, "", "", err
	} else if kind == "task" || kind == "" && err == nil && len(name) >= shortestID {
		task := g.Best()
		if task.Folder != "" {
			ws = task.Workspace()
		}
		diff, err = p.TaskDiff(ctx, task)
		return ws, "Review these changes, which were made for this request: " + task.Prompt, diff, err
	}

	diff, onDisk, err := ws.GitDiff(ctx, name, isNoDotenv)
	about = "Review these changes. Read any new files that are only named."
	if !onDisk {
		about = "Review these changes. They are on another branch, so the files that you read do not have them."
	}
	return ws, about, diff, err
}

func isNoDotenv(path string) bool { return !secrets.IsDotenv(filepath.Base(path)) }

// findingsIn reads the lines of a report that start with a file of ws and a line, in whatever
// Markdown the model has put around those.
func findingsIn(ws *workspace.Workspace, report string) []chat.Finding {
	pattern := regexp.MustCompile("(?m)^[\\s*_`-]*(?:\\d+[.)]\\s+)?[*_`]*([^:*`\\n]+):(\\d{1,9})(?:[-–:]\\d+)?[*_`]*\\s*[:—–-]?[*_`]*\\s+(\\S.*)$")
	findings := []chat.Finding{}
	for _, m := range pattern.FindAllStringSubmatch(report, -1) {
		line, _ := strconv.Atoi(m[2]) // The pattern takes only a few digits.
		for _, name := range []string{m[1], strings.TrimPrefix(m[1], "b/")} {
			if path, err := ws.Resolve(name); err == nil && ws.ExistsOnDisk(path) {
				findings = append(findings, chat.Finding{Path: path, Line: max(line, 1), Message: strings.TrimSpace(m[3])})
				break
			}
		}
	}
	return findings
}

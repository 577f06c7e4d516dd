package tui

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"

	tea "charm.land/bubbletea/v2"

	"belay/internal/chat"
	"belay/internal/hostcmd"
	"belay/internal/plain"
	"belay/server/agent"
)

// These are the programs that the user runs from the chat. They run outside the sandbox.

func (m *model) host() hostcmd.Host {
	return hostcmd.Host{Environ: os.Environ(), Roots: m.agent.Workspace.Roots()}
}

// runScript runs a line of the user's own, and keeps the end of its output for their next message.
func (m *model) runScript(script string) tea.Cmd {
	if script == "" {
		m.status.hint = "After ! comes a command."
		return nil
	}
	c := &call{start: chat.Event{Text: "!" + script, Script: script}}
	m.calls = append(m.calls, c)
	return m.startJob(func(ctx context.Context, begun func()) update {
		begun()
		cmd, err := m.host().Shell(ctx, "", script)
		if err == nil {
			stopAsGroup(cmd)
			output := &liveOutput{m.screen, c, ctx.Done()}
			cmd.Stdout, cmd.Stderr = output, output
			err = cmd.Run()
		}
		return func(m *model) tea.Cmd {
			if err != nil {
				c.output = strings.TrimSpace(c.output) + "\n" + err.Error()
			}
			c.result = chat.Event{Type: chat.EventToolResult, Text: c.output, Failed: err != nil}
			m.add(fit(c.title(), m.width))
			m.add(last(style("").rows(c.output), 200)...)
			m.box.excerpts = append(m.box.excerpts, agent.Excerpt{Label: "The output of " + plain.Brief(script, 200), Text: cmp.Or(c.output, "None.")})
			return nil
		}
	})
}

// liveOutput shows what a command writes as that of a call.
type liveOutput struct {
	screen  *Screen
	call    *call
	stopped <-chan struct{}
}

// Write waits for the screen, so that endless output takes no more memory than a call keeps.
func (o *liveOutput) Write(p []byte) (int, error) {
	text, shown := string(p), make(chan struct{})
	o.screen.post(update(func(*model) tea.Cmd {
		o.call.addOutput(text)
		close(shown)
		return nil
	}))
	select {
	case <-shown:
	case <-o.stopped:
	}
	return len(p), nil
}

// openEditor lets the user write the message in their editor.
func (m *model) openEditor() tea.Cmd {
	file, err := os.CreateTemp("", "belay-message-*.md")
	if err != nil {
		return func() tea.Msg { return failure(err) }
	}
	_, err = file.WriteString(m.box.text())
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")
	cmd, shellErr := m.host().Shell(m.work.life, "", editor+` "$BELAY_MESSAGE"`)
	done := func(err error) tea.Msg {
		defer os.Remove(file.Name())
		text, readErr := os.ReadFile(file.Name())
		if err = cmp.Or(err, readErr); err != nil {
			return failure(fmt.Errorf("%s gave no message: %w", editor, err))
		}
		return update(func(m *model) tea.Cmd {
			m.box.set(strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(string(text), "\uFEFF"), "\r\n", "\n")))
			return nil
		})
	}
	if err = cmp.Or(err, file.Close(), shellErr); err != nil {
		return func() tea.Msg { return done(err) }
	}
	cmd.Env = append(cmd.Env, "BELAY_MESSAGE="+file.Name())
	return tea.ExecProcess(cmd, done)
}

// signIn runs `belay login`, which says why if it fails.
func (m *model) signIn() tea.Cmd {
	self, err := os.Executable()
	if err != nil {
		return func() tea.Msg { return failure(err) }
	}
	return tea.ExecProcess(exec.Command(self, "login"), func(error) tea.Msg { return m.findModel() })
}

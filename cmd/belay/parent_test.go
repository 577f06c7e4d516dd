//go:build linux

package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"

	"belay/internal/testkit"
)

func TestServeEndsInOrderOnceTheEditorIsGone(t *testing.T) {
	// The shell is the editor. The test keeps the pipe open, as a process that the editor had started might.
	for name, editor := range map[string]string{
		"its parent":       `"$0" serve; true`,
		"behind a wrapper": `sh -c '"$0" serve; true' "$0"; true`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			reached := make(chan struct{})
			u := newUser(t, nil, testkit.Hang(reached))
			cmd := exec.Command("sh", "-c", editor, binary)
			cmd.Dir, cmd.Env = u.project, u.env
			serverIn, in, _ := os.Pipe()
			defer in.Close()
			cmd.Stdin = serverIn
			out, _ := cmd.StdoutPipe()
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			serverIn.Close()
			for id, request := range []string{
				fmt.Sprintf(`"method":"initialize","params":{"processId":%d,"capabilities":{}}`, cmd.Process.Pid),
				`"method":"belay/chat","params":{"text":"hang"}`,
			} {
				message := fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,%s}`, id, request)
				fmt.Fprintf(in, "Content-Length: %d\r\n\r\n%s", len(message), message)
			}
			<-reached

			_ = cmd.Process.Kill()
			_, _ = io.Copy(io.Discard, out) // It ends when Belay does.
			_ = cmd.Wait()
			u.expect(0, "audit show", "session_abort", "session_end")
		})
	}
}

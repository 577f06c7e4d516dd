package hostcmd

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// Command returns a command that runs a program in the folder dir. The programs that it
// starts in turn are not looked for in the roots either.
func (h Host) Command(ctx context.Context, dir, program string, args ...string) (*exec.Cmd, error) {
	path := h.Look(program)
	if path == "" {
		return nil, fmt.Errorf("there is no %s on the PATH", program)
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Args[0], cmd.Dir = program, dir
	cmd.Env = append(slices.Clip(h.Environ), "PATH="+strings.Join(h.searchPath(), string(os.PathListSeparator)))
	return cmd, nil
}

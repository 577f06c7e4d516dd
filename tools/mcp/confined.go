package mcp

import (
	"context"
	"fmt"
	"io"

	"belay/internal/config"
)

// A Launcher runs a server's program in a sandbox until that ends or ctx does, and returns its
// exit code. The Command of spec is an absolute path. It closes stdio.
type Launcher func(ctx context.Context, spec config.MCPServer, stdio io.ReadWriteCloser, stderr io.Writer) (exit int, err error)

// startConfined has launch run the program at path, whose output goes to out.
func (p *program) startConfined(launch Launcher, path string, out *io.PipeWriter) (terminate, kill func()) {
	c, spec := p.conn, p.conn.spec
	spec.Command = path
	stdin, in := io.Pipe()
	p.stdin = in
	ctx, cancel := context.WithCancel(context.WithoutCancel(c.ctx))
	c.spawn(func() {
		exit, err := launch(ctx, spec, programEnds{stdin, out}, &c.stderr)
		status := fmt.Sprint("exit status ", exit)
		if err != nil {
			status = err.Error()
		}
		p.end(status, out)
	})
	return cancel, cancel
}

// programEnds are a program's ends of its pipes. Its output is closed later, with the cause.
type programEnds struct {
	io.ReadCloser
	io.Writer
}

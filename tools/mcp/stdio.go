package mcp

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// grace is how long a server gets to exit after each request to stop.
const grace = 300 * time.Millisecond

// A program is a running server process. Writes go to its stdin.
type program struct {
	conn   *conn
	stdin  io.WriteCloser
	exited chan struct{}
	exit   error // set before exited is closed
}

// An exitError says how a server's program ended.
type exitError struct{ status string }

func (e exitError) Error() string { return "its program ended (" + e.status + ")" }

// startProgram runs the server's command until c ends.
func startProgram(c *conn, o Options) (sdk.Transport, error) {
	env := environment(o.Environ, c.spec.Env)
	dir := cmp.Or(c.spec.Dir, o.Dir, ".")
	if _, err := os.Stat(dir); err != nil { // exec would blame the command
		return nil, fmt.Errorf("its cwd: %w", err)
	}
	path, err := lookPath(c.spec.Command, dir, env)
	if err != nil {
		return nil, err
	}
	stdout, out := io.Pipe()
	p := &program{conn: c, exited: make(chan struct{})}
	var terminate, kill func()
	if c.spec.Confined() {
		terminate, kill = p.startConfined(o.Launch, path, out)
	} else {
		cmd := exec.Command(path, c.spec.Args...)
		cmd.Dir, cmd.Env = dir, env
		if terminate, kill, err = p.startOnHost(cmd, out); err != nil {
			return nil, err
		}
	}

	c.spawn(func() {
		defer kill()
		select {
		case <-p.exited:
		case <-c.ctx.Done():
			stdout.Close()
			p.Close()
			if !p.waitForExit() {
				terminate()
				p.waitForExit()
			}
		}
	})
	messages := c.rewriteLines(stdout, func(line []byte) []byte {
		if !c.shouldPassOn(line) {
			return nil
		}
		return slices.Concat(line, []byte("\n"))
	})
	return &sdk.IOTransport{Reader: messages, Writer: p}, nil
}

// startOnHost starts cmd, whose output goes to out.
func (p *program) startOnHost(cmd *exec.Cmd, out *io.PipeWriter) (terminate, kill func(), err error) {
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = out, &p.conn.stderr, grace
	tree, err := newProcessTree()
	if err != nil {
		return nil, nil, err
	}
	p.stdin, err = cmd.StdinPipe()
	if err == nil {
		err = tree.start(cmd)
	}
	if err != nil {
		tree.kill()
		return nil, nil, err
	}
	p.conn.spawn(func() {
		_ = cmd.Wait() // the state says how it ended
		p.end(cmd.ProcessState.String(), out)
	})
	return tree.terminate, tree.kill, nil
}

// end notes that the program has exited.
func (p *program) end(status string, out *io.PipeWriter) {
	p.exit = exitError{status}
	close(p.exited)
	out.CloseWithError(p.exit)
}

// Write waits for the exit if it fails, so that the error has the status and all of stderr.
func (p *program) Write(message []byte) (int, error) {
	n, err := p.stdin.Write(message)
	if err != nil {
		<-p.exited
		return n, p.exit
	}
	p.conn.noteSent()
	return n, nil
}

// Close closes the program's stdin, which asks it to stop.
func (p *program) Close() error { return p.stdin.Close() }

// waitForExit reports whether the program ends within the grace period.
func (p *program) waitForExit() bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(grace):
		return false
	}
}

// environment returns a server's own variables, after those of environ that any
// program needs. It is never nil, which would inherit them all.
func environment(environ []string, own map[string]string) []string {
	env := []string{}
	for _, entry := range environ {
		if slices.Contains(strings.Fields(essentialVariables), nameOf(entry)) {
			env = append(env, entry)
		}
	}
	for name, value := range own {
		env = append(env, name+"="+value)
	}
	return env
}

func nameOf(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	if runtime.GOOS == "windows" {
		return strings.ToUpper(name)
	}
	return name
}

// lookPath finds a command from dir, or in the PATH of env rather than Belay's.
// It skips relative folders in PATH, where a project could plant a program.
func lookPath(command, dir string, env []string) (string, error) {
	if filepath.IsAbs(command) {
		return command, nil
	}
	if filepath.Base(command) != command {
		return filepath.Abs(filepath.Join(dir, command))
	}
	var folders []string
	for _, entry := range env {
		if nameOf(entry) == "PATH" {
			folders = filepath.SplitList(strings.TrimPrefix(entry[len("PATH"):], "="))
		}
	}
	for _, folder := range folders {
		path, err := exec.LookPath(filepath.Join(folder, command))
		if err == nil && filepath.IsAbs(folder) {
			return path, nil
		}
	}
	return "", fmt.Errorf("the command %q is not in PATH; install it or give its full path, and put its arguments in args", command)
}

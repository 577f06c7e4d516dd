package sandbox

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"belay/sandbox/internal/runner"
)

// A Server is a program of the user's that speaks over its standard input and output.
type Server struct {
	Script string   // starts the program
	Env    []string // its own variables
	// Paths are the files and folders that its settings name. It can read those.
	Paths []string
	Stdio io.ReadWriteCloser
}

// Serve runs a server to its end, with a command's view of the project, and returns its exit code.
// It closes the server's Stdio.
func (s *Sandbox) Serve(ctx context.Context, server Server, view View, stderr io.Writer) (exit int, err error) {
	defer server.Stdio.Close()
	ctx, leave, err := s.enter(ctx)
	if err != nil {
		return -1, err
	}
	defer leave()
	b, p, err := s.open(ctx, Command{View: view, shown: server.Paths})
	if err != nil {
		return -1, err
	}
	exit, err = b.Run(ctx, runner.Command{Script: server.Script, Env: server.Env, Stdio: server.Stdio}, stderr)
	return exit, errors.Join(err, b.Close(), p.discard())
}

// exposeWithPackage shows a path. With a file, it shows the package or the virtual
// environment that the file is part of.
func (p *planner) exposeWithPackage(path string) {
	if p.expose(path) == "" || isDir(path) {
		return
	}
	if filepath.Base(filepath.Dir(path)) == "bin" {
		p.exposePrograms(filepath.Dir(path))
	}
	for dir, depth := filepath.Dir(resolve(path)), 0; depth < 3; dir, depth = filepath.Dir(dir), depth+1 {
		has := func(name string) bool { return exists(filepath.Join(dir, name)) }
		if slices.ContainsFunc(strings.Fields("package.json pyproject.toml requirements.txt"), has) {
			installed, _, _ := strings.Cut(dir, "/node_modules/") // Its dependencies lie beside it.
			if installed != dir {
				dir = installed + "/node_modules"
			}
			p.exposeToolchain(dir)
			return
		}
	}
}

package runner

import (
	"io"
	"os"
	"os/exec"
	"sync"
	"time"
)

// stdio carries the input and output of a command that has its own, such as a server
// that speaks over them.
type stdio struct {
	input, output *os.File   // the runner's ends
	commandEnds   []*os.File // closed once the command has them
}

// newStdio gives cmd pipes for its input and output.
func newStdio(cmd *exec.Cmd) (*stdio, error) {
	stdin, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	output, stdout, err := os.Pipe()
	if err != nil {
		closeAll(stdin, input)
		return nil, err
	}
	cmd.Stdin, cmd.Stdout = stdin, stdout
	return &stdio{input: input, output: output, commandEnds: []*os.File{stdin, stdout}}, nil
}

// carry joins the pipes to a stream. The function that it returns is for when the command
// has ended, and waits until the last of the output has been sent.
func (p *stdio) carry(s *stream) (finish func()) {
	closeAll(p.commandEnds...)
	var input, output sync.WaitGroup
	input.Go(func() {
		_, _ = io.Copy(p.input, s) // A command need not read all of its input.
		p.input.Close()
	})
	output.Go(func() {
		drain(p.output, func(data []byte) { _, _ = s.Write(data) })
		_ = s.CloseWrite()
	})
	return func() {
		_ = p.output.SetReadDeadline(time.Now().Add(drainTime))
		output.Wait()
		s.Close()
		closeAll(p.input, p.output)
		input.Wait()
	}
}

// discard closes the pipes of a command that did not start. There may be none.
func (p *stdio) discard() {
	if p != nil {
		closeAll(append(p.commandEnds, p.input, p.output)...)
	}
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		f.Close()
	}
}

package tools

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"belay/internal/debuglog"
	"belay/internal/plain"
)

const maxJobs = 8

// Jobs are a session's background commands. The zero value has none, and is safe for
// concurrent use.
type Jobs struct {
	mu  sync.Mutex
	all []*job
}

// started returns the commands that have been started so far. The first has the id 1.
func (js *Jobs) started() []*job {
	js.mu.Lock()
	defer js.mu.Unlock()
	return js.all
}

// A job lasts as long as its session. It does not keep its [run], which leads to the
// turn that started it, and so to that turn's copy of the transcript.
type job struct {
	brief       string // the command, on one short line
	connections ConnectionReport
	out         *transcript
	stop        context.CancelFunc
	done        chan struct{}
	// ending says how the command ended. It is set before done is closed, and so is failed.
	ending string
	failed bool
}

// Running counts the commands that have not ended.
func (js *Jobs) Running() int { return len(js.List()) }

// List returns a line for each command that still runs, such as "2: npm run dev".
func (js *Jobs) List() []string {
	var lines []string
	for i, j := range js.started() {
		if !j.ended() {
			lines = append(lines, fmt.Sprintf("%d: %s", i+1, j.brief))
		}
	}
	return lines
}

// Wait waits for the commands that have been started so far.
func (js *Jobs) Wait() {
	for _, j := range js.started() {
		<-j.done
	}
}

// Close stops every command, and waits for them.
func (js *Jobs) Close() {
	for _, j := range js.started() {
		j.stop()
		<-j.done
	}
}

// start runs a command in the background.
func (js *Jobs) start(env *Env, script string, run *run) (Result, error) {
	if js.Running() >= maxJobs {
		return Result{}, fmt.Errorf("%d background commands are running already: stop one first", maxJobs)
	}
	ctx, stop := context.WithCancel(context.Background()) // it outlives the turn, until Close
	j := &job{
		brief: plain.Brief(env.Vault.Redact(script), 100), connections: run.report, out: newTranscript(env.Vault, env.Budget),
		stop: stop, done: make(chan struct{}), ending: "[Failed: internal error.]",
	}
	js.mu.Lock()
	js.all = append(js.all, j)
	id := len(js.all)
	js.mu.Unlock()
	go func() {
		defer close(j.done)
		defer debuglog.Recover(nil)
		exit, err := run.do(ctx, j.out)
		j.out.close()
		stopped := ctx.Err() != nil
		j.failed = exit != 0 && !stopped
		switch {
		case errors.Is(err, errTimedOut):
			j.ending = fmt.Sprintf("[Timed out after %v, and killed. Without timeout, a background command has no limit.]", run.timeout)
		case stopped:
			j.ending = "[Stopped.]"
		case err != nil:
			j.ending = fmt.Sprintf("[Failed: %v]", err)
		default:
			j.ending = run.ending(exit, j.out.peek())
		}
	}()
	limit := ""
	if run.timeout > 0 {
		limit = fmt.Sprintf(" It will be killed after %v.", run.timeout)
	}
	return say("Started in the background with id %d. Use read_output and stop_command.%s", id, limit)
}

func (js *Jobs) find(id int) (*job, error) {
	all := js.started()
	if id > len(all) {
		return nil, fmt.Errorf("there is no background command %d; those of an earlier run have ended", id)
	}
	return all[id-1], nil
}

func (j *job) ended() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

func (j *job) report() (Result, error) {
	if !j.ended() {
		return Result{Text: j.out.take() + "[Still running.]" + j.connections(false)}, nil
	}
	return Result{Text: j.out.take() + j.ending + j.connections(j.failed)}, nil
}

func readOutput() tool {
	type args struct{ ID, Wait int }
	return define("read_output",
		"Read a background command's new output.",
		"id", `{
			"id":   {"type": "integer", "minimum": 1},
			"wait": {"type": "integer", "minimum": 0, "maximum": 600, "description": "Seconds"}
		}`,
		func(env *Env, a args) (Action, error) {
			j, err := env.Shell.Jobs.find(a.ID)
			return Action{Title: fmt.Sprint("Read the output of command ", a.ID), Run: func(ctx context.Context) (Result, error) {
				select {
				case <-j.done:
				case <-ctx.Done():
				case <-time.After(time.Duration(a.Wait) * time.Second):
				}
				r, err := j.report()
				r.Waited = a.Wait > 0 && !j.ended()
				return r, err
			}}, err
		})
}

func stopCommand() tool {
	type args struct{ ID int }
	return define("stop_command",
		"Stop a background command.",
		"id", `{"id": {"type": "integer", "minimum": 1}}`,
		func(env *Env, a args) (Action, error) {
			j, err := env.Shell.Jobs.find(a.ID)
			return Action{Title: fmt.Sprint("Stop command ", a.ID), Run: func(context.Context) (Result, error) {
				j.stop()
				<-j.done
				return j.report()
			}}, err
		})
}

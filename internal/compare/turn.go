//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const prompt = "Do the steps of the comparison."

// A step is a call, and the evidence that it was carried out.
type step struct {
	call call
	// result is in what the model is told.
	result string
	// written is the file that the step creates, if any.
	written string
}

func (s *subject) readStep(i int) step {
	return step{call: s.read(filepath.Join(s.project(), smallFile(i))), result: smallFileLine(i)}
}

// shellStep gives `true` an argument, as agents stop a model that repeats itself.
func (s *subject) shellStep(i int) step {
	return step{call: s.shell(fmt.Sprintf("true %d", i)), result: s.success}
}

func (s *subject) writeStep(i int) step {
	name := fmt.Sprintf("written%d.txt", i)
	return step{call: s.shell(fmt.Sprintf("echo %d > %s", i, name)), result: s.success, written: filepath.Join(s.project(), name)}
}

func (s *subject) oneStepOfEachKind() []step {
	return []step{s.readStep(0), s.shellStep(0), s.writeStep(0)}
}

// measureFirstTurn measures a short turn of an agent that has never run.
func (s *subject) measureFirstTurn(ctx context.Context) error {
	t, err := s.runTurn(ctx, s.oneStepOfEachKind())
	if err == nil {
		s.record(firstTurnTime, t.timeToRequest(len(t.exchanges)-1))
		s.record(firstTurnRSS, t.peak.rss)
	}
	return err
}

func (s *subject) measureLaterTurn(ctx context.Context) error {
	t, err := s.runTurn(ctx, s.oneStepOfEachKind())
	if err == nil {
		s.record(laterTurnTime, t.timeToRequest(len(t.exchanges)-1))
	}
	return err
}

// measureLongTurns runs a turn for each kind of step.
func (s *subject) measureLongTurns(ctx context.Context, length int) error {
	var peak memory
	for _, kind := range []struct {
		overhead row
		step     func(int) step
	}{{readOverhead, s.readStep}, {shellOverhead, s.shellStep}, {writeOverhead, s.writeStep}} {
		steps := make([]step, length)
		for i := range steps {
			steps[i] = kind.step(i)
		}
		t, err := s.runTurn(ctx, steps)
		if err != nil {
			return err
		}
		s.record(firstRequestTime, t.timeToRequest(0))
		s.record(firstRequestSize, float64(len(t.exchanges[0].body))/1024)
		s.record(kind.overhead, median(t.overheads()))
		peak = peak.max(t.peak)
	}
	s.record(peakRSS, peak.rss)
	s.record(peakPSS, peak.pss)
	return nil
}

// A turn is what was seen of one launch. It has one exchange more than it had steps.
type turn struct {
	launched  time.Time
	exchanges []exchange
	peak      memory
}

func (t turn) timeToRequest(i int) float64 {
	return milliseconds(t.exchanges[i].received.Sub(t.launched))
}

func (t turn) overheads() (times []float64) {
	for i, next := range t.exchanges[1:] {
		times = append(times, milliseconds(next.received.Sub(t.exchanges[i].answered)))
	}
	return times
}

// runTurn has the agent carry out the steps, checks that it did, and removes the files that they wrote.
func (s *subject) runTurn(ctx context.Context, steps []step) (t turn, _ error) {
	log, err := s.newLog()
	if err != nil {
		return t, err
	}
	defer log.Close()
	var watch memoryWatch
	var calls []call
	for _, step := range steps {
		calls = append(calls, step.call)
		if step.written != "" {
			defer os.Remove(step.written)
		}
	}
	s.model.play(script{prompt: prompt, calls: calls, atEnd: watch.sample})
	cmd := s.command(ctx, append(slices.Clone(s.turnArgs), prompt)...)
	cmd.Stdout, cmd.Stderr = log, log

	t.launched = time.Now()
	t.peak = watch.during(func() { err = cmd.Run() })
	killDescendants()
	if err == nil {
		t.exchanges = s.model.played()
		err = checkSteps(steps, t.exchanges)
	}
	if err != nil {
		return t, withOutput(err, log)
	}
	t.exchanges = t.exchanges[:len(steps)+1] // An agent may go on after the answer, to write down memories.
	return t, nil
}

// checkSteps looks for the evidence of each step in the request that followed it, and on disk.
func checkSteps(steps []step, exchanges []exchange) error {
	if len(exchanges) <= len(steps) {
		return fmt.Errorf("it made %d of %d requests", len(exchanges), len(steps)+1)
	}
	before := 0
	for i, step := range steps {
		results, err := toolResults(exchanges[i+1].body)
		if err != nil {
			return err
		}
		if len(results) == before {
			return fmt.Errorf("the request after step %d has no new result", i+1)
		}
		before = len(results)
		if len(results) == 0 || !strings.Contains(results[len(results)-1], step.result) {
			return fmt.Errorf("the result of step %d lacks %q: %s", i+1, step.result, tail(strings.Join(results, " ")))
		}
		if _, err := os.Stat(step.written); step.written != "" && err != nil {
			return fmt.Errorf("step %d wrote nothing: %w", i+1, err)
		}
	}
	return nil
}

// A memoryWatch finds the peak of the agent's memory.
type memoryWatch struct {
	mu   sync.Mutex // It guards peak.
	peak memory
}

func (w *memoryWatch) sample() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.peak = w.peak.max(memoryOfDescendants())
}

// during takes samples while work runs, and returns the peak.
func (w *memoryWatch) during(work func()) memory {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	for ticks := time.Tick(50 * time.Millisecond); ; {
		select {
		case <-ticks:
			w.sample()
		case <-done:
			w.mu.Lock()
			defer w.mu.Unlock()
			return w.peak
		}
	}
}

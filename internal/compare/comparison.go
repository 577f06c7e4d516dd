//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// A comparison is what the user asked to have measured.
type comparison struct {
	cache       string
	agents      []agent
	projects    []project
	runs, steps int
	// idle is how long a server rests before its memory is taken.
	idle time.Duration
}

// A measurement fills some rows of the table for one agent.
type measurement struct {
	rows []row
	// limit is the time after which the agent counts as hung.
	limit time.Duration
	take  func(context.Context, *subject) error
}

// run prints a table for each project to out, and its progress to log.
func (c comparison) run(ctx context.Context, out, log io.Writer) error {
	if err := adoptOrphans(); err != nil {
		return err
	}
	model := new(mockModel)
	server := httptest.NewServer(model)
	defer server.Close()
	var failures error
	for _, p := range c.projects {
		failures = errors.Join(failures, c.runProject(ctx, p, model, server.URL+"/v1", out, log))
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return failures
}

func (c comparison) runProject(ctx context.Context, p project, model *mockModel, modelURL string, out, log io.Writer) error {
	dir, err := os.MkdirTemp(c.cache, "run")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	var subjects []*subject
	var files int
	for i, a := range c.agents {
		s := &subject{agent: a, dir: filepath.Join(dir, strconv.Itoa(i)), model: model, samples: map[row][]float64{}, failed: map[row]bool{}}
		if files, err = p.checkOut(ctx, c.cache, s.project(), c.steps); err != nil {
			return err
		}
		if err := s.setUp(c.cache, modelURL); err != nil {
			return err
		}
		subjects = append(subjects, s)
	}
	syscall.Sync() // Or else the copies would be written to disk while an agent is timed.

	once, repeated := c.measurements()
	failures := takeTurns(ctx, subjects, once)
	for run := range c.runs {
		fmt.Fprintf(log, "%s: run %d of %d\n", p.name, run+1, c.runs)
		// Each run begins with another agent.
		first := run % len(subjects)
		for _, m := range repeated {
			failures = errors.Join(failures, takeTurns(ctx, slices.Concat(subjects[first:], subjects[:first]), m))
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	fmt.Fprintf(out, "Project: %s, %s files. Runs: %d. Steps in a turn: %d.\n\n%s\n", p.name, withCommas(files), c.runs, c.steps, table(subjects))
	return failures
}

// measurements returns the one that is taken first and once, and those of each run.
func (c comparison) measurements() (first measurement, repeated []measurement) {
	const limit = 2 * time.Minute
	first = measurement{
		[]row{firstTurnTime, firstTurnRSS}, 5 * limit,
		func(ctx context.Context, s *subject) error { return s.measureFirstTurn(ctx) },
	}
	return first, []measurement{{
		[]row{initializeTime, idleRSS, idlePSS}, limit,
		func(ctx context.Context, s *subject) error { return s.measureServer(ctx, c.idle) },
	}, {
		[]row{laterTurnTime}, limit,
		func(ctx context.Context, s *subject) error { return s.measureLaterTurn(ctx) },
	}, {
		[]row{firstRequestTime, firstRequestSize, readOverhead, shellOverhead, writeOverhead, peakRSS, peakPSS},
		limit + time.Duration(c.steps)*10*time.Second,
		func(ctx context.Context, s *subject) error { return s.measureLongTurns(ctx, c.steps) },
	}, {
		[]row{firstTextTime, echoTime}, limit,
		func(ctx context.Context, s *subject) error { return s.measureChat(ctx) },
	}}
}

// takeTurns takes a measurement of each agent that has not failed at it before.
func takeTurns(ctx context.Context, subjects []*subject, m measurement) (failures error) {
	for _, s := range subjects {
		if s.failed[m.rows[0]] {
			continue
		}
		limited, cancel := context.WithTimeout(ctx, m.limit)
		err := m.take(limited, s)
		cancel()
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", s.title, err))
			for _, r := range m.rows {
				s.failed[r] = true
			}
		}
	}
	return failures
}

//go:build linux

package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"
)

// measureServer times the reply to the server's first request, and takes its memory once it is idle.
func (s *subject) measureServer(ctx context.Context, idle time.Duration) error {
	if s.initialize == "" {
		return nil
	}
	log, err := s.newLog()
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := s.command(ctx, s.serverArgs...)
	cmd.Stderr = log
	requests, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	replies, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	// A child of the agent may keep the pipe open after the agent was killed.
	defer context.AfterFunc(ctx, func() { replies.Close() })()

	launched := time.Now()
	if err := cmd.Start(); err != nil {
		return err
	}
	defer stop(cmd)
	if _, err := fmt.Fprintln(requests, s.initialize); err != nil {
		return withOutput(err, log)
	}
	if err := awaitReply(replies); err != nil {
		return withOutput(err, log)
	}
	took := time.Since(launched)
	if err := sleep(ctx, idle); err != nil {
		return err
	}
	used := memoryOfDescendants()
	if used.rss == 0 {
		return withOutput(errors.New("the server has ended"), log)
	}
	s.record(initializeTime, milliseconds(took))
	s.record(idleRSS, used.rss)
	s.record(idlePSS, used.pss)
	return nil
}

// awaitReply reads up to the first line of JSON that has an id.
func awaitReply(replies io.Reader) error {
	lines := bufio.NewReader(replies)
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return fmt.Errorf("the server did not reply: %w", err)
		}
		var reply struct{ ID, Error any }
		if json.Unmarshal(line, &reply) != nil || reply.ID == nil {
			continue
		}
		if reply.Error != nil {
			return fmt.Errorf("the server replied %s", line)
		}
		return nil
	}
}

//go:build linux

package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "compare:", err)
		os.Exit(1)
	}
}

// run downloads what is missing, and then runs this program again without a network to measure.
func run() error {
	c, err := parseFlags()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if isIsolated() {
		if err := startLoopback(); err != nil {
			return err
		}
		return c.run(ctx, os.Stdout, os.Stderr)
	}
	if err := installAgents(ctx, c.cache, c.agents); err != nil {
		return err
	}
	for _, p := range c.projects {
		if err := p.fetch(ctx, c.cache); err != nil {
			return err
		}
	}
	return runIsolated(ctx)
}

func parseFlags() (comparison, error) {
	c := comparison{idle: 3 * time.Second}
	userCache, _ := os.UserCacheDir() // Without one, the default is in the current folder.
	flag.StringVar(&c.cache, "cache", filepath.Join(userCache, "belay-compare"), "the `folder` for the other agents and the projects")
	flag.IntVar(&c.runs, "runs", 3, "how often to take each measurement")
	flag.IntVar(&c.steps, "steps", 50, "the number of steps in a turn")
	agentNames := flag.String("agents", "belay,codex,crush,pi", "the `names` of the agents; opencode and qwen are known too, but slow")
	projectNames := flag.String("projects", "small,large", "the `names` of the projects")
	var otherBelays []agent
	flag.Func("belay", "another binary of Belay to measure, as `name=path`; may be repeated", func(value string) error {
		name, path, ok := strings.Cut(value, "=")
		if !ok || name == "" {
			return errors.New("give a name and a path, as in release=/usr/bin/belay")
		}
		path, err := filepath.Abs(path)
		otherBelays = append(otherBelays, belay(name, path))
		return err
	})
	flag.Parse()
	if flag.NArg() > 0 || c.runs < 1 || c.steps < 1 {
		return c, errors.New("it takes only flags, and needs at least one run and one step")
	}

	built, err := filepath.Abs("bin/belay")
	if err != nil {
		return c, err
	}
	if c.cache, err = filepath.Abs(c.cache); err != nil {
		return c, err
	}
	if c.agents, err = pick(knownAgents(built, c.cache), *agentNames); err != nil {
		return c, err
	}
	c.agents = append(c.agents, otherBelays...)
	c.projects, err = pick(knownProjects(), *projectNames)
	return c, err
}

// pick returns the known things that a list with commas names.
func pick[T any](known map[string]T, names string) (picked []T, _ error) {
	for name := range strings.SplitSeq(names, ",") {
		thing, ok := known[name]
		if !ok {
			return nil, fmt.Errorf("%q is not one of %s", name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
		picked = append(picked, thing)
	}
	return picked, nil
}

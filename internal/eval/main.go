// Eval measures how well a model does small tasks through Belay. Run it as
// `make eval`; docs/local-models.md has the rest.
//
// It knows Belay only as scripts and editors do: by its binary, its variables
// and its events.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
)

func main() {
	until := flag.Bool("until", false, "have each task that comes with failing tests go on until they pass")
	flag.Parse()
	if err := run(flag.Args(), *until); err != nil {
		fmt.Fprintln(os.Stderr, "eval:", err)
		os.Exit(1)
	}
}

func run(names []string, until bool) error {
	tasks, err := loadTasks(names)
	if err != nil {
		return err
	}
	bin, err := filepath.Abs("bin")
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	s := suite{binary: filepath.Join(bin, "belay"), dir: filepath.Join(bin, "eval"), env: os.Environ(), until: until}
	return s.run(ctx, tasks, os.Stdout)
}

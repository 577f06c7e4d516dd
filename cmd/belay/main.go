// Belay is a coding agent that runs as a language server. What it does unasked
// is contained, and can be undone.
//
// This package reads the command line and wires the parts together.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"belay/cmd/belay/tui/firstframe"
	"belay/internal/config"
	"belay/internal/plain"
	"belay/sandbox"
)

// version is set by the linker for a release.
var version = "dev"

// An exit is a failure that has been reported already, and its exit code.
type exit int

const (
	exitError      exit = 1
	exitUsage      exit = 2
	exitLimit      exit = 3
	exitUnanswered exit = 4
	exitCancelled  exit = 130
)

func (e exit) Error() string { return fmt.Sprint("exit code ", int(e)) }

func main() {
	sandbox.Main()
	paceCollector()
	os.Exit(int(execute()))
}

func execute() exit {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// A reader that has gone must not kill Belay before it has tidied up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	root, p := &cobra.Command{
		Use:           "belay",
		Short:         "A coding agent for any editor. What it does unasked is contained, and can be undone.",
		Version:       version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}, &process{flags: config.Values{}}
	parsed := false
	root.PersistentPreRunE = func(*cobra.Command, []string) error {
		parsed = true
		return p.locate()
	}
	if firstframe.HasTerminal() {
		root.RunE = func(cmd *cobra.Command, _ []string) error { return p.chat(cmd.Context(), resumption{}) }
	}
	cobra.EnableCommandSorting = false
	root.AddCommand(p.serveCommand(), p.acpCommand(), p.runCommand(), p.chatCommand(), p.taskCommand(), p.reviewCommand(), p.demoCommand(), p.loginCommand(), p.modelsCommand(), p.doctorCommand())
	root.AddCommand(p.historyCommands()...)
	root.AddCommand(p.sessionsCommand(), p.memoryCommand(), p.rulesCommand(), p.auditCommand(), p.trustCommand(), p.mcpCommand(), installCommand())
	root.AddCommand(leaf("version", "Print Belay's version", cobra.NoArgs, func([]string) error {
		fmt.Println("belay", version)
		return nil
	}))
	p.addCompletion(root)

	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !parsed {
		err = config.Errorf("%w\nSee `%s --help`.", err, cmd.CommandPath())
	}
	if _, reported := errors.AsType[exit](err); err != nil && !reported && !errors.Is(err, context.Canceled) {
		warn(err.Error())
	}
	return exitOf(err)
}

func warn(text string) {
	firstframe.Erase()
	fmt.Fprintln(os.Stderr, "belay:", plain.Prose(text))
}

func exitOf(err error) exit {
	code, ok := errors.AsType[exit](err)
	switch {
	case ok, err == nil:
		return code
	case config.IsError(err):
		return exitUsage
	case errors.Is(err, context.Canceled):
		return exitCancelled
	}
	return exitError
}

// leaf returns a command that needs only its arguments.
func leaf(use, short string, args cobra.PositionalArgs, run func(args []string) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: args, RunE: func(_ *cobra.Command, args []string) error { return run(args) }}
}

// group returns a command that only holds others.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: showUsage}
	cmd.AddCommand(commands...)
	return cmd
}

func showUsage(cmd *cobra.Command, _ []string) error {
	fmt.Fprint(os.Stderr, cmd.UsageString())
	return exitUsage
}

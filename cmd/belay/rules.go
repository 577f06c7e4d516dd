package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"belay/internal/config"
	"belay/internal/plain"
	"belay/internal/policy"
	"belay/server/agent"
	"belay/server/command"
)

func (p *process) rulesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "rules [revoke N|all]", Short: "List or revoke standing rules, or check a command against them", Args: cobra.MaximumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return p.withAgent(newTerminal(false), func(a *agent.Agent) error { return resultOf(command.Rules(cmd.Context(), a, args)) })
		},
	}
	cmd.AddCommand(p.checkCommand())
	return cmd
}

func (p *process) checkCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "check [--json] [COMMAND]", Short: "Say whether a command would run, ask or be denied, and why", Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 1 && strings.Contains(args[0], " ") { // The command is quoted, so the flags after it are Belay's.
				if err := cmd.Flags().Parse(args[1:]); err != nil {
					return config.Errorf("%w", err)
				}
				args = append(args[:1], cmd.Flags().Args()...)
			}
			if len(args) == 0 && !asJSON {
				return config.Errorf("give the command to check, as in: belay rules check 'go test ./...'")
			}
			if err := p.dirs.CheckProject(p.project); err != nil {
				return err
			}
			dryRun, notices, err := p.openProject().NewDryRun(cmd.Context())
			if err != nil {
				return err
			}
			for _, notice := range notices {
				fmt.Fprintln(os.Stderr, plain.Prose(notice))
			}
			if len(args) == 0 {
				return checkEach(dryRun, os.Stdin)
			}
			d := dryRun.Judge(agent.Proposal{Command: scriptOf(args)})
			if asJSON {
				return printVerdictJSON(d)
			}
			fmt.Printf("%s: %s\n", d.Verdict, plain.Line(d.Reason))
			if d.Lift != "" {
				fmt.Printf("To change that, use %s.\n", plain.Line(d.Lift))
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, `print JSON; with no COMMAND, read lines of {"command": ...}`)
	cmd.Flags().SetInterspersed(false) // The flags after the command's first word are its own.
	return p.withSettings(cmd)
}

// scriptOf takes one argument for a whole script, and several for the words of a command.
func scriptOf(args []string) string {
	if len(args) == 1 {
		return args[0]
	}
	return policy.QuoteWords(args)
}

// checkEach prints a verdict for each proposal in a stream of JSON objects. It answers a
// bad line with an error and goes on, and fails at the end.
func checkEach(dryRun *agent.DryRun, in io.Reader) error {
	proposals := jsonLines{in: bufio.NewReader(transform.NewReader(in, unicode.BOMOverride(unicode.UTF8.NewDecoder())))}
	var firstFault error
	for n := 1; proposals.more(); n++ {
		var proposal agent.Proposal
		err := proposals.decode(&proposal)
		if err == nil {
			err = printVerdictJSON(dryRun.Judge(proposal))
		} else {
			fault := config.Errorf(`entry %d of the input is not like {"command": "ls"}: %w`, n, err)
			firstFault = cmp.Or(firstFault, fault)
			err = json.NewEncoder(os.Stdout).Encode(map[string]string{"error": fault.Error()})
		}
		if err != nil {
			return err
		}
	}
	if !errors.Is(proposals.err, io.EOF) {
		return proposals.err
	}
	return firstFault
}

func printVerdictJSON(d policy.Decision) error {
	return json.NewEncoder(os.Stdout).Encode(struct {
		Verdict string `json:"verdict"`
		Reason  string `json:"reason"`
	}{d.Verdict.String(), d.Reason})
}

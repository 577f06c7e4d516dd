package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"belay/internal/chat"
	"belay/internal/plain"
	"belay/sandbox"
	"belay/server/doctor"
)

func (p *process) doctorCommand() *cobra.Command {
	var salvage, appArmor bool
	cmd := p.withSettings(interruptible("doctor", "Check the settings, the model, the sandbox and the store", cobra.NoArgs,
		func(ctx context.Context, _ *cobra.Command, _ []string) error {
			if appArmor {
				profile, err := sandbox.AppArmorProfile()
				fmt.Print(profile)
				return err
			}
			return p.examine(ctx, salvage)
		}))
	cmd.Flags().BoolVar(&salvage, "salvage", false, "if the store is damaged, save what is sound without asking")
	cmd.Flags().BoolVar(&appArmor, "apparmor-profile", false, "only print the profile that the native sandbox needs on Ubuntu 24.04 and later")
	return cmd
}

func (p *process) examine(ctx context.Context, salvage bool) error {
	var failed error
	report := func(f doctor.Finding) {
		if f.Grade == doctor.Failed {
			failed = exitError
		}
		if ctx.Err() == nil {
			fmt.Printf("%-4s  %-8s  %s\n", f.Grade, f.Part, plain.Line(f.Text))
		}
	}
	project := p.openProject()
	doctor.Examine(ctx, project, report)
	failedElsewhere := failed
	if ctx.Err() != nil || !doctor.ExamineStore(project, report) {
		return cmp.Or(ctx.Err(), failed)
	}

	if !salvage && !confirmSalvage(ctx) {
		show("Nothing was changed. To save what is sound, run `belay doctor --salvage`. It keeps the damaged originals.")
		return cmp.Or(ctx.Err(), failed)
	}
	done, err := project.Store.Salvage()
	for _, line := range done {
		show(plain.Line(line))
	}
	if err != nil {
		return err
	}
	failed = failedElsewhere
	doctor.ExamineStore(project, report)
	return cmp.Or(ctx.Err(), failed)
}

func confirmSalvage(ctx context.Context) bool {
	answer, _ := newTerminal(false).Ask(ctx, chat.Ask{ // With no terminal, there is no answer.
		Title: "Save what is sound", Options: []string{chat.Allow, chat.Deny},
		Reason: "Belay asks because the store is damaged. It keeps a copy of each damaged file.",
	})
	return answer.Option == chat.Allow
}

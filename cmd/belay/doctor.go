package main

import (
	"cmp"
	"fmt"
	"os"
	"os/signal"

	"github.com/spf13/cobra"

	"belay/internal/plain"
	"belay/server/doctor"
)

func (p *process) doctorCommand() *cobra.Command {
	return p.withSettings(&cobra.Command{
		Use: "doctor", Short: "Check the settings, the model, the sandbox and the store", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (failed error) {
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt)
			defer stop()
			doctor.Examine(ctx, p.openProject(), func(f doctor.Finding) {
				if f.Grade == doctor.Failed {
					failed = exitError
				}
				if ctx.Err() == nil {
					fmt.Printf("%-4s  %-8s  %s\n", f.Grade, f.Part, plain.Line(f.Text))
				}
			})
			return cmp.Or(ctx.Err(), failed)
		},
	})
}

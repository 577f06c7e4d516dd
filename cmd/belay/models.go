package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"belay/internal/config"
	"belay/internal/hostcmd"
	"belay/internal/model"
	"belay/internal/plain"
	"belay/server/agent"
)

func (p *process) modelsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "models", Short: "Update the catalogue of models' windows and prices"}
	cmd.AddCommand(interruptible("refresh [URL|FILE]", "Fetch the latest catalogue of models' windows and prices", cobra.MaximumNArgs(1),
		func(ctx context.Context, _ *cobra.Command, args []string) error {
			source := append(args, model.CatalogueURL)[0]
			n, err := model.Refresh(ctx, model.Options{Getenv: os.Getenv, Catalogue: p.dirs.Catalogue()}, source)
			if err != nil {
				return err
			}
			show(fmt.Sprintf("The catalogue has %s. New sessions use it.", plain.Count(n, "model")))
			return nil
		}))
	return cmd
}

func (p *process) connect(ctx context.Context, s config.Settings, roots []string) (agent.Model, error) {
	keys, err := p.dirs.StoredKeys()
	if err != nil {
		return nil, err
	}
	return p.connectWith(ctx, s, roots, keys)
}

func (p *process) connectWith(ctx context.Context, s config.Settings, roots []string, keys config.StoredKeys) (agent.Model, error) {
	host := hostcmd.Host{Environ: os.Environ(), Roots: roots}
	client, err := model.Find(ctx, model.Options{
		Provider: s.Provider, BaseURL: s.BaseURL, Model: s.Model, API: s.API, Effort: s.ReasoningEffort, LocalServers: s.LocalServers,
		KeyEnv: s.APIKeyEnv, KeyCommand: s.APIKeyCommand, Headers: s.Headers, Timeout: s.LLMTimeout,
		PriceIn: s.PriceIn, PriceCached: s.PriceCached, PriceOut: s.PriceOut, Catalogue: p.dirs.Catalogue(),
		Getenv: keys.AsFallbackFor(os.Getenv, s), StoredKey: keys[s.BaseURL],
		// In the project's folder, a line could run a script or read a config that the model wrote.
		Run: func(ctx context.Context, line string) (string, error) {
			return host.Output(ctx, cmp.Or(p.dirs.Home, p.dirs.Data), line, "")
		},
	})
	if errors.Is(err, model.ErrNoModel) || errors.As(err, new(model.SettingError)) {
		err = config.Errorf("%w", err)
	}
	if err != nil {
		return nil, err
	}
	return client, nil
}

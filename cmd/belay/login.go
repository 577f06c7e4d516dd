package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"belay/cmd/belay/terminal"
	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/model"
	"belay/internal/plain"
)

func (p *process) loginCommand() *cobra.Command {
	return p.withSettings(&cobra.Command{
		Use: "login", Short: "Ask for a model's key, try it, and store it", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return p.login(cmd.Context()) },
	})
}

// login stores a key for the server that the settings name, or else for a provider that
// the user picks. It stores none that does not work.
func (p *process) login(ctx context.Context) error {
	ctx, stop := terminal.Interruptible(ctx)
	defer stop()
	set, _, err := p.options().Sources.Load(p.project)
	if err != nil {
		return err
	}
	keys, err := p.dirs.StoredKeys()
	if err != nil {
		return err
	}
	form := newForm(os.Stdin, os.Stdout)
	if set.Provider == "" && set.BaseURL == "" && set.APIKeyEnv == "" {
		if set, err = chooseServer(ctx, form, set); err != nil {
			return err
		}
	}
	variable := keyVariable(set)
	ignoresVariable := set.Provider != "" && set.BaseURL != "" && set.APIKeyEnv == "" // A named provider never gets BELAY_API_KEY.
	switch {
	case set.APIKeyCommand != "":
		return config.Errorf("api-key-command is set, and Belay would use it rather than a stored key: unset it first")
	case variable == "":
		return config.Errorf("the provider %q takes no key: see how to sign in to it in the docs on models, or give it a base-url", set.Provider)
	case os.Getenv(variable) != "" && !ignoresVariable:
		return config.Errorf("%s is set, and Belay would use it rather than a stored key: change it, or unset it first", variable)
	}
	key, err := form.askHidden(ctx, "API key (not shown): ")
	if err != nil {
		return err
	}

	keys.Set(os.Getenv, set, variable, key)
	name, err := p.tryModel(ctx, set, keys)
	if err != nil {
		return fmt.Errorf("the key was not stored: %w", err)
	}
	if err := p.dirs.StoreKeys(keys); err != nil {
		return fmt.Errorf("the key works, but cannot be stored: %w", err)
	}
	show(fmt.Sprintf("%s answered. The key is stored in %s.", plain.Line(name), p.dirs.KeysFile()))
	return nil
}

// chooseServer returns settings for the provider that the user picks, or for the gateway
// that a session would use in its place.
func chooseServer(ctx context.Context, form form, set config.Settings) (_ config.Settings, err error) {
	provider := "openai" // OPENAI_BASE_URL comes before every provider, so it leaves nothing to pick.
	hasGateway := func() bool { return config.GatewayFor(os.Getenv, set, model.KeyVariable(provider)) != "" }
	if !hasGateway() {
		if provider, err = pickProvider(ctx, form); err != nil {
			return set, err
		}
	}
	if hasGateway() {
		show(strings.ToUpper(provider) + "_BASE_URL is set, so the key is for the server there. For a provider's own, pass --provider.")
		set.APIKeyEnv = model.KeyVariable(provider)
	} else {
		set.Provider = provider
	}
	return set, nil
}

func pickProvider(ctx context.Context, form form) (string, error) {
	names := slices.DeleteFunc(model.Providers(), func(name string) bool { return model.KeyVariable(name) == "" })
	for i, name := range names {
		fmt.Printf("%2d. %s\n", i+1, name)
	}
	fmt.Println("For any other server, set base-url first.")
	answer, err := form.ask(ctx, "Provider: ")
	if err != nil {
		return "", err
	}
	if n, _ := strconv.Atoi(answer); 1 <= n && n <= len(names) {
		return names[n-1], nil
	}
	if name := strings.ToLower(answer); slices.Contains(names, name) {
		return name, nil
	}
	// The answer is not quoted, as it may be a key that was pasted too early.
	return "", config.Errorf("that is no provider: give a name or a number from the list")
}

// keyVariable returns the variable in which the model's key is looked for.
func keyVariable(set config.Settings) string {
	if set.BaseURL != "" {
		return cmp.Or(set.APIKeyEnv, config.OwnKeyVariable)
	}
	return cmp.Or(set.APIKeyEnv, model.KeyVariable(set.Provider))
}

// tryModel makes one small call, as some servers list their models for any key.
func (p *process) tryModel(ctx context.Context, set config.Settings, keys config.StoredKeys) (name string, err error) {
	m, err := p.connectWith(ctx, set, append([]string{p.project}, set.AddDirs...), keys)
	if err != nil {
		return "", err
	}
	defer m.Close()
	show("Sending one short message to " + plain.Line(m.String()) + "…")
	greeting := chat.Request{System: "Be brief.", Messages: []chat.Message{{Role: chat.User, Text: "Say OK."}}}
	_, err = m.Complete(ctx, greeting, func(chat.Event) {})
	return m.String(), err
}

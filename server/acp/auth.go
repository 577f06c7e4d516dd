package acp

import (
	"context"
	"errors"

	sdk "github.com/coder/acp-go-sdk"

	"belay/internal/config"
	"belay/internal/model"
)

// Belay has no account. To be authenticated is to have a model.

// LoginFlag makes the command that serves the protocol ask for a model's key instead.
// A client adds it to its own arguments, and runs the result in a terminal.
const LoginFlag = "login"

const (
	authLogin  sdk.AuthMethodId = "login"
	authSearch sdk.AuthMethodId = "search"
)

func authMethods(client sdk.ClientCapabilities) (methods []sdk.AuthMethod) {
	if client.Auth.Terminal {
		methods = append(methods, sdk.AuthMethod{Terminal: &sdk.AuthMethodTerminalInline{
			Type: "terminal", Id: authLogin, Args: []string{"--" + LoginFlag},
			Name: "Enter an API key", Description: new("Tries a provider's key, and stores it with your settings"),
		}})
	}
	return append(methods, sdk.AuthMethod{Agent: &sdk.AuthMethodAgent{
		Id: authSearch, Name: "Look for a model again",
		Description: new("First start Ollama, llama.cpp or LM Studio, run `belay login`, or name a server in config.toml"),
	}})
}

// Authenticate succeeds if a model can now be found.
func (s *server) Authenticate(ctx context.Context, p sdk.AuthenticateRequest) (_ sdk.AuthenticateResponse, err error) {
	defer finishRequest(&err)
	if p.MethodId != authSearch {
		return sdk.AuthenticateResponse{}, config.Errorf("methodId must be %q, not %q", authSearch, p.MethodId)
	}
	s.mu.Lock()
	project := s.refusedProject
	s.mu.Unlock()
	set, _, err := s.opts.Sources.Load(project)
	if err != nil {
		return sdk.AuthenticateResponse{}, err
	}
	m, err := s.opts.Connect(ctx, set, append([]string{project}, set.AddDirs...))
	if err == nil {
		m.Close()
	}
	return sdk.AuthenticateResponse{}, err
}

// Logout is not announced, as a model may come from the environment or a local server.
func (*server) Logout(context.Context, sdk.LogoutRequest) (sdk.LogoutResponse, error) {
	return sdk.LogoutResponse{}, sdk.NewMethodNotFound(sdk.AgentMethodLogout)
}

// lacksModel reports whether err says that the settings lead to no model, as opposed to
// one whose server is failing.
func lacksModel(err error) bool {
	return errors.Is(err, model.ErrNoModel) || errors.As(err, new(model.SettingError))
}

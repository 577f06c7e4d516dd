package agent

import (
	"context"
	"reflect"

	"belay/internal/config"
	"belay/internal/policy"
	"belay/internal/secrets"
	"belay/sandbox"
	"belay/tools/mcp"
)

// resources are what a session keeps from turn to turn, for as long as the settings that
// they were made from stay the same.
type resources struct {
	servers cached[*mcp.Pool]
	vault   cached[*secrets.Vault]
	model   cached[Model]
	sandbox cached[*sandbox.Sandbox]

	serverNotices []string
}

// update makes the resources that settings call for.
func (r *resources) update(ctx context.Context, p *Project, set config.Settings, sessionID string) error {
	servers := p.Servers(set)
	confinement := []any{set.Sandbox, set.Network == policy.NetworkNone, set.UnmaskDotenv, set.Protect, p.Workspace.Roots()}
	_ = r.servers.update(append(confinement, servers), func() (pool *mcp.Pool, _ func(), _ error) {
		pool, r.serverNotices = p.StartServers(ctx, set)
		return pool, pool.Close, nil
	})
	err := r.vault.update([]any{set.APIKeyEnv, set.NotSecret, servers, p.storedKeys()}, func() (*secrets.Vault, func(), error) {
		vault, err := p.newVault(set)
		return vault, nil, err
	})
	if err != nil {
		return err
	}
	err = r.model.update(set.Endpoint, func() (Model, func(), error) {
		m, err := p.Connect(ctx, set)
		return m, func() { m.Close() }, err
	})
	if err != nil {
		return err
	}
	wanted := p.SandboxConfig(set, sessionID)
	return r.sandbox.update(wanted, func() (*sandbox.Sandbox, func(), error) {
		box, err := sandbox.New(ctx, wanted)
		return box, func() { box.Close() }, err
	})
}

func (r *resources) close() {
	r.servers.close()
	r.sandbox.close()
	r.model.close()
}

// A cached is a value, with the key that it was made from.
type cached[T any] struct {
	value   T
	key     any
	cleanUp func()
}

// update makes the value anew if its key has changed.
func (c *cached[T]) update(key any, build func() (value T, cleanUp func(), err error)) error {
	if reflect.DeepEqual(c.key, key) {
		return nil
	}
	c.close()
	value, cleanUp, err := build()
	if err == nil {
		*c = cached[T]{value, key, cleanUp}
	}
	return err
}

func (c *cached[T]) close() {
	if c.cleanUp != nil {
		c.cleanUp()
	}
	*c = cached[T]{}
}

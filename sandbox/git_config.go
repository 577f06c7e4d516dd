package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belay/internal/git"
	"belay/internal/gitconfig"
	"belay/internal/plain"
)

// A command that writes to git is given a copy of each config file, so the user's git never
// reads what it writes there. Afterwards the harmless changes are made in the real file.

// A configCopy stands in for one config file.
type configCopy struct{ real, copy, original string }

// addConfigCopies mounts a copy over each config file of the writable git folders.
func (p *planner) addConfigCopies() {
	for _, path := range p.knownUnsafe {
		text := readSmall(path)
		if filepath.Base(path) != "config" || resolve(path) != path || text == "" {
			continue
		}
		c := configCopy{real: path, copy: p.tempFile(text), original: text}
		p.add(opWrite, c.copy, path)
		p.configs = append(p.configs, c)
	}
}

// keepGitSettings makes the harmless changes of a command in the real config files. It
// names the others on out, and reports whether there were none.
func (p *plan) keepGitSettings(ctx context.Context, script string, out io.Writer) (keptAll bool) {
	keptAll = true
	for _, c := range p.configs {
		if readSmall(c.copy) == c.original {
			continue
		}
		if err := p.keepChanges(ctx, c, script); err != nil {
			fmt.Fprintf(out, "\nbelay: did not keep a change to git's config: %v\n", err)
			keptAll = false
		}
	}
	return keptAll
}

// keepChanges works key by key, as the user may have changed other keys meanwhile.
func (p *plan) keepChanges(ctx context.Context, c configCopy, script string) error {
	original := filepath.Join(p.TempDir, "original")
	err := os.WriteFile(original, []byte(c.original), 0o600)
	before, errBefore := p.git.ReadSettings(ctx, original)
	after, errAfter := p.git.ReadSettings(ctx, c.copy)
	if err := errors.Join(err, errBefore, errAfter); err != nil {
		return err
	}
	all := maps.Clone(before)
	maps.Copy(all, after)
	changed := slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(key string) bool { return slices.Equal(before[key], after[key]) })
	for _, key := range changed {
		if err := checkChange(key, before, after, script); err != nil {
			return err
		}
	}
	for _, key := range changed {
		if err := p.git.WriteSetting(ctx, c.real, key, after[key]); err != nil {
			return fmt.Errorf("%s: %w", plain.Brief(key, 100), err)
		}
	}
	return nil
}

// checkChange refuses a setting that could run a program, and an address for pushes
// that the user was not shown.
func checkChange(key string, before, after git.Settings, script string) error {
	name := plain.Brief(key, 100)
	if after[key] == nil && gitconfig.MayRemove(key) {
		return nil
	}
	if !gitconfig.Harmless(key, "") {
		return fmt.Errorf("%s could make git run code outside the sandbox", name)
	}
	for _, value := range after[key] {
		familiar := value == "." || after["remote."+value+".url"] != nil && !strings.HasSuffix(key, "url") ||
			slices.Contains(strings.FieldsFunc(script, func(r rune) bool { return strings.ContainsRune(" \t\n\"';&|()", r) }), value)
		for other, values := range before {
			familiar = familiar || gitconfig.IsDestination(other) && strings.HasSuffix(other, "url") == strings.HasSuffix(key, "url") && slices.Contains(values, value)
		}
		switch {
		case !gitconfig.Harmless(key, value):
			return fmt.Errorf("%s could make git run code outside the sandbox", name)
		case gitconfig.IsDestination(key) && !familiar:
			return fmt.Errorf("%s is an address that the command did not spell out", name)
		}
	}
	return nil
}

// isHarmlessConfig reports whether a new repository's config file can make git run nothing.
func (h *host) isHarmlessConfig(ctx context.Context, g git.Git, path string) bool {
	if resolve(path) != path || readSmall(path) == "" {
		return false
	}
	settings, err := g.ReadSettings(ctx, path)
	for key, values := range settings {
		for _, value := range values {
			ownTree := key == "core.worktree" && h.inProject(resolve(absFrom(filepath.Dir(path), value))) // as a submodule has
			if !ownTree && !gitconfig.Harmless(key, value) {
				return false
			}
		}
	}
	return err == nil
}

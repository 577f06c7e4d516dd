//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
)

// A source is a package of npm or conda-forge, and the folder of the cache that it is installed in.
type source struct {
	folder        string
	npm           bool
	name, version string
}

// toolsFolder is the folder of the cache for the programs that the other agents need.
const toolsFolder = "node"

// installAgents installs those of the agents that the cache lacks at their pinned versions.
func installAgents(ctx context.Context, cache string, agents []agent) error {
	tools := filepath.Join(cache, toolsFolder)
	for _, a := range agents {
		if a.isBelay {
			continue
		}
		if !hasCondaPackage(tools, "nodejs-24.*") {
			if err := installFromConda(ctx, tools, "nodejs=24", "ripgrep", "bubblewrap"); err != nil {
				return err
			}
		}
		if err := a.source.install(ctx, filepath.Join(cache, a.source.folder), tools); err != nil {
			return err
		}
	}
	return nil
}

func (s source) install(ctx context.Context, dir, tools string) error {
	switch {
	case s.npm && npmVersion(dir, s.name) != s.version:
		cmd := exec.CommandContext(ctx, filepath.Join(tools, "bin/npm"),
			"install", "--no-audit", "--no-fund", "--ignore-scripts", "--prefix", dir, s.name+"@"+s.version)
		cmd.Env = append(os.Environ(), "PATH="+filepath.Join(tools, "bin")+":"+os.Getenv("PATH"))
		return runInstaller(cmd)
	case !s.npm && !hasCondaPackage(dir, s.name+"-"+s.version):
		return installFromConda(ctx, dir, s.name+"="+s.version)
	}
	return nil
}

// npmVersion returns the installed version of a package, or nothing.
func npmVersion(dir, name string) string {
	var manifest struct{ Version string }
	data, err := os.ReadFile(filepath.Join(dir, "node_modules", name, "package.json"))
	if err != nil || json.Unmarshal(data, &manifest) != nil {
		return ""
	}
	return manifest.Version
}

func hasCondaPackage(dir, nameAndVersion string) bool {
	records, _ := fs.Glob(os.DirFS(dir), "conda-meta/"+nameAndVersion+"-*.json")
	return len(records) > 0
}

func installFromConda(ctx context.Context, dir string, packages ...string) error {
	args := append([]string{"create", "--yes", "--quiet", "--prefix", dir, "--channel", "conda-forge"}, packages...)
	return runInstaller(exec.CommandContext(ctx, "micromamba", args...))
}

func runInstaller(cmd *exec.Cmd) error {
	fmt.Fprintln(os.Stderr, cmd)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", cmd, err)
	}
	return nil
}

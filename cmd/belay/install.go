package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"

	"belay/editors/nvim"
)

func installCommand() *cobra.Command {
	return group("install", "Install an editor's plugin", leaf("nvim", "Install or update the Neovim plugin", cobra.NoArgs, func([]string) error {
		dir, err := neovimData()
		if err != nil {
			return err
		}
		dir = filepath.Join(dir, "site", "pack", "belay", "start", "belay")
		if err := install(nvim.Files, dir); err != nil {
			return fmt.Errorf("installing the plugin: %w", err)
		}
		show("Installed the plugin in " + dir + ".\nStart Neovim in a project, and run :Belay. See :help belay and :checkhealth belay.")
		return nil
	}))
}

// neovimData returns what Neovim calls stdpath("data").
func neovimData() (string, error) {
	name := cmp.Or(os.Getenv("NVIM_APPNAME"), "nvim")
	if runtime.GOOS == "windows" {
		return filepath.Join(cmp.Or(os.Getenv("XDG_DATA_HOME"), os.Getenv("LOCALAPPDATA")), name+"-data"), nil
	}
	if data := os.Getenv("XDG_DATA_HOME"); data != "" {
		return filepath.Join(data, name), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "share", name), err
}

// install replaces an earlier installation, and nothing else.
func install(files fs.FS, dir string) error {
	const marker = ".installed-by-belay"
	if _, err := os.Lstat(dir); err == nil {
		if _, err := os.Stat(filepath.Join(dir, marker)); err != nil {
			return errors.New(dir + " was not put there by this command: move it away first")
		}
	}
	// The earlier one stays until the new one is whole. Neovim loads nothing from above its start folder.
	start := filepath.Dir(dir)
	draft := filepath.Join(filepath.Dir(start), ".draft")
	defer os.RemoveAll(draft)
	err := cmp.Or(os.RemoveAll(draft), os.MkdirAll(start, 0o755), os.CopyFS(draft, files))
	if err == nil {
		err = os.WriteFile(filepath.Join(draft, marker), []byte(version+"\n"), 0o644)
	}
	if err != nil {
		return err
	}
	return cmp.Or(os.RemoveAll(dir), os.Rename(draft, dir))
}

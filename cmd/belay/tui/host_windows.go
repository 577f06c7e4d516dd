package tui

import "os/exec"

// stopAsGroup does nothing on Windows, where only the shell is killed.
func stopAsGroup(*exec.Cmd) {}

package runner

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// findShell prefers the system's bash, as the PATH may lead into the project.
func findShell() (string, error) {
	if runtime.GOOS == "windows" {
		return findWindowsShell(os.Getenv)
	}
	for _, name := range []string{"/bin/bash", "bash", "sh"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "/bin/sh", nil
}

// findWindowsShell looks for the bash of Git for Windows, and then for another on the PATH.
// The one that comes with Windows only starts WSL, whose files and programs are others.
func findWindowsShell(getenv func(string) string) (string, error) {
	candidates := []string{
		filepath.Join(getenv("ProgramFiles"), "Git", "bin"),
		filepath.Join(getenv("LOCALAPPDATA"), "Programs", "Git", "bin"),
	}
	for _, dir := range filepath.SplitList(getenv("PATH")) {
		name := strings.ToLower(filepath.Base(dir))
		switch name {
		case "system32", "sysnative", "windowsapps":
		case "cmd": // Git puts only this folder on the PATH.
			candidates = append(candidates, filepath.Join(dir, "..", "bin"))
		default:
			candidates = append(candidates, dir)
		}
	}
	for _, dir := range candidates {
		path := filepath.Join(dir, "bash.exe")
		if info, err := os.Stat(path); err == nil && !info.IsDir() && filepath.IsAbs(path) {
			return path, nil
		}
	}
	return "", errors.New("there is no bash but WSL's launcher, if that: install Git for Windows, or run Belay's Linux build in WSL")
}

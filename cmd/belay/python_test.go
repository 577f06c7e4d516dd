//go:build unix

package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"belay/internal/testkit"
)

// python returns an interpreter that has the packages of testdata/python.
func python(t testing.TB) string {
	t.Helper()
	if exec.Command("python3", "-c", "import ensurepip, sys; sys.exit(sys.version_info < (3, 11))").Run() != nil {
		testkit.Missing(t, "Python 3.11 or later, with venv")
	}
	path, err := installPythonPackages()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// installPythonPackages installs them, unless that was done for the same list.
var installPythonPackages = sync.OnceValues(func() (string, error) {
	dir, err := filepath.Abs(filepath.Join("testdata", "python"))
	if err != nil {
		return "", err
	}
	wanted, err := os.ReadFile(filepath.Join(dir, "requirements.txt"))
	if err != nil {
		return "", err
	}
	interpreter, record := filepath.Join(dir, "venv", "bin", "python"), filepath.Join(dir, "venv", "installed.txt")
	if installed, _ := os.ReadFile(record); bytes.Equal(installed, wanted) {
		return interpreter, nil
	}
	for _, step := range []*exec.Cmd{
		exec.Command("python3", "-m", "venv", "--clear", "venv"),
		exec.Command(interpreter, "-m", "pip", "install", "--no-deps", "--only-binary=:all:", "--disable-pip-version-check", "-r", "requirements.txt"),
	} {
		step.Dir = dir
		if out, err := step.CombinedOutput(); err != nil {
			return "", fmt.Errorf("%s: %w\n%s", step, err, out)
		}
	}
	return interpreter, os.WriteFile(record, wanted, 0o600)
})

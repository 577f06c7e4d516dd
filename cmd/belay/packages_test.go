//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"belay/internal/testkit"
)

// nodeModules returns the folder that holds the packages of testdata/node.
func nodeModules(t testing.TB) string {
	t.Helper()
	if _, err := exec.LookPath("npm"); err != nil {
		testkit.Missing(t, "npm")
	}
	return installPackages(t, "testdata/node/package-lock.json", "node_modules",
		[]string{"npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"})
}

// python returns an interpreter that has the packages of testdata/python.
func python(t testing.TB) string {
	t.Helper()
	if exec.Command("python3", "-c", "import ensurepip, sys; sys.exit(sys.version_info < (3, 11))").Run() != nil {
		testkit.Missing(t, "Python 3.11 or later, with venv")
	}
	venv := installPackages(t, "testdata/python/requirements.txt", "venv",
		[]string{"python3", "-m", "venv", "--clear", "venv"},
		[]string{"venv/bin/python", "-m", "pip", "install", "--no-deps", "--only-binary=:all:", "--disable-pip-version-check", "-r", "requirements.txt"})
	return filepath.Join(venv, "bin", "python")
}

// installing lets one test at a time install packages.
var installing sync.Mutex

// installPackages runs the commands that fill a folder beside a list of packages, unless that was
// done for the same list. It returns the folder's absolute path.
func installPackages(t testing.TB, list, folder string, commands ...[]string) string {
	t.Helper()
	installing.Lock()
	defer installing.Unlock()
	dir, err := filepath.Abs(filepath.Dir(list))
	if err != nil {
		t.Fatal(err)
	}
	wanted, record := testkit.Read(t, list), filepath.Join(dir, folder, "installed.txt")
	if installed, _ := os.ReadFile(record); string(installed) != wanted {
		for _, args := range commands {
			cmd := exec.Command(args[0], args[1:]...)
			cmd.Dir = dir
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%s: %v\n%s", cmd, err, out)
			}
		}
		testkit.Write(t, record, wanted)
	}
	return filepath.Dir(record)
}

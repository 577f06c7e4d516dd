package testkit

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"
)

// BuildBelay builds the binary at path, as it is released. When the tests run under
// the race detector, it builds with the detector too: see [FailOnRace].
func BuildBelay(path string) error {
	flag, cgo := "-trimpath", "CGO_ENABLED=0"
	info, ok := debug.ReadBuildInfo()
	if ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		// Without -trimpath, the build reuses the packages that were compiled for the tests.
		flag, cgo = "-race", "CGO_ENABLED=1"
	}
	build := exec.Command("go", "build", flag, "-o", path, "belay/cmd/belay")
	build.Env = append(os.Environ(), cgo)
	out, err := build.CombinedOutput()
	if err != nil {
		return fmt.Errorf("build belay: %w\n%s", err, out)
	}
	return nil
}

// FailOnRace returns an environment entry, and fails the test if a process that has it reports
// a data race. Reports go to files, because an editor or a kill hides stderr and the exit code.
func FailOnRace(t testing.TB) string {
	dir := t.TempDir()
	t.Cleanup(func() {
		reports, err := os.ReadDir(dir)
		if err != nil {
			t.Error(err)
		}
		for _, report := range reports {
			t.Errorf("the race detector reported:\n%s", Read(t, dir, report.Name()))
		}
	})
	// By default, the detector delays each exit by a second.
	return fmt.Sprintf(`GORACE=atexit_sleep_ms=0 log_path="%s"`, filepath.Join(dir, "race"))
}

package main

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"belay/internal/testkit"
)

// binary is the Belay that the tests of this package drive, as users do.
var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "belay-test-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "belay")
	err = testkit.BuildBelay(binary)
	if err != nil {
		panic(err)
	}
	m.Run()
}

// A user has a home, a project and a scripted model of their own.
type user struct {
	t             testing.TB
	binary        string
	home, project string
	model         *testkit.Model
	// env is all that Belay sees. Commands run on the host unless a test names a sandbox.
	env []string
	// process, if set, says more of how Belay is started.
	process *syscall.SysProcAttr
	// launcher, if set, is a command line that goes before Belay's own.
	launcher []string
}

func newUser(t testing.TB, files map[string]string, script ...testkit.Step) *user {
	u := &user{t: t, binary: binary, home: testkit.Dir(t, nil), project: testkit.Dir(t, files), model: testkit.NewModel(t, script...)}
	u.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + u.home, "LANG=C.UTF-8", testkit.FailOnRace(t),
		"BELAY_BASE_URL=" + u.model.URL, "BELAY_MODEL=scripted", "BELAY_LOCAL_SERVERS=,", "BELAY_SANDBOX=external",
		"DOCKER_HOST=unix://" + filepath.Join(u.home, "no-engine.sock"),
	}
	return u
}

func (u *user) command(args ...string) *exec.Cmd {
	line := slices.Concat(u.launcher, []string{u.binary}, args)
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = u.project, u.env, u.process
	return cmd
}

// belay runs Belay to its end, which must be the given exit code.
func (u *user) belay(want exit, args ...string) (stdout, stderr string) {
	u.t.Helper()
	var out, errs bytes.Buffer
	cmd := u.command(args...)
	cmd.Stdout, cmd.Stderr = &out, &errs
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		u.t.Fatal(err)
	}
	if got := cmd.ProcessState.ExitCode(); got != int(want) {
		u.t.Fatalf("belay %q exited with %d, want %d\n%s%s", args, got, int(want), &out, &errs)
	}
	return out.String(), errs.String()
}

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"belay/sandbox/internal/runner"
)

// seatbelt is the native backend of macOS. Seatbelt can allow or deny a path, but cannot put
// one thing in the place of another. So where the policy does that, the box has a home of
// links, and variables that name the real folders.
type seatbelt struct {
	program string // sandbox-exec
	netstat string
}

func systemSeatbelt() seatbelt {
	return seatbelt{program: "/usr/bin/sandbox-exec", netstat: "/usr/sbin/netstat"}
}

func (s seatbelt) start(ctx context.Context, p policy) (box, error) {
	cmd, err := selfCommand(runnerArg)
	if err != nil {
		return nil, err
	}
	l := newLayout(p)
	if err := l.makeHome(); err != nil {
		return nil, err
	}
	var taken []string
	if !p.Network {
		if taken, err = s.listeningPorts(ctx); err != nil {
			return nil, err
		}
	}
	binary, profile := resolve(cmd.Path), filepath.Join(p.TempDir, "profile.sb")
	if err := os.WriteFile(profile, []byte(l.profile(binary, taken)), 0o600); err != nil {
		return nil, err
	}
	cmd.Path, cmd.Args = s.program, []string{s.program, "-f", profile, binary, runnerArg}
	cmd.Dir = p.Dir
	b, err := connect(ctx, cmd, runner.Setup{Dir: p.Dir, Env: l.env()})
	if err != nil {
		return nil, err
	}
	return &seatbeltBox{b, l}, nil
}

// listeningPorts lists the ports of the user's own services, with which commands share the loopback.
func (s seatbelt) listeningPorts(ctx context.Context) (ports []string, _ error) {
	out, err := exec.CommandContext(ctx, s.netstat, "-an", "-p", "tcp").Output()
	if err != nil {
		return nil, fmt.Errorf("list the ports in use: %w", err)
	}
	for _, found := range regexp.MustCompile(`(?m)\.(\d+)\s+\S+\s+LISTEN\b`).FindAllStringSubmatch(string(out), -1) {
		ports = append(ports, found[1])
	}
	slices.Sort(ports)
	return slices.Compact(ports), nil
}

// probe runs a command under a profile with each kind of rule, and checks that they hold.
func (s seatbelt) probe(ctx context.Context) (err error) {
	dir, err := os.MkdirTemp("", "belay-probe")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	dir = resolve(dir)
	project := filepath.Join(dir, "project")
	for _, name := range []string{"secret", "project/masked", "project/pinned/guarded", "box/blank"} {
		path := filepath.Join(dir, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o600))
	}
	if err != nil {
		return err
	}
	p := policy{TempDir: filepath.Join(dir, "box"), Setup: runner.Setup{Dir: project, Env: []string{"PATH=/usr/bin:/bin"}}}
	for path := range strings.FieldsSeq(systemPaths) {
		if path = resolve(path); path != "" {
			p.Mounts = append(p.Mounts, mount{Op: opRead, Source: path, Target: path})
		}
	}
	p.Mounts = append(p.Mounts,
		mount{Op: opWrite, Source: project, Target: project},
		mount{Op: opRead, Source: dir + "/box/blank", Target: project + "/masked"},
		mount{Op: opPin, Source: project + "/pinned", Target: project + "/pinned"},
		mount{Op: opGuard, Source: project + "/pinned/guarded", Target: project + "/pinned/guarded"})
	b, err := s.start(ctx, p)
	if err != nil {
		return err
	}
	defer b.Close()

	const script = `echo x > new || exit
for try in 'cat ../secret' 'cat masked' 'echo x > ../new' 'echo x > pinned/guarded' 'ln pinned/guarded link' 'mv pinned moved'; do
	if (eval "$try") 2>/dev/null; then echo "it allowed: $try"; exit 1; fi
done`
	var out stderrBuffer
	exit, err := b.Run(ctx, runner.Command{Script: script}, &out)
	if err != nil || exit != 0 {
		return out.errorOr(errors.Join(err, errors.New("a trial command failed")))
	}
	return nil
}

// A seatbeltBox takes paths as the policy spells them.
type seatbeltBox struct {
	box
	layout layout
}

func (b *seatbeltBox) Resolve(ctx context.Context, path string) (string, error) {
	resolved, err := b.box.Resolve(ctx, b.layout.onHost(path))
	return b.layout.inPolicy(resolved), err
}

func (b *seatbeltBox) Read(ctx context.Context, path string) (runner.File, error) {
	return b.box.Read(ctx, b.layout.onHost(path))
}

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	dockermount "github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/client"
	"github.com/docker/docker/pkg/stdcopy"

	"belay/internal/debuglog"
	"belay/sandbox/internal/runner"
)

const (
	// runnerPath is where a container finds Belay's binary.
	runnerPath = "/.belay-runner"
	// projectLabel marks Belay's containers with the project that they serve.
	projectLabel = "belay.project"
	// engineTimeout bounds the calls that must finish even after a cancel.
	engineTimeout = 30 * time.Second
)

// start starts a container for p, with a runner in it if that can run there.
func (e *engine) start(ctx context.Context, p policy) (box, error) {
	if e.missing.Load() {
		return nil, fmt.Errorf("the image %s is not here: allow Belay to pull it, or run `docker pull %[1]s`", e.image)
	}
	e.cleanupOnce.Do(func() { e.removeUnstarted(ctx, p.Dir) })
	if !e.execOnly.Load() {
		b, err := e.startRunner(ctx, p)
		if err == nil || ctx.Err() != nil || errors.Is(err, errOverlay) {
			return b, err
		}
		slog.Warn("the runner did not start in the container, so commands use exec", "image", e.image, "err", err)
	}
	// The image may be for another processor, or lack the C library that this
	// binary wants. If the cause was something else, it will show again.
	b, err := e.startExecs(ctx, p)
	if err == nil {
		e.execOnly.Store(true)
	}
	return b, err
}

func (e *engine) startRunner(ctx context.Context, p policy) (box, error) {
	c, err := e.launch(ctx, p, e.user(), []string{runnerPath, runnerArg}, mount{Op: opRead, Source: e.binary, Target: runnerPath})
	if err != nil {
		return nil, err
	}
	setup := p.Setup
	if e.cgroups && !e.rootless { // A rootless engine may find that it has been given no cgroup.
		setup.Limits = runner.Limits{}
	}
	client, err := runner.Connect(ctx, c, setup)
	if err != nil {
		return nil, err
	}
	return client, nil
}

func (e *engine) user() string { return fmt.Sprintf("%d:%d", e.uid, e.gid) }

// launch starts a container and attaches to its main process, which must exit
// at the end of its input. The engine then removes the container, so it cannot
// outlive Belay.
func (e *engine) launch(ctx context.Context, p policy, user string, argv []string, extra ...mount) (*attachment, error) {
	config := &container.Config{
		Image:       e.image,
		Entrypoint:  argv,
		User:        user,
		WorkingDir:  "/",
		Labels:      map[string]string{projectLabel: p.Dir},
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
		OpenStdin:   true, StdinOnce: true,
		AttachStdin: true, AttachStdout: true, AttachStderr: true,
	}
	host := &container.HostConfig{
		AutoRemove:     true,
		ReadonlyRootfs: true,
		CapDrop:        []string{"ALL"},
		SecurityOpt:    []string{"no-new-privileges", "label=disable"}, // SELinux would have the project relabelled
		NetworkMode:    "none",
		Runtime:        e.runtime,
		LogConfig:      container.LogConfig{Type: "none"}, // output may hold secrets
		ShmSize:        1 << 30,
		Tmpfs:          map[string]string{"/var/tmp": "exec,mode=1777,size=1g"},
	}
	if e.cgroups || !e.rootless { // Such an engine applies those that it can.
		host.Resources = container.Resources{Memory: p.Limits.Memory, MemorySwap: p.Limits.Memory, PidsLimit: &p.Limits.Tasks}
	}
	if p.Network {
		host.NetworkMode = "bridge"
	}
	for _, m := range append(extra, p.Mounts...) {
		switch {
		case m.Op == opOverlay && strings.ContainsAny(m.Source+m.Target+m.Upper+m.Work, ",:"):
			return nil, fmt.Errorf("%w: an engine cannot take a path with a comma or a colon, for %s", errOverlay, m.Source)
		case m.Op == opOverlay && e.podman:
			host.Binds = append(host.Binds, m.podmanOverlay())
		default:
			host.Mounts = append(host.Mounts, m.forDocker(e.rootless))
		}
	}

	// A cancelled request may create a container all the same, and lose its name.
	uncancelled, cancel := context.WithTimeout(context.WithoutCancel(ctx), engineTimeout)
	defer cancel()
	created, err := e.api.ContainerCreate(uncancelled, config, host, nil, nil, "")
	if err != nil {
		return nil, markOverlay(err)
	}
	stream, err := e.api.ContainerAttach(uncancelled, created.ID, container.AttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
	if err != nil {
		return nil, errors.Join(err, e.remove(created.ID))
	}
	a := e.attach(created.ID, stream)
	err = e.api.ContainerStart(uncancelled, created.ID, container.StartOptions{})
	if err != nil {
		return nil, errors.Join(markOverlay(err), a.Close())
	}
	return a, nil
}

// markOverlay recognises the failure of an overlay, the only volume in a policy.
func markOverlay(err error) error {
	if text := err.Error(); strings.Contains(text, "volume") || strings.Contains(text, "overlay") {
		return fmt.Errorf("%w: %w", errOverlay, err)
	}
	return err
}

func (m mount) forDocker(rootless bool) dockermount.Mount {
	if m.Op != opOverlay {
		return dockermount.Mount{Type: dockermount.TypeBind, Source: m.Source, Target: m.Target, ReadOnly: m.Op == opRead || m.Op == opGuard}
	}
	options := strings.Join(append(m.overlayOptions(), "index=off"), ",")
	if rootless { // Without this, an overlay in a user namespace cannot remove a folder.
		options += ",userxattr"
	}
	// A volume with no name goes with its container.
	return dockermount.Mount{Type: dockermount.TypeVolume, Target: m.Target, VolumeOptions: &dockermount.VolumeOptions{
		NoCopy: true,
		DriverConfig: &dockermount.Driver{Name: "local", Options: map[string]string{
			"type": "overlay", "device": "overlay",
			"o": options,
		}},
	}}
}

// podmanOverlay returns an overlay in Podman's own notation. Given Docker's, it would
// ignore the options and mount an empty volume.
func (m mount) podmanOverlay() string {
	if m.Work == "" { // Nothing is to be kept.
		return fmt.Sprintf("%s:%s:O", m.Source, m.Target)
	}
	return fmt.Sprintf("%s:%s:O,upperdir=%s,workdir=%s", m.Source, m.Target, m.Upper, m.Work)
}

// remove removes a container, and waits until it is gone. The engine refuses while
// it is removing it by itself. Asking again is surer than a wait for that removal,
// which may begin just too late to be notified.
func (e *engine) remove(id string) error {
	ctx, cancel := context.WithTimeout(context.Background(), engineTimeout)
	defer cancel()
	for {
		err := e.api.ContainerRemove(ctx, id, container.RemoveOptions{Force: true, RemoveVolumes: true})
		switch {
		case err == nil, isNotFound(err):
			return nil
		case ctx.Err() != nil, client.IsErrConnectionFailed(err):
			return fmt.Errorf("remove the container %.12s: %w", id, err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// removeUnstarted clears away the containers of a Belay that was killed between
// creating and starting them, which the engine would keep for ever.
func (e *engine) removeUnstarted(ctx context.Context, project string) {
	list, _ := e.api.ContainerList(ctx, container.ListOptions{All: true, Filters: filters.NewArgs(
		filters.Arg("label", projectLabel+"="+project), filters.Arg("status", "created"))})
	for _, c := range list {
		if time.Since(time.Unix(c.Created, 0)) > 2*engineTimeout {
			_ = e.remove(c.ID) // the next session tries again
		}
	}
}

// An attachment is the input and output of a container's main process. Closing
// it removes the container.
type attachment struct {
	pipes
	id    string
	ended chan struct{} // closed when the output has ended
}

func (e *engine) attach(id string, stream types.HijackedResponse) *attachment {
	r, w := io.Pipe()
	ended := make(chan struct{})
	go func() {
		var stderr stderrBuffer
		var err error
		defer close(ended)
		defer func() { w.CloseWithError(stderr.errorOr(err)) }()
		defer debuglog.Recover(&err)
		_, err = stdcopy.StdCopy(w, &stderr, stream.Reader)
	}()
	// Timers and cancelled contexts call this on goroutines of their own.
	stop := sync.OnceValue(func() (err error) {
		defer debuglog.Recover(&err)
		stream.Close()
		r.Close()
		<-ended
		return e.remove(id)
	})
	return &attachment{id: id, ended: ended, pipes: pipes{r, stream.Conn, stop}}
}

package sandbox

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/docker/docker/api/types/system"
	"github.com/docker/docker/client"
)

// An engine is the Docker backend: a daemon that speaks Docker's API, with the
// image that it is to run.
type engine struct {
	api      *client.Client
	image    string
	runtime  string
	binary   string // Belay's own, on the host
	uid, gid int    // the host's user, as containers know them
	memory   int64  // of the machine that runs the containers
	rootless bool   // it runs as the user, in a user namespace
	podman   bool
	cgroups  bool // it enforces limits on memory and processes

	cleanupOnce sync.Once
	missing     atomic.Bool // the image has yet to be pulled
	execOnly    atomic.Bool // Belay's binary cannot run in the image
}

// dialEngine finds the user's engine and checks that it answers.
func dialEngine(ctx context.Context, h *host, image, ociRuntime string) (*engine, error) {
	if runtime.GOOS == "windows" {
		return nil, errors.New("the Docker sandbox cannot show Windows paths in a container: run Belay in WSL")
	}
	address, err := h.engineAddress()
	if err != nil {
		return nil, err
	}
	if !strings.HasPrefix(address, "unix://") && !strings.HasPrefix(address, "tcp://") {
		return nil, fmt.Errorf("the Docker engine at %s cannot mount this machine's files: set DOCKER_HOST to a local one", address)
	}
	options := []client.Opt{client.WithHost(address), client.WithAPIVersionNegotiation()}
	if dir := h.env["DOCKER_CERT_PATH"]; dir != "" && strings.HasPrefix(address, "tcp://") {
		options = append(options, client.WithTLSClientConfig(join(dir, "ca.pem"), join(dir, "cert.pem"), join(dir, "key.pem")))
	}
	api, err := client.NewClientWithOpts(options...)
	if err != nil {
		return nil, fmt.Errorf("connect to Docker at %s: %w", address, err)
	}
	e := &engine{api: api, image: image, runtime: ociRuntime, uid: os.Getuid(), gid: os.Getgid()}
	e.binary, _ = os.Executable() // without it, each command is an exec
	if err := e.inspect(ctx); err != nil {
		api.Close()
		return nil, err
	}
	return e, nil
}

func (e *engine) inspect(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	info, err := e.info(ctx)
	switch {
	case errors.Is(err, os.ErrPermission):
		return fmt.Errorf("you may not use the Docker engine at %s: join the docker group, or use a rootless engine", e.api.DaemonHost())
	case err != nil:
		return fmt.Errorf("no Docker engine answers at %s: start Docker or Podman, or set DOCKER_HOST", e.api.DaemonHost())
	}
	if _, ok := info.Runtimes[e.runtime]; !ok && e.runtime != "" {
		return fmt.Errorf("the Docker engine has no runtime %q: install it, or name another", e.runtime)
	}
	e.memory = info.MemTotal
	e.podman = info.BuildahVersion != ""
	e.rootless = info.Rootless || slices.Contains(info.SecurityOptions, "name=rootless")
	// Podman claims the limits even where it will ignore them.
	e.cgroups = info.MemoryLimit && info.PidsLimit && (!e.rootless || info.CgroupVersion == "2")
	if e.rootless {
		e.uid, e.gid = 0, 0 // which such an engine maps to the user
	}
	e.execOnly.Store(runtime.GOOS != "linux")

	_, err = e.api.ImageInspect(ctx, e.image)
	if isNotFound(err) {
		e.missing.Store(true)
	} else if err != nil {
		return fmt.Errorf("look up the image %q: %w", e.image, err)
	}
	return nil
}

// engineInfo is what an engine says of itself.
type engineInfo struct {
	system.Info
	// Podman adds these, and Docker's client would drop them. Version 4.3 says nowhere else that it is rootless.
	Rootless       bool
	BuildahVersion string
}

func (e *engine) info(ctx context.Context) (info engineInfo, err error) {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) { return e.api.Dialer()(ctx) }
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+client.DummyHost+"/info", nil)
	if err != nil {
		return info, err
	}
	response, err := (&http.Transport{DialContext: dial, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return info, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return info, errors.New(response.Status)
	}
	err = json.NewDecoder(response.Body).Decode(&info)
	return info, err
}

func isNotFound(err error) bool {
	return client.IsErrNotFound(err) //nolint:staticcheck // Its successor is in a module that Belay has no other use for.
}

// engineAddress finds the engine as the docker command would, and then tries
// the usual sockets of rootless Docker and Podman.
func (h *host) engineAddress() (string, error) {
	if address := h.env["DOCKER_HOST"]; address != "" {
		return address, nil
	}
	dir := h.dirFromEnv("DOCKER_CONFIG", ".docker")
	var config struct{ CurrentContext string }
	_ = json.Unmarshal([]byte(readSmall(join(dir, "config.json"))), &config) // most users have none
	if name := cmp.Or(h.env["DOCKER_CONTEXT"], config.CurrentContext, "default"); name != "default" {
		var meta struct {
			Endpoints map[string]struct{ Host string }
		}
		path := join(dir, fmt.Sprintf("contexts/meta/%x/meta.json", sha256.Sum256([]byte(name))))
		if json.Unmarshal([]byte(readSmall(path)), &meta) != nil || meta.Endpoints["docker"].Host == "" {
			return "", fmt.Errorf("the Docker context %q has no engine: choose another with `docker context use`, or set DOCKER_HOST", name)
		}
		return meta.Endpoints["docker"].Host, nil
	}

	run := h.env["XDG_RUNTIME_DIR"]
	for _, socket := range []string{"/var/run/docker.sock", join(run, "docker.sock"), join(run, "podman/podman.sock")} {
		if exists(socket) {
			return "unix://" + filepath.ToSlash(socket), nil
		}
	}
	return client.DefaultDockerHost, nil
}

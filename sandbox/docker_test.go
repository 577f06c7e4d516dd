//go:build linux

package sandbox

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path"
	"runtime"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/container"

	"belay/internal/testkit"
)

func TestFallsBackToExecs(t *testing.T) {
	each(t, []variant{docker}, func(t *testing.T, w *world) {
		foreign := w.write(w.base+"/belay", "\x7fELF for another processor")
		w.must(os.Chmod(foreign, 0o755))
		w.open().engine.binary = foreign
		w.equal(w.sh(`cat README.md`), "hello")
		if n := len(w.containers()); n != 1 || !w.sandbox.engine.execOnly.Load() {
			t.Errorf("want one container that runs execs; found %d", n)
		}
		w.advice(Command{Script: `cargo test`}, w.cfg.Image+" may lack")
	})
}

func TestDoesWithoutAnOverlayThatIsRefused(t *testing.T) {
	each(t, []variant{docker}, func(t *testing.T, w *world) {
		w.write(w.home+"/a,b/file", "") // the engine cannot pass a comma on
		w.setenv("GOMODCACHE=" + w.home + "/a,b")
		w.equal(w.sh(`cat README.md`), "hello")
		if w.sandbox.noOverlay.Load() == nil || w.sandbox.engine.execOnly.Load() {
			t.Error("it should have kept the runner and dropped the overlay")
		}
	})
}

func TestAContainerHasItsOwnDependencies(t *testing.T) {
	each(t, []variant{docker}, func(t *testing.T, w *world) {
		w.write("node_modules/addon/binary", "the host's")
		w.write("packages/app/node_modules/addon/binary", "the host's")
		w.protect(w.write("node_modules/addon/AGENTS.md", ""))
		w.write("pyproject.toml", "")
		w.equal(w.sh(`find . -name binary; whoami; echo linux | tee node_modules/file >.venv/file`), "ada")

		w.reopen()
		if exists(w.root+"/node_modules/file") || exists(w.root+"/.venv") {
			t.Error("the container changed the host's folders")
		}
		w.equal(w.sh(`cat node_modules/file .venv/file`), "linux\nlinux")
	})
}

func TestPull(t *testing.T) {
	each(t, []variant{docker}, func(t *testing.T, w *world) {
		if w.open().engine.podman {
			t.Skip("Podman pulls from no registry without TLS, even on the loopback")
		}
		registry := w.startRegistry()
		w.reopen()

		w.cfg.Image = registry + "/absent:1"
		if err := w.open().Pull(t.Context(), func(string) {}); err == nil || !strings.Contains(err.Error(), "docker pull "+w.cfg.Image) {
			t.Errorf("pulling an absent image gave %v", err)
		}
		w.reopen()

		w.cfg.Image = registry + "/shell:1"
		s := w.open()
		s.Warm(w.view, false)
		w.equal(s.MissingImage(), w.cfg.Image)
		if _, err := s.Run(t.Context(), Command{Script: "true"}, io.Discard); err == nil || !strings.Contains(err.Error(), "pull") {
			t.Errorf("a command without its image gave %v", err)
		}
		var progress []string
		w.must(s.Pull(t.Context(), func(line string) { progress = append(progress, line) }))
		if len(progress) == 0 || !strings.Contains(progress[0], w.cfg.Image) {
			t.Errorf("progress was %q", progress)
		}
		w.equal(s.MissingImage(), "")

		// The image has nothing but a POSIX shell, which must do for both paths.
		const script = `(while :; do :; done) & read -r word <README.md; echo $word ${BASH-sh}`
		w.equal(w.sh(script), "hello sh")
		w.reopen()
		w.exec = true
		w.equal(w.sh(script), "hello sh")
	})
}

// startRegistry serves an image on the engine's own loopback, from a container,
// and returns the address.
func (w *world) startRegistry() string {
	w.addParts()
	w.onHost(`mkdir -p layer/bin && cp /bin/dash layer/bin/sh
		ldd /bin/dash | grep -o '[[:space:]]/[^ ]*' | xargs cp -L --parents -t layer && tar cf layer.tar -C layer .`)
	e, ctx := w.open().engine, w.Context()
	created, err := e.api.ContainerCreate(ctx,
		&container.Config{Image: e.image, Entrypoint: []string{"/work/belay", "part", "registry", "/work/layer.tar"}},
		&container.HostConfig{NetworkMode: "host", Binds: []string{w.root + ":/work:ro"}}, nil, nil, "")
	w.must(err)
	stream, err := e.api.ContainerAttach(ctx, created.ID, container.AttachOptions{Stream: true, Stdout: true, Stderr: true})
	w.must(err)
	registry := e.attach(created.ID, stream)
	w.Cleanup(func() {
		registry.Close()
		e.api.Close()
	})
	w.must(e.api.ContainerStart(ctx, created.ID, container.StartOptions{}))
	address, err := bufio.NewReader(registry).ReadString('\n')
	w.must(err)
	return strings.TrimSpace(address)
}

// serveRegistry serves the image shell:1, made of one layer.
func serveRegistry(layerFile string) error {
	layer, err := os.ReadFile(layerFile)
	if err != nil {
		return err
	}
	var packed bytes.Buffer
	z := gzip.NewWriter(&packed)
	_, _ = z.Write(layer)
	z.Close()

	const kind = "application/vnd.docker."
	blobs := map[string][]byte{}
	store := func(mediaType string, data []byte) string {
		digest := fmt.Sprintf("sha256:%x", sha256.Sum256(data))
		blobs[digest] = data
		return fmt.Sprintf(`{"mediaType": %q, "size": %d, "digest": %q}`, kind+mediaType, len(data), digest)
	}
	config := fmt.Appendf(nil, `{"architecture": %q, "os": "linux", "config": {}, "rootfs": {"type": "layers", "diff_ids": ["sha256:%x"]}}`,
		runtime.GOARCH, sha256.Sum256(layer))
	blobs["1"] = fmt.Appendf(nil, `{"schemaVersion": 2, "mediaType": %q, "config": %s, "layers": [%s]}`, kind+"distribution.manifest.v2+json",
		store("container.image.v1+json", config), store("image.rootfs.diff.tar.gzip", packed.Bytes()))
	store("", blobs["1"])

	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println(l.Addr())
	return http.Serve(l, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		blob, ok := blobs[path.Base(r.URL.Path)]
		if r.URL.Path != "/v2/" && (!ok || !strings.HasPrefix(r.URL.Path, "/v2/shell/")) {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", kind+"distribution.manifest.v2+json")
		_, _ = w.Write(blob)
	}))
}

func TestEngineAddress(t *testing.T) {
	home := testkit.Dir(t, map[string]string{
		".docker/config.json": `{"currentContext": "colima"}`,
		fmt.Sprintf(".docker/contexts/meta/%x/meta.json", sha256.Sum256([]byte("colima"))): `{"Endpoints": {"docker": {"Host": "unix:///colima.sock"}}}`,
	})
	for _, c := range []struct{ name, value, want string }{
		{"DOCKER_HOST", "unix:///given.sock", "unix:///given.sock"},
		{"DOCKER_CONTEXT", "", "unix:///colima.sock"},
		{"DOCKER_CONTEXT", "absent", `the Docker context "absent" has no engine`},
	} {
		h := &host{home: home, env: map[string]string{c.name: c.value}}
		if got := fmt.Sprint(h.engineAddress()); !strings.Contains(got, c.want) {
			t.Errorf("%s=%s: got %s, want %s", c.name, c.value, got, c.want)
		}
	}
}

//go:build linux

package sandbox

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"belay/internal/filetree"
	"belay/internal/testkit"
)

const ordinaryUser = 23456

// rerun runs tests again in a process that is not root's.
func rerun(t *testing.T, env []string, args ...string) {
	t.Helper()
	dir := openDir(t)
	binary, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command("install", binary, dir+"/test").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	cmd := exec.CommandContext(t.Context(), dir+"/test", append(args, "-test.v")...)
	cmd.Dir = dir
	cmd.Env = append([]string{"PATH=/usr/bin:/bin", "TMPDIR=" + dir, "CI=" + os.Getenv("CI")}, env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: ordinaryUser, Gid: ordinaryUser}}
	out, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "--- PASS") {
		t.Errorf("as an ordinary user: %v\n%s", err, out)
	}
}

// openDir returns a temporary folder that any user can write.
func openDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "") //nolint:usetesting // That of t.TempDir is in a private one.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = filetree.Remove(dir) })
	if err := os.Chmod(dir, 0o777); err != nil {
		t.Fatal(err)
	}
	return resolve(dir)
}

func TestNativeAsAnOrdinaryUser(t *testing.T) {
	t.Parallel()
	if os.Getuid() != 0 {
		t.Skip("the other tests already run as one")
	}
	rerun(t, nil, "-test.run=/^native$", "-test.skip=TestToolchainsUnderHome|TestFetchedModules")
}

// installToolchains lays this machine's toolchains out under $1 as their
// installers would. Files are linked where possible, so they must keep their
// owners and modes.
const installToolchains = `
put() { mkdir -p "$(dirname "$2")"; cp -alT "$(realpath "$1")" "$2" 2>/dev/null || { rm -rf "$2"; cp -aT "$(realpath "$1")" "$2"; }; }
home=$1

put "$(go env GOROOT)" "$home/tools/go"

node=$home/.nvm/versions/node/v1
put "$(command -v node)" "$node/bin/node"
mkdir -p "$node/lib/node_modules"
cp -rL "$(dirname "$(realpath "$(command -v npm)")")/.." "$node/lib/node_modules/npm"
ln -s ../lib/node_modules/npm/bin/npm-cli.js "$node/bin/npm"

rust=$(rustc --print sysroot)
for part in bin lib; do put "$rust/$part" "$home/.rustup/toolchains/mine/$part"; done
printf 'version = "12"\ndefault_toolchain = "mine"\n' >"$home/.rustup/settings.toml"
put "$(command -v rustup)" "$home/.cargo/bin/rustup"
for proxy in cargo rustc rustdoc; do ln -s rustup "$home/.cargo/bin/$proxy"; done

venv=$home/.local/share/pipx/venvs/pytest
/usr/bin/python3 -m venv --without-pip "$venv"
site=$(python3 -c 'import pytest; print(pytest.__path__[0])')/..
for name in pytest _pytest pluggy iniconfig packaging pygments py.py; do
	if [ -e "$site/$name" ]; then put "$site/$name" "$(echo "$venv"/lib/*/site-packages)/$name"; fi
done
printf '#!%s/bin/python\nimport pytest\nraise SystemExit(pytest.console_main())\n' "$venv" >"$venv/bin/pytest"
chmod +x "$venv/bin/pytest"
mkdir -p "$home/.local/bin" "$home/project"
ln -s "$venv/bin/pytest" "$home/.local/bin"

if [ "$EUID" = 0 ]; then find "$home" -type d -exec chown "$2:$2" {} +; fi
`

func TestToolchainsUnderHome(t *testing.T) {
	t.Parallel()
	base := os.Getenv("TEST_WORLD")
	if base == "" {
		for _, tool := range []string{"go", "node", "npm", "rustup", "cc", "pytest", "/usr/bin/python3"} {
			if _, err := exec.LookPath(tool); err != nil {
				testkit.Missing(t, tool)
			}
		}
		base = openDir(t)
		if out, err := exec.Command("bash", "-ec", installToolchains, "bash", base+"/home", strconv.Itoa(ordinaryUser)).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		if os.Getuid() == 0 {
			rerun(t, []string{"TEST_WORLD=" + base}, "-test.run=TestToolchainsUnderHome")
			return
		}
	}

	w := worldAt(t, native, base)
	w.setenv(strings.ReplaceAll("PATH=~/tools/go/bin:~/.nvm/versions/node/v1/bin:~/.cargo/bin:~/.local/bin:/usr/bin:/bin", "~", w.home), "CGO_ENABLED=0")
	registry := npmRegistry(w)
	for name, content := range map[string]string{
		"go.mod":       "module example.com/app\n\ngo 1.21\n",
		"app_test.go":  "package app\n\nimport \"testing\"\n\nfunc TestNothing(*testing.T) {}\n",
		"package.json": `{"scripts": {"test": "node -p 'require(\"left\")'"}}`,
		"test_app.py":  "def test_sum():\n    assert 1 + 1 == 2\n",
		"Cargo.toml":   "[package]\nname = \"app\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
		"src/lib.rs":   "#[test]\nfn sum() { assert_eq!(1 + 1, 2) }\n",

		w.home + "/.npmrc":                          "registry=" + registry.URL + "\n//elsewhere/:_authToken=canary\n",
		w.home + "/.cargo/credentials.toml":         "token = \"canary\"\n",
		w.home + "/.nvm/versions/node/v1/etc/npmrc": "_authToken=canary\n",
		w.home + "/.local/share/notes":              "canary",
		w.home + "/tools/notes":                     "canary",
	} {
		w.write(name, content)
	}

	w.equal(w.sh(`for tool in go node npm cargo pytest; do [[ $(command -v $tool) == ~/* ]] || echo $tool; done`), "")
	w.refuse(Command{}, `touch ~/tools/go/x`, `touch ~/.cargo/bin/x`,
		`grep -qs canary ~/.npmrc ~/.cargo/cred* ~/.nvm/versions/node/v1/etc/npmrc ~/.local/share/notes ~/tools/notes`)
	w.succeed(Command{Script: `npm install --no-audit left`, Network: true})
	registry.Close()
	for script, want := range map[string]string{
		`go test -vet=off -gcflags='all=-N -l -dwarf=false' .`: "ok ",
		`npm test`:                     "padded",
		`pytest -q`:                    "1 passed",
		`cargo test`:                   "1 passed",
		`npm ci --offline && npm test`: "padded", // from the cache that the install filled
	} {
		if out := w.sh(script); !strings.Contains(out, want) {
			t.Errorf("%s printed %q, want %q", script, out, want)
		}
	}
	w.advice(Command{Script: `touch ~/.local/bin/new`}, "toolchains are read-only")
}

// npmRegistry serves one package, left, on the host's loopback.
func npmRegistry(w *world) *httptest.Server {
	w.write(w.home+"/package/package.json", `{"name": "left", "version": "1.0.0"}`)
	w.write(w.home+"/package/index.js", `module.exports = "padded"`)
	w.onHost(`cd && tar czf left.tgz package && mkdir -p .npm/_cacache`)
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/left.tgz" {
			http.ServeFile(rw, r, w.home+"/left.tgz")
			return
		}
		type object = map[string]any
		_ = json.NewEncoder(rw).Encode(object{"name": "left", "dist-tags": object{"latest": "1.0.0"}, "versions": object{
			"1.0.0": object{"name": "left", "version": "1.0.0", "dist": object{"tarball": "http://" + r.Host + "/left.tgz"}},
		}})
	}))
	w.Cleanup(server.Close)
	return server
}

func TestThePathCannotShowAnyFolder(t *testing.T) {
	each(t, []variant{native}, func(_ *testing.T, w *world) {
		secret := w.write(w.home+"/private/bin/tool", "canary")
		w.must(os.Chmod(secret, 0o755))
		w.link(w.home+"/private/bin", "bin")
		w.link(w.root+"/bin/tool", w.home+"/.local/bin/tool")
		w.link(w.home+"/private", ".venv")

		// The user's own links are followed.
		w.must(os.Chmod(w.write(w.home+"/dotfiles/scripts/hello", "echo hello"), 0o755))
		w.write(w.home+"/dotfiles/secrets", "canary")
		w.link("dotfiles/scripts", w.home+"/scripts")

		w.setenv("PATH="+w.root+"/bin:bin:"+w.home+"/.local/bin:"+w.home+"/scripts:/usr/bin:/bin", "VIRTUAL_ENV="+w.root+"/.venv", "SSL_CERT_FILE="+w.root+"/bin/tool")
		w.refuse(Command{Network: true}, `test -e `+secret, `test -e ~/dotfiles/secrets`)
		w.equal(w.sh(`hello`), "hello")
	})
}

func TestCertificatesAreShownWithTheNetwork(t *testing.T) {
	each(t, confining, func(_ *testing.T, w *world) {
		w.setenv("SSL_CERT_FILE=" + w.write(w.home+"/work/ca.pem", "certificate"))
		w.equal(w.succeed(Command{Script: `cat "$SSL_CERT_FILE"; test -e /etc/resolv.conf`, Network: true}), "certificate")
	})
}

func TestFetchedModulesBuildOffline(t *testing.T) {
	goBinary, err := exec.LookPath("go")
	if err != nil {
		testkit.Missing(t, "go")
	}
	each(t, []variant{native, docker}, func(t *testing.T, w *world) {
		w.setenv("PATH="+strings.TrimSuffix(goBinary, "/go")+":/usr/bin:/bin", "GOFLAGS=-mod=mod", "GOSUMDB=off", "CGO_ENABLED=0")
		w.write("go.mod", "module example.com/app\n\ngo 1.21\n\nrequire example.com/dep v1.0.0\n")
		w.write("app.go", "package app\n\nimport _ \"example.com/dep\"\n")
		w.write(w.base+"/proxy/example.com/dep/@v/v1.0.0.mod", "module example.com/dep\n")
		w.write(w.base+"/proxy/example.com/dep/@v/v1.0.0.info", `{"Version": "v1.0.0"}`)
		w.write(w.base+"/proxy/example.com/dep/@v/v1.0.0.zip", zipOf(w, "example.com/dep@v1.0.0/dep.go", "package dep\n"))
		w.onHost(`GOPROXY=file://` + w.base + `/proxy go mod download example.com/dep`)
		w.setenv("GOPROXY=off")
		before := w.onHost(`find ~/go | sort`)

		const write = `mkdir -p $(go env GOMODCACHE) && echo fetched >$(go env GOMODCACHE)/new`
		w.sh(`go build . && test ! -e $(go env GOMODCACHE)/new`)
		if w.sandbox.noOverlay.Load() != nil {
			testkit.Missing(t, "overlayfs")
		}
		w.succeed(Command{Script: write, Network: true})
		w.equal(w.sh(`cat $(go env GOMODCACHE)/new`), "fetched")

		// The user fetches on the host what a command has failed to.
		const late = `cat $(go env GOMODCACHE)/late | cat`
		w.sh(late)
		w.equal(w.sandbox.Explain(Command{Script: late}, 0, "Could not resolve host: example.com"), askForNetwork)
		w.onHost(`echo fetched >~/go/pkg/mod/late`)
		w.equal(w.sh(late), "fetched")
		w.onHost(`rm ~/go/pkg/mod/late`)

		w.reopen()
		w.open().noOverlay.Store(&errors.ErrUnsupported)
		w.sh(`go build . && ` + write)
		if notices := strings.Join(w.sandbox.Notices(), " "); !strings.Contains(notices, "caches") {
			t.Errorf("the user is told %q", notices)
		}
		w.equal(w.onHost(`find ~/go | sort`), before)
	})
}

func zipOf(w *world, name, content string) string {
	var archive strings.Builder
	z := zip.NewWriter(&archive)
	f, err := z.Create(name)
	w.must(err)
	_, err = f.Write([]byte(content))
	w.must(err)
	w.must(z.Close())
	return archive.String()
}

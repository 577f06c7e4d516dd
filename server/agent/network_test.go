//go:build linux

package agent_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/testkit"
	"belay/tools"
)

// online gives the bench an internet of its own, in which each public address is the handler's,
// and returns a count of the requests there. Of the real loopback it reaches only the given servers.
func (b *bench) online(handler http.Handler, local ...*httptest.Server) *atomic.Int32 {
	var requests atomic.Int32
	internet := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		handler.ServeHTTP(w, r)
	}))
	b.t.Cleanup(internet.Close)
	routes := map[string]string{"93.184.216.34:80": internet.Listener.Addr().String(), "192.168.1.9:80": internet.Listener.Addr().String()}
	for _, server := range local {
		routes[server.Listener.Addr().String()] = server.Listener.Addr().String()
	}
	b.web = tools.Web{
		Lookup: func(_ context.Context, _, host string) ([]netip.Addr, error) {
			if strings.HasPrefix(host, "nas.") {
				return []netip.Addr{netip.MustParseAddr("192.168.1.9")}, nil
			}
			return []netip.Addr{netip.MustParseAddr("93.184.216.34")}, nil
		},
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			if routes[address] == "" {
				return nil, errors.New("connection refused")
			}
			return new(net.Dialer).DialContext(ctx, network, routes[address])
		},
	}
	b.restart()
	return &requests
}

var greeter = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprintln(w, "hello from", r.Host) })

// newFetchingBench has a script, get, that prints the pages at its arguments.
func newFetchingBench(t *testing.T, settings config.Values) *bench {
	need(t, "curl")
	return newNativeBench(t, map[string]string{"get": `curl -fsS "$@"`}, settings)
}

func (b *bench) told() string { return b.lastRequest().Last() }

// mustHaveAsked checks the titles of the asks since the last check.
func (b *bench) mustHaveAsked(want ...string) {
	b.t.Helper()
	var titles []string
	for _, ask := range b.asks {
		titles = append(titles, ask.Title)
	}
	if b.asks = nil; strings.Join(titles, "\n") != strings.Join(want, "\n") {
		b.t.Errorf("the asks were %q, want %q. The model was told:\n%s", titles, want, b.told())
	}
}

func TestAConnectionWaitsForTheUsersAnswer(t *testing.T) {
	t.Parallel()
	b := newFetchingBench(t, nil)
	requests := b.online(greeter)
	b.answers = []string{chat.Allow, chat.Deny, chat.AllowSession}
	b.turn(bash("sh get a.example.com a.example.com/again; sh get b.example.com"))
	contains(t, b.told(), "hello from a.example.com\nhello from a.example.com", "403", "The connection to b.example.com:80 was refused")
	b.mustHaveAsked("Connect to a.example.com:80", "Connect to b.example.com:80")
	if requests.Load() != 2 {
		t.Errorf("%d requests came through, want 2", requests.Load())
	}

	b.turn(bash("sh get a.example.com"), bash(`sh get -x "$ALL_PROXY" a.example.com`))
	contains(t, b.told(), "hello from a.example.com")
	b.mustHaveAsked("Connect to a.example.com:80")
	log := testkit.Read(t, b.dirs.AuditLog(b.session().ID()))
	if a, other := strings.Count(log, `"connect":"a.example.com:80"`), strings.Count(log, `"connect":"b.example.com:80"`); a != 3 || other != 1 {
		t.Errorf("the audit log has %d and %d records of the hosts, want 3 and 1:\n%s", a, other, log)
	}
}

func TestTheTimeOfAnAskIsNotTheCommands(t *testing.T) {
	t.Parallel()
	b := newFetchingBench(t, nil)
	b.online(greeter)
	b.answers = []string{chat.Allow}
	b.whileAsked = func(context.Context, chat.Ask) { time.Sleep(6 * time.Second) }
	b.turn(testkit.Call("run_bash", args{"command": "sh get a.example.com", "timeout": 5}))
	contains(t, b.told(), "hello from", "[Exit code 0.]")
}

func TestOnlyTheProxyLeadsOutAndNotToTheUsersOwnNetwork(t *testing.T) {
	t.Parallel()
	b := newFetchingBench(t, config.Values{"allow": "host:a.example.com"})
	local := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a command reached the host's loopback") }))
	defer local.Close()
	requests := b.online(greeter, local)
	for script, want := range map[string]string{
		"sh get " + local.URL:              "Exit code 7",
		"sh get --noproxy '' " + local.URL: "the rule `host:" + strings.Replace(local.Listener.Addr().String(), "127.0.0.1", "localhost", 1),
		"sh get 192.168.1.9":               "It is not a public host. The user can allow it with the rule `host:192.168.1.9:80`",
		"tail -n +3 /proc/net/dev | wc -l; tail -n +2 /proc/net/route | grep -c .": "\n0\n",
	} {
		b.turn(bash(script))
		contains(t, b.told(), want)
	}
	b.mustHaveAsked()
	if requests.Load() != 0 {
		t.Error("a request came through")
	}
}

func TestAnAllowedHostWithAPrivateAddressIsAskedAboutAgain(t *testing.T) {
	t.Parallel()
	b := newFetchingBench(t, config.Values{"allow": "host:nas.example.com"})
	requests := b.online(greeter)
	b.answers = []string{chat.Deny, chat.AllowSession}
	b.turn(bash("sh get nas.example.com nas.example.com"))
	contains(t, b.asks[0].Reason, "at the private address 192.168.1.9", "`host:nas.example.com:80`")
	b.mustHaveAsked("Connect to nas.example.com:80")
	if requests.Load() != 0 {
		t.Error("a request came through")
	}

	b.turn(bash("sh get nas.example.com nas.example.com"), bash("sh get nas.example.com"))
	b.mustHaveAsked("Connect to nas.example.com:80")
	if requests.Load() != 3 {
		t.Errorf("%d requests came through, want 3", requests.Load())
	}
}

func TestThereIsNoProxyWhereTheUserWantsNone(t *testing.T) {
	t.Parallel()
	for _, settings := range []config.Values{{"strict": true}, {"network": "none"}} {
		t.Run(fmt.Sprint(settings), func(t *testing.T) {
			b := newFetchingBench(t, settings)
			b.turn(bash("env | grep -c '^https_proxy='"))
			contains(t, b.told(), "\n0\n")
		})
	}
}

func TestACommandThatIsRefusedOftenMayAskNoMore(t *testing.T) {
	t.Parallel()
	b := newFetchingBench(t, nil)
	b.online(greeter)
	b.answers = []string{chat.Deny, chat.Deny, chat.Deny, chat.Allow}
	b.turn(bash("for h in a a b c d e; do sh get $h.example.com; done"))
	b.mustHaveAsked("Connect to a.example.com:80", "Connect to b.example.com:80", "Connect to c.example.com:80")
	lacks(t, b.told(), "hello")
}

func TestWithLeaveACommandReachesOnePortOfTheHost(t *testing.T) {
	t.Parallel()
	b := newFetchingBench(t, nil)
	database, other := httptest.NewServer(greeter), httptest.NewServer(greeter)
	defer database.Close()
	defer other.Close()
	b.online(greeter, database, other)
	port := database.Listener.Addr().(*net.TCPAddr).Port
	b.answers = []string{chat.AllowSession}
	b.turn(testkit.Call("run_bash", args{"command": "sh get " + database.URL + " && sh get " + other.URL, "host_port": port}))
	contains(t, b.told(), "hello from "+database.Listener.Addr().String(), "Exit code 7", "host_port")
	b.turn(bash("sh get " + database.URL))
	contains(t, b.told(), "hello from")
	b.mustHaveAsked(fmt.Sprint("Connect to localhost:", port))
}

func TestABackgroundCommandCannotUseTheLeaveOfAnother(t *testing.T) {
	t.Parallel()
	b := newFetchingBench(t, nil)
	local := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/allowed" {
			t.Error("the background command reached the host")
		}
	}))
	defer local.Close()
	b.online(greeter, local)
	port := local.Listener.Addr().(*net.TCPAddr).Port
	intrude := fmt.Sprintf(`until test -e go; do sleep 0.01; done; for i in 1 2 3 4 5; do printf 'GET / HTTP/1.0\r\n\r\n' > /dev/tcp/127.0.0.1/%d; done; touch sent; sleep 60`, port)
	testkit.Write(t, b.root+"/intrude", intrude)
	b.answers = []string{chat.Allow}
	b.turn(testkit.Call("run_bash", `{"command":"bash intrude","background":true}`),
		testkit.Call("run_bash", fmt.Sprintf(`{"command":"touch go; until test -e sent; do sleep 0.01; done; sh get %s/allowed","host_port":%d}`, local.URL, port)))
	contains(t, b.told(), "[Exit code 0.]")
}

func TestABackgroundCommandCannotConnectWhileTheStoreHasFailed(t *testing.T) {
	t.Parallel()
	b := newFetchingBench(t, config.Values{"allow": []any{"host:example.com"}})
	requests := b.online(greeter)
	sh(t, b.root, "mkfifo start tried end")
	testkit.Write(t, b.path("job"), "read _ < start; sh get http://example.com; read _ < tried; read _ < end")
	breakStore := func() { sh(t, b.dirs.Data, "mv belay.db aside; mkdir belay.db") }
	o := b.send("go", testkit.Call("run_bash", args{"command": "sh job", "background": true}), testkit.After(breakStore, testkit.Say("done")))
	if o.StopReason != chat.StopError || !b.Current().HasJobs() {
		t.Fatalf("the turn ended with %s, or without its command: %s", o.StopReason, o.Text)
	}

	sh(t, b.root, "echo > start; echo > tried")
	sh(t, b.dirs.Data, "rmdir belay.db; mv aside belay.db")
	sh(t, b.root, "echo > end")
	b.turn(testkit.Call("read_output", args{"id": 1, "wait": 600}))
	contains(t, b.told(), "no connection can be audited")
	if requests.Load() > 0 {
		t.Error("the command reached the host")
	}
}

func TestTheUserCanOpenAServerUntilItEnds(t *testing.T) {
	t.Parallel()
	need(t, "python3")
	b := newNativeBench(t, map[string]string{"index.html": "the page"}, nil)
	b.turn(testkit.Call("run_bash", args{"command": "python3 -m http.server -b 127.0.0.1 0", "background": true}))
	var address string
	for deadline := time.Now().Add(time.Minute); address == "" && time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		b.mu.Lock()
		address = regexp.MustCompile(`http://localhost:\d+`).FindString(b.notices())
		b.mu.Unlock()
	}
	browser := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	resp, err := browser.Get(address)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	page, _ := io.ReadAll(resp.Body)
	contains(t, string(page), "the page")

	b.turn(testkit.Call("stop_command", args{"id": 1}))
	if resp, err := browser.Get(address); err == nil {
		defer resp.Body.Close()
		if page, _ := io.ReadAll(resp.Body); string(page) == "the page" {
			t.Error("the server is still there")
		}
	}
}

func TestNpmAndPipInstallThroughTheProxyOnOneAnswer(t *testing.T) {
	t.Parallel()
	need(t, "npm", "python3")
	registry := testkit.Dir(t, map[string]string{
		"package/package.json": `{"name": "greet", "version": "1.0.0"}`,
		"package/index.js":     `console.log("hello from npm")`,
		"greet": `{"name": "greet", "dist-tags": {"latest": "1.0.0"},
			"versions": {"1.0.0": {"name": "greet", "version": "1.0.0", "dist": {"tarball": "http://npm.example.com/greet.tgz"}}}}`,
		"wave.py":                     `print("hello from pip")`,
		"wave-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: wave\nVersion: 1.0\n",
		"wave-1.0.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		"wave-1.0.dist-info/RECORD":   "",
		"simple/wave/index.html":      `<!DOCTYPE html><a href="/wave-1.0-py3-none-any.whl">wave-1.0-py3-none-any.whl</a>`,
	})
	sh(t, registry, "tar czf greet.tgz package; python3 -m zipfile -c wave-1.0-py3-none-any.whl wave.py wave-1.0.dist-info")
	b := newNativeBench(t, map[string]string{"package.json": `{"dependencies": {"greet": "1"}}`, "requirements.txt": "wave\n"}, nil)
	testkit.Write(t, b.dirs.Home+"/.npmrc", "registry=http://npm.example.com/\n")
	b.environ = []string{"PIP_INDEX_URL=http://pip.example.com/simple"}
	b.online(http.FileServer(http.Dir(registry)))

	b.answers = []string{chat.AllowSession}
	b.turn(bash(`npm install --no-audit && node -e 'require("greet")'`))
	contains(t, b.told(), "hello from npm")
	contains(t, b.asks[0].Reason, "host:npm.example.com", "host:pip.example.com")
	b.turn(bash("python3 -m venv /tmp/v && /tmp/v/bin/pip install --trusted-host pip.example.com -r requirements.txt -t lib && python3 lib/wave.py"))
	contains(t, b.told(), "hello from pip")
	b.mustHaveAsked("Connect to the package registries")
}

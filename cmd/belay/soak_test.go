//go:build linux

package main

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"belay/internal/testkit"
)

// A footprint is what an idle server holds.
type footprint struct{ residentMB, descriptors, processes, containers int }

func footprintOf(pid int) footprint {
	descriptors, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	return footprint{residentMB: processStatus(pid, "VmRSS") >> 10, descriptors: len(descriptors), processes: descendants(fmt.Sprint(pid))}
}

func (f footprint) mustNotOutgrow(t *testing.T, first footprint, turns int) {
	t.Helper()
	t.Logf("after %d turns: %+v", turns, f)
	if f.descriptors > first.descriptors+4 || f.processes > first.processes+2 || f.containers > 2 { // One is the read-only view.
		t.Fatalf("it grew from %+v", first)
	}
	// A short soak takes its first sample before the heap has settled.
	const mostGrowthMB = 20
	if os.Getenv("TEST_SOAK") != "" && f.residentMB > first.residentMB+mostGrowthMB {
		t.Fatalf("its resident memory grew by more than %d MB, from %d MB", mostGrowthMB, first.residentMB)
	}
}

// soakFlags starts a web server, and returns flags that let a long session reach it. With only
// bash, the script get fetches its page through the proxy, and tunnel prints 42 once it has a tunnel to it.
func (u *user) soakFlags() []string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "the page") }))
	u.t.Cleanup(server.Close)
	host := strings.Replace(server.Listener.Addr().String(), "127.0.0.1", "localhost", 1)
	const connect = `exec 3<> "/dev/tcp/127.0.0.1/${http_proxy##*:}"; `
	testkit.Write(u.t, filepath.Join(u.project, "get"), connect+`printf 'GET http://`+host+`/ HTTP/1.0\r\n\r\n' >&3; cat <&3`)
	testkit.Write(u.t, filepath.Join(u.project, "tunnel"), connect+`printf 'CONNECT `+host+` HTTP/1.0\r\n\r\n' >&3; read -r _ status _ <&3; echo $((status-158)); sleep 600`)
	return []string{"--mode", "auto", "--max-tool-calls", "100000", "--max-context-tokens", "1000000", "--allow", "host:" + host}
}

// TestSoak takes one server through many turns that go wrong in many ways. With
// TEST_SOAK, which is their number, it also restarts the engine, so it must run alone.
func TestSoak(t *testing.T) {
	turns, _ := strconv.Atoi(os.Getenv("TEST_SOAK"))
	for _, kind := range []string{"native", "docker"} {
		t.Run(kind, func(t *testing.T) {
			k := &soak{t: t, user: newUser(t, map[string]string{"open.txt": "n0\ntyped\n"})}
			k.useSandbox(kind)
			k.served = k.serve(k.soakFlags()...)
			k.Open("open.txt", "n0\ntyped\n")
			kinds := []func(){
				k.editWhileTyping, k.command, k.cancelStream, k.cancelCommand, k.refusal, k.brokenStream, k.background, k.undo, k.badCalls,
				k.fetch, k.cancelTunnel, k.runTask,
			}

			var first footprint
			rounds := max((turns+len(kinds)-1)/len(kinds), 2)
			for round := 1; round <= rounds; round++ {
				if kind == "docker" && turns > 0 && round%10 == 5 {
					k.restartEngine()
				}
				for _, turn := range kinds {
					k.Skip()
					k.turn++
					turn()
				}
				if round%max(rounds/10, 1) != 0 && round < rounds {
					continue
				}
				now := k.footprint(kind)
				first = cmp.Or(first, now)
				now.mustNotOutgrow(t, first, k.turn)
				k.chat("/new", "done")
			}

			_ = k.cmd.Process.Signal(syscall.SIGQUIT) // Go prints its goroutines
			_ = k.exitCode()
			n := strings.Count(k.stderr.String(), "\ncreated by ") - strings.Count(k.stderr.String(), "\ncreated by runtime.")
			if t.Logf("%d goroutines", n); n > 20 {
				t.Errorf("they have piled up:\n%s", &k.stderr)
			}
		})
	}
}

type soak struct {
	*user
	*served
	t    *testing.T
	turn int
}

func (k *soak) end(id int, reason string) {
	k.t.Helper()
	mustHold(k.t, k.Wait(id).Raw, `"stopReason":"`+reason+`"`)
}

func (k *soak) chat(text, reason string, script ...testkit.Step) {
	k.t.Helper()
	k.model.Add(script...)
	k.end(k.Start("belay/chat", object{"text": text}), reason)
}

func (k *soak) editWhileTyping() {
	first, _, _ := strings.Cut(k.Text("open.txt"), "\n")
	k.model.Add(callEdit("open.txt", first, fmt.Sprint("n", k.turn)), testkit.Say("Done."))
	id := k.Start("belay/chat", object{"text": "edit"})
	k.Type("open.txt", "typed", "typed x")
	k.end(id, "done")
	mustHold(k.t, k.Text("open.txt"), fmt.Sprint("n", k.turn, "\ntyped x"))
}

func (k *soak) command() {
	k.chat("run", "done", callBash(fmt.Sprint("echo ", k.turn, " > made.txt")), testkit.Say("Done."))
	if got := testkit.Read(k.t, k.project, "made.txt"); got != fmt.Sprintln(k.turn) {
		k.t.Fatalf("in turn %d the command did not run: %s", k.turn, k.lastTold())
	}
}

func (k *soak) cancelAt42(step testkit.Step) {
	k.model.Add(step)
	id := k.Start("belay/chat", object{"text": "wait"})
	k.Expect("belay/event", `"text":"42`)
	k.Start("workspace/executeCommand", object{"command": "belay.cancel"})
	k.end(id, "cancelled")
}

func (k *soak) cancelStream() {
	words := make(chan string, 1)
	words <- "42 "
	k.cancelAt42(testkit.Stream(words))
}

func (k *soak) cancelCommand() { k.cancelAt42(callBash("sleep 600 & echo $((6*7)); sleep 600")) }

func (k *soak) refusal() { k.chat("fail", "error", testkit.Fail(400, `{"error":{"message":"no"}}`)) }

func (k *soak) brokenStream() {
	k.chat("retry", "done", testkit.Raw("text/event-stream", "data: {\"choices\":[{\"delta\":{\"content\":\"ha\"}}]}\n\n"), testkit.Say("Done."))
}

func (k *soak) background() {
	k.chat("start", "done", testkit.Call("run_bash", object{"command": "true", "background": true}), testkit.Say("Done."))
}

func (k *soak) undo() {
	k.command()
	k.chat("/undo", "done")
}

func (k *soak) badCalls() {
	k.chat("fumble", "done", testkit.Call("no_such_tool", "{"), testkit.Cut("run_bash", `{"comm`), testkit.Call("grep", object{"pattern": "typed"}), testkit.Say("Done."))
}

func (k *soak) fetch() {
	k.chat("fetch", "done", callBash("bash get"), testkit.Say("Done."))
	mustHold(k.t, k.lastTold(), "the page")
}

func (k *soak) cancelTunnel() { k.cancelAt42(callBash("bash tunnel")) }

func (k *soak) runTask() {
	k.model.Add(callBash(fmt.Sprint("echo ", k.turn, " > task.txt")), testkit.Say("Done."))
	var task struct{ ID string }
	k.Decode(k.Call("belay/startTask", object{"text": "work"}), &task)
	k.task(0, "wait", task.ID)
	k.chat("/task apply "+task.ID, "done")
	k.mustHave("task.txt", fmt.Sprintln(k.turn))
}

func (k *soak) docker(args ...string) ([]byte, error) {
	host, _ := testkit.Docker(k.t)
	return exec.Command("docker", append([]string{"--host", host}, args...)...).Output()
}

func (k *soak) restartEngine() {
	pidFile := os.Getenv("TEST_DOCKER_PIDFILE")
	old := testkit.Read(k.t, pidFile)
	pid, err := strconv.Atoi(old)
	if err != nil || syscall.Kill(pid, syscall.SIGTERM) != nil {
		k.t.Fatalf("the engine %q did not stop", old)
	}
	for began := time.Now(); time.Since(began) < time.Minute; time.Sleep(50 * time.Millisecond) {
		if now, err := os.ReadFile(pidFile); err == nil && string(now) != old {
			if _, err := k.docker("version"); err == nil {
				return
			}
		}
	}
	k.t.Fatal("the engine did not come back")
}

func (k *soak) footprint(kind string) footprint {
	f := footprintOf(k.cmd.Process.Pid)
	if kind == "docker" { // other tests' containers have other projects
		ids, _ := k.docker("ps", "--all", "--quiet", "--filter", "label=belay.project="+k.project)
		f.containers = len(strings.Fields(string(ids)))
	}
	return f
}

func descendants(pid string) (n int) {
	threads, _ := os.ReadDir("/proc/" + pid + "/task")
	for _, thread := range threads {
		children, _ := os.ReadFile("/proc/" + pid + "/task/" + thread.Name() + "/children")
		for child := range strings.FieldsSeq(string(children)) {
			n += 1 + descendants(child)
		}
	}
	return n
}

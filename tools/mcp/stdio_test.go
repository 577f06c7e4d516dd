package mcp

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"belay/internal/config"
)

func TestAProgramInheritsOnlyWhatItNeeds(t *testing.T) {
	t.Setenv("BELAY_API_KEY", "canary")
	t.Setenv("LANG", "inherited")
	t.Setenv("HOME", "inherited")
	server := fakeServer("fake")
	server.Env["HOME"] = "own"
	r := start(t, server)
	env := strings.Split(r.do(r.tool(), "environ", ""), "\n")
	if !slices.Contains(env, "LANG=inherited") || !slices.Contains(env, "HOME=own") ||
		slices.Contains(env, "HOME=inherited") || slices.Contains(env, "BELAY_API_KEY=canary") {
		t.Errorf("environment = %q", env)
	}

	bare := fakeServer("fake")
	bare.Env = nil
	r.Pool = Start([]config.MCPServer{bare}, Options{})
	defer r.Close()
	if strings.Contains(r.do(r.tool(), "environ", ""), "canary") {
		t.Error("a server that was given no variables inherited them all")
	}
}

func TestWhereACommandIsFound(t *testing.T) {
	dir, name := filepath.Split(fakeServer("fake").Command)
	t.Chdir(dir)
	for _, tc := range []struct{ name, command, dir, path, fault string }{
		{"in its own PATH", name, t.TempDir(), dir, ""},
		{"from the project", filepath.Join(filepath.Base(dir), name), filepath.Join(dir, ".."), "", ""},
		{"not in a relative folder of PATH", name, dir, filepath.Join("..", filepath.Base(dir)), "is not in PATH"},
		{"in a folder that is not there", name, filepath.Join(dir, "absent"), dir, "its cwd"},
		{"nowhere", filepath.Join(dir, "absent"), dir, dir, "absent"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			server := fakeServer("fake")
			server.Command, server.Env["PATH"] = tc.command, tc.path
			r := fixture{Pool: Start([]config.MCPServer{server}, Options{Dir: tc.dir, Environ: os.Environ()}), t: t}
			defer r.Close()
			if tc.fault == "" {
				r.tool()
			} else {
				wantError(t, r.fault(t.Context()), tc.fault)
			}
		})
	}
}

func TestStrayOutputIsPassedOver(t *testing.T) {
	r := start(t, fakeServer("fake"))
	tool := r.tool()
	for _, stray := range []string{"Listening on stdio", `{"level":"info"}`, `{"jsonrpc":`, "\x00\r\n\n", logged + " and more", `{"jsonrpc":"2.0","id":999,"result":{}} and more`} {
		if got := r.do(tool, "print", stray); got != "printed" {
			t.Errorf("after %q got %q", stray, got)
		}
	}
	if got := r.do(tool, "pad", ""); got != "padded" {
		t.Errorf("got %q", got)
	}
	_, err := r.try(t.Context(), tool, "die", "")
	wantError(t, err, "Listening on stdio")
}

func TestAnAnswerJustBeforeExitArrives(t *testing.T) {
	r := start(t, fakeServer("fake"))
	if got := r.do(r.tool(), "last word", ""); got != "bye" {
		t.Errorf("got %q", got)
	}
}

func TestAProgramOfTheLatestProtocolOnly(t *testing.T) {
	r := start(t, fakeServer("latest"))
	if got := r.do(r.tool(), "a", "b"); got != `{"Do":"a","With":"b"}` {
		t.Errorf("got %q", got)
	}
}

// wantDead fails unless the process that holds the other end of c dies. The
// deadline only turns a hang into a failure.
func wantDead(t *testing.T, c net.Conn) {
	t.Helper()
	_ = c.SetReadDeadline(time.Now().Add(time.Minute))
	if _, err := c.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the process lives on")
	}
}

func TestCloseEndsTheWholeTree(t *testing.T) {
	post := newPost(t)
	r := start(t, fakeServer("wrapper", post.address))
	grandchild := post.arrival()
	r.Close()
	wantDead(t, grandchild)
}

func TestTheTreeEndsWhenBelayIsKilled(t *testing.T) {
	post := newPost(t)
	self := fakeServer("belay", post.address)
	belay := exec.Command(self.Command, self.Args...)
	if _, err := belay.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	if err := belay.Start(); err != nil {
		t.Fatal(err)
	}
	grandchild := post.arrival()
	if err := belay.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = belay.Wait()
	wantDead(t, grandchild)
}

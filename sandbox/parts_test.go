//go:build linux

package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// playPart lets the test binary stand in for programs that an image may lack,
// and for Belay itself.
func playPart() {
	if len(os.Args) < 3 || os.Args[1] != "part" {
		return
	}
	if err := play(os.Args[2], os.Args[3:]); err != nil {
		fmt.Println(err)
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

func play(part string, args []string) error {
	switch part {
	case "dial":
		conn, err := net.Dial(args[0], args[1])
		if err == nil {
			_, err = io.Copy(os.Stdout, conn)
		}
		return err
	case "listen":
		l, err := net.Listen(args[0], args[1])
		if err != nil {
			return err
		}
		fmt.Println(l.Addr())
		greet(l)
	case "hold": // so many MB, until killed
		mb, _ := strconv.Atoi(args[0])
		_, err := unix.Mmap(-1, 0, mb<<20, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_POPULATE)
		if err != nil {
			return err
		}
		time.Sleep(time.Minute)
	case "unmount":
		return unix.Unmount(args[0], unix.MNT_DETACH)
	case "trace":
		return unix.PtraceSeize(1)
	case "rename":
		return os.Rename(args[0], args[1])
	case "choose":
		s, err := New(context.Background(), Config{Kind: Auto, Roots: args, Environ: []string{"DOCKER_HOST=unix://" + args[0] + "/no-engine"}})
		fmt.Println(s)
		return err
	case "registry":
		return serveRegistry(args[0])
	case "belay":
		var cfg Config
		if err := json.Unmarshal([]byte(args[0]), &cfg); err != nil {
			return err
		}
		s, err := New(context.Background(), cfg)
		if err != nil {
			return err
		}
		if args[1] == dockerExec.name {
			s.engine.execOnly.Store(true)
		}
		_, err = s.Run(context.Background(), Command{Script: args[2]}, os.Stdout)
		return errors.Join(err, s.Close())
	}
	return nil
}

// greet answers each connection with a word, until l is closed.
func greet(l net.Listener) {
	for {
		conn, err := l.Accept()
		if err != nil {
			return
		}
		fmt.Fprintln(conn, "greetings")
		conn.Close()
	}
}

// addParts puts the test binary in the project, for scripts to run as `./belay part`.
func (w *world) addParts() {
	w.Helper()
	binary, err := os.Executable()
	w.must(err)
	if os.Link(binary, w.root+"/belay") != nil {
		w.must(exec.Command("cp", binary, w.root+"/belay").Run())
	}
}

// serve starts a server on the host, and returns the script that calls it.
func (w *world) serve(network, address string) string {
	w.Helper()
	l, err := net.Listen(network, address)
	w.must(err)
	done := make(chan struct{})
	go func() {
		defer close(done)
		greet(l)
	}()
	w.Cleanup(func() {
		l.Close()
		<-done
	})
	script := fmt.Sprintf("./belay part dial %s %s", network, l.Addr())
	w.equal(w.onHost(script), "greetings")
	return script
}

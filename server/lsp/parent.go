package lsp

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"belay/internal/debuglog"
)

// watchEditor ends the server once the editor's process has gone. The end of input usually
// says so first, but not if another process has inherited the pipe.
//
// Only an ancestor is watched. To a server in a container or on another machine, the
// editor's number names no process, or a stranger.
func (s *server) watchEditor(pid int) {
	var alive func() bool
	switch {
	case pid <= 0:
		return
	case pid == os.Getppid():
		alive = func() bool { return os.Getppid() == pid }
	case isAncestor(pid):
		alive = func() bool { return !hasEnded(pid) }
	default:
		return
	}
	s.work.Go(func() {
		defer debuglog.Recover(nil)
		for tick := time.Tick(time.Second); alive(); {
			select {
			case <-tick:
			case <-s.ctx.Done():
				return
			}
		}
		s.stop(io.EOF)
	})
}

// isAncestor finds none without Linux's /proc.
func isAncestor(pid int) bool {
	at := os.Getppid()
	for at > 0 && at != pid {
		_, at, _ = processStatus(at)
	}
	return at == pid
}

func hasEnded(pid int) bool {
	state, _, err := processStatus(pid)
	return os.IsNotExist(err) || state == "Z"
}

func processStatus(pid int) (state string, parent int, err error) {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return "", 0, err
	}
	afterName := string(stat)[strings.LastIndexByte(string(stat), ')')+1:]
	_, err = fmt.Sscan(afterName, &state, &parent)
	return state, parent, err
}

package splice

import (
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belay/internal/debuglog"
)

// A brokenConn panics when it is read.
type brokenConn struct{ net.Conn }

func (brokenConn) Read([]byte) (int, error) { panic("boom") }

func TestAPanicInEitherDirectionIsLoggedAndClosesBothConnections(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	for broken := range 2 {
		path := filepath.Join(t.TempDir(), "debug.log")
		slog.SetDefault(debuglog.New(path, strings.Clone))
		var near, far [2]net.Conn
		for i := range near {
			near[i], far[i] = net.Pipe()
		}
		near[broken] = brokenConn{near[broken]}

		Join(t.Context(), near[0], near[1])

		for _, conn := range far {
			if _, err := io.ReadAll(conn); err != nil {
				t.Error(err)
			}
		}
		log, _ := os.ReadFile(path)
		if !strings.Contains(string(log), "brokenConn.Read") {
			t.Errorf("with connection %d broken, the log is:\n%s", broken, log)
		}
	}
}

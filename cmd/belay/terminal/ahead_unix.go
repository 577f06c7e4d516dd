//go:build unix

package terminal

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// typedAhead takes the keys that wait in a terminal. If there are any, it goes on
// until the user pauses, so that the "y" of a half-typed "okay" answers nothing.
func typedAhead(in *os.File) (keys []byte) {
	fd, buf := int(in.Fd()), make([]byte, 4096)
	for pause := time.Duration(0); ; {
		var waiting unix.FdSet
		waiting.Set(fd)
		ready, err := unix.Select(fd+1, &waiting, nil, nil, new(unix.NsecToTimeval(int64(pause))))
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil || ready == 0 {
			return keys
		}
		n, err := in.Read(buf)
		if keys, pause = append(keys, buf[:n]...), 500*time.Millisecond; err != nil {
			return keys
		}
	}
}

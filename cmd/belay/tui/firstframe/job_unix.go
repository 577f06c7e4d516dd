//go:build unix

package firstframe

import "golang.org/x/sys/unix"

// inBackground reports whether another job has the terminal, such as the shell after `belay &`.
func inBackground() bool {
	foreground, err := unix.IoctlGetInt(unix.Stdout, unix.TIOCGPGRP)
	own, _ := unix.Getpgid(0) // It cannot fail for the process itself.
	return err == nil && foreground != own
}

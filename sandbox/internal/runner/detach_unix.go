//go:build unix

package runner

import "syscall"

// Detached returns the attributes of a process that has no terminal, and so
// can neither type into the user's nor be reached by their Ctrl-C.
func Detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

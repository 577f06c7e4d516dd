//go:build !linux

package sandbox

import (
	"context"
	"errors"
	"syscall"
)

// trackFlags open a file without waiting, should it be a FIFO.
const trackFlags = syscall.O_RDONLY | syscall.O_NONBLOCK

var errNotLinux = errors.New("the native sandbox needs Linux or macOS: use Docker, or WSL on Windows")

func (namespaces) probe(context.Context) (int64, error)       { return 0, errNotLinux }
func (namespaces) start(context.Context, policy) (box, error) { return nil, errNotLinux }
func enterJail() error                                        { return errNotLinux }
func tryJail() error                                          { return errNotLinux }

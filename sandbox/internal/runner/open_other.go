//go:build !linux && !darwin

package runner

import (
	"errors"
	"os"
)

// openWithoutLinks refuses, because only a confined runner is asked for files,
// and that always runs on Linux or macOS.
func openWithoutLinks(string) (*os.File, error) { return nil, errors.ErrUnsupported }

//go:build !linux

package workspace

import "os"

func createUnnamed(*os.Root, string) (*os.File, func() error) { return nil, nil }

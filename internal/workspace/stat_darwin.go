package workspace

import (
	"io/fs"
	"os"
	"syscall"
)

func changeTime(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctimespec.Nano() }

func createUnnamed(*os.Root, string) (*os.File, func() error) { return nil, nil }

package workspace

import (
	"io/fs"
	"os"
)

func inode(fs.FileInfo) uint64 { return 0 }

func sharedInode(fs.FileInfo) uint64 { return 0 }

func changeTime(info fs.FileInfo) int64 { return info.ModTime().UnixNano() }

func keepOwner(*os.File, fs.FileInfo) {}

func createUnnamed(*os.Root, string) (*os.File, func() error) { return nil, nil }

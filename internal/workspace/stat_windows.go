package workspace

import (
	"io/fs"
	"os"
)

func umask() fs.FileMode { return 0 }

func inode(fs.FileInfo) uint64 { return 0 }

func linkCount(fs.FileInfo) uint64 { return 1 }

func sharedInode(fs.FileInfo) uint64 { return 0 }

func keepOwner(*os.File, fs.FileInfo) {}

package workspace

import (
	"io/fs"
	"os"
)

func hardLinked(fs.FileInfo) bool { return false }

func keepOwner(*os.File, fs.FileInfo) {}

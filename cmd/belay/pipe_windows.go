package main

import (
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

// pipeHoldsData reports whether a pipe has bytes to read.
func pipeHoldsData(pipe *os.File) bool {
	var count uint32
	peek := windows.NewLazySystemDLL("kernel32.dll").NewProc("PeekNamedPipe")
	ok, _, _ := peek.Call(pipe.Fd(), 0, 0, 0, uintptr(unsafe.Pointer(&count)), 0)
	return ok != 0 && count > 0
}

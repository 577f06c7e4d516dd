package terminal

import (
	"os"

	"golang.org/x/sys/windows"
)

// typedAhead drops the keys that wait in a console, as reading them might block.
func typedAhead(in *os.File) []byte {
	_ = windows.FlushConsoleInputBuffer(windows.Handle(in.Fd()))
	return nil
}

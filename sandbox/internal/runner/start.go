package runner

import (
	"fmt"
	"os"
	"syscall"
)

// Arg is the hidden argument that makes a copy of Belay a runner.
const Arg = "__sandbox-runner"

// A runner starts here and not in main, so that it is spared the time and memory that it takes
// to set up the libraries which it never uses. Go initialises packages in the order of their
// paths as far as their imports allow, so this one comes before most of those.
func init() {
	if len(os.Args) != 2 || os.Args[1] != Arg {
		return
	}
	if err := Serve(os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	syscall.Exit(0) // os.Exit would linger for a second under the race detector.
}

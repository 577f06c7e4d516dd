//go:build !linux

package main

import (
	"fmt"
	"os"
)

func main() {
	fmt.Fprintln(os.Stderr, "compare: this needs Linux, for its network namespaces and /proc")
	os.Exit(1)
}

//go:build unix

package main

import (
	"strings"
	"testing"

	"belay/internal/testkit"
)

func TestALongHereDocumentRunsAndItsOutputIsRendered(t *testing.T) {
	text := strings.Repeat("a line of a long file\n", 7000) // It is more than one argument can hold.
	u := newUser(t, nil, callBash("cat > long.txt <<'EOF'\n"+text+"EOF\nprintf '1%%\\r\\033[32mwritten\\033[0m\\n'"), testkit.Say("Done."))
	_, stderr := u.belay(0, "run", "--mode", "auto", "--max-context-tokens", "1000000", "go")
	u.mustHave("long.txt", text)
	mustHold(t, u.lastTold(), "written\n[Exit code 0.]")
	mustHold(t, stderr, "\n  written\n")
}

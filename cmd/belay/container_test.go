package main

import (
	"os/exec"
	"strings"
	"testing"

	"belay/internal/testkit"
)

// A CI job's container has no engine, and may not make namespaces.
func TestBelayRunsInAPlainContainer(t *testing.T) {
	host, image := testkit.Docker(t)
	for kind, want := range map[string]string{"external": "sandbox: external", "auto": "sandbox: none"} {
		cmd := exec.Command("docker", "--host", host, "run", "--rm", "--network=none", "--tmpfs=/tmp", "--env=HOME=/root",
			"--volume", binary+":/belay:ro", image, "/belay", "demo", "--scripted", "--sandbox", kind)
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), want) || !strings.Contains(string(out), "restored version.sh") {
			t.Errorf("with --sandbox %s: %v\n%s", kind, err, out)
		}
	}
}

//go:build unix

package hostcmd

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestALineRunsNoProgramFromTheProject(t *testing.T) {
	project, outside := t.TempDir(), t.TempDir()
	for dir, says := range map[string]string{project: "planted", outside: "real"} {
		if err := os.WriteFile(filepath.Join(dir, "print-key"), []byte("#!/bin/sh\necho "+says), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	link := filepath.Join(t.TempDir(), "bin")
	if err := os.Symlink(project, link); err != nil {
		t.Fatal(err)
	}
	h := Host{Environ: []string{"PATH=" + strings.Join([]string{project, link, ".", "", outside, "/usr/bin:/bin"}, ":")}, Roots: []string{project}}

	if out, err := h.Output(t.Context(), project, "print-key | tr a-z A-Z", ""); out != "REAL\n" || err != nil {
		t.Errorf("got %q, %v", out, err)
	}
	if out, err := h.Output(t.Context(), outside, "echo half; echo locked >&2; exit 3", ""); out != "half\n" || err == nil || err.Error() != "exit status 3: locked\n" {
		t.Errorf("got %q, %v", out, err)
	}
}

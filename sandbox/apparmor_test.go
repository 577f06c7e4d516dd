//go:build linux

package sandbox

import (
	"os/exec"
	"strings"
	"testing"

	"belay/internal/testkit"
)

func TestTheAppArmorProfileNamesTheBinary(t *testing.T) {
	for binary, want := range map[string]string{
		"/home/ada/my tools/belay":                                       `profile belay "/home/ada/my tools/belay" flags=(unconfined) {`,
		"/home/ada/.vscode/extensions/belay.belay-0.2.0-linux/bin/belay": `"/home/ada/.vscode/extensions/belay.belay-*/bin/belay"`,
		"/opt/*/belay": "", `/opt/"/belay`: "",
	} {
		if profile, err := appArmorProfile(binary); !strings.Contains(profile, want) || (err == nil) != (want != "") {
			t.Errorf("%s: %v\n%s", binary, err, profile)
		}
	}
}

func TestAppArmorReadsTheProfile(t *testing.T) {
	parser, err := exec.LookPath("/sbin/apparmor_parser")
	if err != nil {
		testkit.Missing(t, "apparmor_parser")
	}
	profile, err := appArmorProfile("/opt/my tools/belay")
	if err != nil {
		t.Fatal(err)
	}
	if version, _ := exec.Command(parser, "--version").Output(); strings.Contains(string(version), "version 3.") { // These came with version 4.
		profile = strings.NewReplacer("abi/4.0", "abi/3.0", "userns,", "").Replace(profile)
	}
	cmd := exec.Command(parser, "--skip-kernel-load", "--skip-cache", "--names")
	cmd.Stdin = strings.NewReader(profile)
	if out, err := cmd.CombinedOutput(); err != nil || !strings.HasSuffix(string(out), "belay\n") {
		t.Errorf("%v\n%s", err, out)
	}
}

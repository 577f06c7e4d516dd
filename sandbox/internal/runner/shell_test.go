package runner

import (
	"path/filepath"
	"strings"
	"testing"

	"belay/internal/testkit"
)

func TestWindowsGetsABashThatIsNotWSLsLauncher(t *testing.T) {
	for _, want := range []string{"Programs/Git/bin", "Local/Programs/Git/bin", "PortableGit/bin", "msys64/usr/bin", ""} {
		files := map[string]string{"Windows/System32/bash.exe": "", "Local/Microsoft/WindowsApps/bash.exe": ""}
		if want != "" {
			files[want+"/bash.exe"] = ""
		}
		drive := testkit.Dir(t, files)
		var path []string
		for _, dir := range []string{"Windows/System32/", "Local/Microsoft/WindowsApps", "PortableGit/cmd", "msys64/usr/bin"} {
			path = append(path, drive+"/"+dir)
		}
		env := map[string]string{"ProgramFiles": drive + "/Programs", "LOCALAPPDATA": drive + "/Local", "PATH": strings.Join(path, string(filepath.ListSeparator))}

		got, err := findWindowsShell(func(name string) string { return env[name] })
		if want == "" && err == nil || want != "" && got != filepath.Join(drive, want, "bash.exe") {
			t.Errorf("with a bash in %q: got %q, %v", want, got, err)
		}
	}
}

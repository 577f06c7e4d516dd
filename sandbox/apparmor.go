package sandbox

import (
	"fmt"
	"os"
	"regexp"
	"strings"
)

// AppArmorProfile returns the profile that lets Belay's binary make user namespaces, where
// AppArmor forbids that to programs that have none. It restricts nothing, and allows nothing else.
func AppArmorProfile() (string, error) {
	binary, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("find Belay's own binary: %w", err)
	}
	return appArmorProfile(resolve(binary))
}

func appArmorProfile(binary string) (string, error) {
	if strings.ContainsAny(binary, "\"\\\n*?[]{}^@") || binary == "" {
		return "", fmt.Errorf("AppArmor would read %q as a pattern: move Belay to a folder with a plain name", binary)
	}
	// An editor keeps each version of its extension in a folder of its own.
	binary = regexp.MustCompile(`(/extensions/[\w.-]*belay)-\d[^/]*/`).ReplaceAllString(binary, "$1-*/")
	return `# Belay's sandbox is made of user namespaces.
abi <abi/4.0>,

profile belay "` + binary + `" flags=(unconfined) {
  userns,
}
`, nil
}

package git

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
)

// Settings are the values of each key in one config file.
type Settings map[string][]string

// ReadSettings reads a config file, without the files that it includes.
func (g Git) ReadSettings(ctx context.Context, file string) (Settings, error) {
	out, err := g.config(ctx, file, "--list", "-z")
	settings := Settings{}
	for entry := range strings.FieldsFuncSeq(out, func(r rune) bool { return r == 0 }) {
		key, value, hasValue := strings.Cut(entry, "\n")
		if !hasValue {
			value = "true"
		}
		settings[key] = append(settings[key], value)
	}
	return settings, err
}

// WriteSetting gives a key of a config file new values. With none, it removes the key.
func (g Git) WriteSetting(ctx context.Context, file, key string, values []string) (err error) {
	if len(values) == 0 {
		_, err = g.config(ctx, file, "--unset-all", "--", key)
	}
	action := "--replace-all"
	for _, value := range values {
		if err == nil {
			_, err = g.config(ctx, file, action, "--", key, value)
		}
		action = "--add"
	}
	return err
}

// config runs git config outside any repository.
func (g Git) config(ctx context.Context, file string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	top := filepath.VolumeName(file) + string(filepath.Separator)
	out, err := g.command(ctx, top, append([]string{"config", "--no-includes", "--file", file}, args...)...).Output()
	if err != nil {
		return "", fmt.Errorf("git config: %w", err)
	}
	return string(out), nil
}

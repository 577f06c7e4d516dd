package config

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"syscall"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileSize = 1 << 20

// ProjectFile returns the path of a project's config file.
func ProjectFile(project string) string { return filepath.Join(project, ".belay", "config.toml") }

// readFile returns a config file's settings and text. A missing file has none.
func readFile(path string) (layer, []byte, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return layer{}, nil, nil
	}
	if err == nil && (!info.Mode().IsRegular() || info.Size() > maxFileSize) {
		return layer{}, nil, Errorf("%s must be a plain file of at most 1 MB", path)
	}
	content, err := os.ReadFile(path)
	if err == nil {
		content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	}
	if err != nil {
		return layer{}, nil, Errorf("reading settings: %w", err)
	}

	l := layer{where: func(name string) string { return fmt.Sprintf("%s:%d", path, lineOf(content, name)) }}
	if err := toml.Unmarshal(content, &l.values); err != nil {
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := at.Position()
			path = fmt.Sprintf("%s:%d", path, line)
		}
		return layer{}, nil, Errorf("%s: %w", path, err)
	}
	return l, content, nil
}

// lineOf returns the line on which a top-level key or table is named.
func lineOf(content []byte, name string) int {
	at := regexp.MustCompile(`(?m)^[ \t\["']*` + regexp.QuoteMeta(name) + `["' \t]*[=.\]]`).FindIndex(content)
	if at == nil {
		return 1
	}
	return 1 + bytes.Count(content[:at[0]], []byte("\n"))
}

// Trust accepts a project's config file as it now stands, and returns its text.
func (d Dirs) Trust(project string) (string, error) {
	_, content, err := readFile(ProjectFile(project))
	if err != nil {
		return "", err
	}
	if content == nil {
		return "", Errorf("there is no %s to trust", ProjectFile(project))
	}
	path := d.trustFile(project)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	return string(content), os.WriteFile(path, digest(content), 0o600)
}

// Distrust takes [Dirs.Trust] back.
func (d Dirs) Distrust(project string) error { return os.RemoveAll(d.trustFile(project)) }

func (d Dirs) trusts(project string, content []byte) bool {
	accepted, err := os.ReadFile(d.trustFile(project))
	return err == nil && bytes.Equal(accepted, digest(content))
}

func (d Dirs) trustFile(project string) string {
	return filepath.Join(d.Data, "trust", projectKey(project))
}

func digest(content []byte) []byte { return fmt.Appendf(nil, "%x", sha256.Sum256(content)) }

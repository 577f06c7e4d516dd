package config

import (
	"bytes"
	"cmp"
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

// projectFile returns the path of a project's config file.
func projectFile(project string) string { return filepath.Join(project, ".belay", "config.toml") }

// readText returns the text of a small file that a person wrote, without its byte
// order mark. It returns nil for a missing file.
func readText(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	if err == nil && (!info.Mode().IsRegular() || info.Size() > maxFileSize) {
		return nil, Errorf("%s must be a plain file of at most 1 MB", path)
	}
	content, err := os.ReadFile(path)
	if err == nil {
		content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	}
	if err != nil {
		return nil, Errorf("reading settings: %w", err)
	}
	return content, nil
}

// readFile returns a config file's settings and text.
func readFile(path string) (layer, []byte, error) {
	content, err := readText(path)
	if content == nil {
		return layer{}, nil, err
	}
	plain := withPlainSpaces(content)
	l := layer{file: path, where: func(keys ...string) string { return fmt.Sprintf("%s:%d", path, lineOf(plain, keys)) }}
	if err := toml.Unmarshal(plain, &l.values); err != nil {
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := at.Position()
			path = fmt.Sprintf("%s:%d", path, line)
			err = cmp.Or(blameCharacter(bytes.Split(plain, []byte("\n"))[line-1]), err)
		}
		return layer{}, nil, Errorf("%s: %w", path, err)
	}
	return l, content, nil
}

// lineOf returns the line on which a nested key is set, given the path of keys
// to it. It reads both TOML and JSON.
func lineOf(content []byte, keys []string) int {
	at := 0
	for i, key := range keys {
		lead := `(?:^|[\[.{,])`
		if i == 0 {
			lead = `(?:^|{)`
		}
		named := regexp.MustCompile(`(?m)` + lead + `[ \t\["']*` + regexp.QuoteMeta(key) + `["' \t]*[=.:\]]`)
		if found := named.FindIndex(content[at:]); found != nil {
			at += found[1] - 1
		}
	}
	return lineAt(content, at)
}

func lineAt(content []byte, offset int) int { return 1 + bytes.Count(content[:offset], []byte("\n")) }

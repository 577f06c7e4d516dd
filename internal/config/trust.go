package config

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"belay/internal/atomicfile"
)

// A File is a project's file as it stood when it was trusted.
type File struct{ Path, Text string }

// Trust accepts a project's config file and .mcp.json as they now stand, unless
// either is broken, and returns those that it has.
func (d Dirs) Trust(project string) (files []File, err error) {
	_, settings, err := readFile(projectFile(project))
	if err != nil {
		return nil, err
	}
	servers, err := readText(mcpFile(project))
	if servers != nil {
		_, err = parseMCPFile(mcpFile(project), servers)
	}
	if err != nil {
		return nil, err
	}
	if settings != nil {
		files = append(files, File{projectFile(project), string(settings)})
	}
	if servers != nil {
		files = append(files, File{mcpFile(project), string(servers)})
	}
	if files == nil {
		return nil, Errorf("there is no %s or .mcp.json to trust", projectFile(project))
	}
	for _, f := range files {
		if err := atomicfile.WriteWithFolder(d.trustFile(project, f.Path), digest([]byte(f.Text))); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// Distrust undoes [Dirs.Trust].
func (d Dirs) Distrust(project string) error {
	return errors.Join(os.RemoveAll(d.trustFile(project, projectFile(project))), os.RemoveAll(d.trustFile(project, mcpFile(project))))
}

func (d Dirs) trusts(project, path string, content []byte) bool {
	accepted, err := os.ReadFile(d.trustFile(project, path))
	return err == nil && bytes.Equal(accepted, digest(content))
}

// trustFile returns where the digest of one of a project's files is kept.
func (d Dirs) trustFile(project, path string) string {
	name := projectKey(project)
	if path == mcpFile(project) {
		name += ".mcp"
	}
	return filepath.Join(d.Data, "trust", name)
}

// PinVersion records the version of an MCP tool in a project, unless one is on
// record already, and returns the one that is.
func (d Dirs) PinVersion(project, tool, version string) (string, error) {
	path := filepath.Join(d.Data, "trust", projectKey(project)+"."+tool)
	first, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(first) == 0 {
		return version, atomicfile.WriteWithFolder(path, []byte(version))
	}
	return string(first), err
}

// SetUpBefore reports whether an MCP server was in its file before some time. Once that has
// been so, it stays so when the file is edited. A server from no file has no age, and counts.
func (d Dirs) SetUpBefore(s MCPServer, then time.Time) bool {
	record := filepath.Join(d.Data, "trust", fmt.Sprintf("server.%.16s", digest([]byte(s.File+"\x00"+s.Name))))
	if _, err := os.Stat(record); err == nil || s.File == "" {
		return true
	}
	info, err := os.Stat(s.File)
	if err != nil || !info.ModTime().Before(then) {
		return false
	}
	_ = atomicfile.WriteWithFolder(record, nil) // Without it, the answer holds until the file changes.
	return true
}

func digest(content []byte) []byte { return fmt.Appendf(nil, "%x", sha256.Sum256(content)) }

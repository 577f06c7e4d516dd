package config

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"

	"belay/internal/filetree"
)

// Dirs are the user's folders, absolute and free of links.
type Dirs struct {
	Home   string
	Config string
	Data   string
}

// FindDirs returns the platform's usual folders, or BELAY_HOME for both.
func FindDirs(getenv func(string) string) (Dirs, error) {
	home := cmp.Or(getenv("HOME"), getenv("USERPROFILE"))
	config, data := getenv("XDG_CONFIG_HOME"), getenv("XDG_DATA_HOME")
	switch runtime.GOOS {
	case "windows":
		config, data = getenv("APPDATA"), getenv("LOCALAPPDATA")
	case "darwin":
		support := filepath.Join(home, "Library", "Application Support")
		config, data = cmp.Or(config, support), cmp.Or(data, support)
	default:
		config, data = cmp.Or(config, filepath.Join(home, ".config")), cmp.Or(data, filepath.Join(home, ".local", "share"))
	}
	config, data = filepath.Join(config, "belay"), filepath.Join(data, "belay")

	if own := getenv("BELAY_HOME"); own != "" {
		config, data = own, own
	} else if !filepath.IsAbs(config) || !filepath.IsAbs(data) {
		return Dirs{}, Errorf("cannot tell where to keep Belay's data: set HOME or BELAY_HOME to an absolute path")
	}
	if home != "" {
		home = resolve(home)
	}
	return Dirs{Home: home, Config: resolve(config), Data: resolve(data)}, nil
}

// resolve makes a path absolute, and follows the links in the part that exists.
func resolve(path string) string {
	path, _ = filepath.Abs(path)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if dir := filepath.Dir(path); dir != path {
		return filepath.Join(resolve(dir), filepath.Base(path))
	}
	return path
}

// UserFile returns the path of the user's config file.
func (d Dirs) UserFile() string { return filepath.Join(d.Config, "config.toml") }

// Cache returns the folder in which a project's sandbox keeps its caches.
func (d Dirs) Cache(project string) string {
	return filepath.Join(d.Data, "caches", projectKey(project))
}

// MCPTokens returns the folder that holds the sign-ins for MCP servers.
func (d Dirs) MCPTokens() string { return filepath.Join(d.Data, "mcp-tokens") }

// PromptsFile returns the path of the file that lists the prompts of a project's MCP servers.
func (d Dirs) PromptsFile(project string) string {
	return filepath.Join(d.Data, "mcp-prompts", projectKey(project)+".json")
}

// Tasks returns the folder of a project's tasks.
func (d Dirs) Tasks(project string) string {
	return filepath.Join(d.Data, "tasks", projectKey(project))
}

// ToHide returns Belay's own folders, which commands must not see. If root is a task's copy
// inside one, it returns all else that is in there.
func (d Dirs) ToHide(root string) (paths []string) {
	for pending := []string{d.Config, d.Data}; len(pending) > 0; pending = pending[1:] {
		switch dir := pending[0]; {
		case !filetree.Within(root, dir):
			paths = append(paths, dir)
		case dir != root:
			entries, _ := os.ReadDir(dir) // It holds root, so it can be read.
			for _, entry := range entries {
				pending = append(pending, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return paths
}

// AuditLog returns the path of a session's audit log.
func (d Dirs) AuditLog(session string) string {
	return filepath.Join(d.Data, "audit", session+".jsonl")
}

// Catalogue returns the path of the refreshed catalogue of models.
func (d Dirs) Catalogue() string { return filepath.Join(d.Data, "catalogue.json") }

// DebugLog returns the path of the log of Belay's own faults.
func (d Dirs) DebugLog() string { return filepath.Join(d.Data, "debug.log") }

func projectKey(project string) string { return string(digest([]byte(project))[:24]) }

// Project returns the project of a folder: the git worktree around it, unless
// that is the home folder, else the folder itself.
func (d Dirs) Project(dir string) string {
	dir = resolve(dir)
	for at := dir; at != d.Home && at != filepath.Dir(at); at = filepath.Dir(at) {
		if _, err := os.Lstat(filepath.Join(at, ".git")); err == nil {
			return at
		}
	}
	return dir
}

// CheckProject refuses a folder whose files must not be in the model's reach.
func (d Dirs) CheckProject(root string) error {
	switch {
	case root == filepath.Dir(root), filetree.Within(d.Home, root):
		return Errorf("%s is too wide for a project, as it holds your home folder: start Belay in a project's own folder", root)
	case filetree.Within(d.Data, root), filetree.Within(d.Config, root):
		return Errorf("Belay's data would be inside the project %s: set BELAY_HOME to a folder outside it", root)
	case filetree.Within(root, d.Data):
		return Errorf("%s is inside Belay's data: start Belay in a project's own folder, or set BELAY_HOME to another", root)
	}
	return nil
}

package policy

import "strings"

// Protected reports whether a path, relative to the project and with slashes,
// is or lies in one that makes other programs run code or steers Belay. The
// names count at any depth and in any letter case.
func Protected(path string) bool {
	parent := ""
	for name := range strings.SplitSeq(path, "/") {
		// Case-blind file systems fold more than ASCII, and Windows drops
		// trailing dots and spaces.
		name = strings.TrimRight(strings.ToLower(strings.ToUpper(name)), ". ")
		switch name {
		case ".git", ".belay", ".vscode", ".idea", ".devcontainer", ".devcontainer.json", ".husky",
			".envrc", ".nvim.lua", ".nvimrc", ".exrc", ".mcp.json", "agents.md":
			return true
		case "workflows":
			if parent == ".github" {
				return true
			}
		}
		parent = name
	}
	return false
}

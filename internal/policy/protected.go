package policy

import "strings"

// Protected reports whether a path, relative to the project and with slashes,
// is or lies in one that makes other programs run code or steers Belay. The
// names count at any depth and in any letter case.
func Protected(path string) bool {
	parent := ""
	for name := range strings.SplitSeq(path, "/") {
		if name = fold(name); protectedName(name) || parent == ".github" && name == "workflows" {
			return true
		}
		parent = name
	}
	return false
}

// PartOfProtected reports whether a name can help to make a path protected.
func PartOfProtected(name string) bool {
	name = fold(name)
	return protectedName(name) || name == ".github" || name == "workflows"
}

func protectedName(name string) bool {
	switch name {
	case ".git", ".belay", ".agents", ".vscode", ".idea", ".devcontainer", ".devcontainer.json", ".husky",
		".envrc", ".nvim.lua", ".nvimrc", ".exrc", ".mcp.json", "agents.md", "claude.md":
		return true
	}
	return false
}

// fold normalises the spellings of a file name. Case-insensitive file systems fold more
// than ASCII, and Windows drops trailing dots and spaces.
func fold(name string) string {
	return strings.TrimRight(strings.ToLower(strings.ToUpper(name)), ". ")
}

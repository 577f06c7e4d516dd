// Package nvim holds the Neovim plugin, so that the binary can install it.
package nvim

import "embed"

// Files are the plugin's folders.
//
//go:embed plugin lua doc
var Files embed.FS

// This file keeps `go ./...` out of node_modules, which holds Go code.
module belay/editors/vscode

go 1.26

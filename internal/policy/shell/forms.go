package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"belay/internal/filetree"
)

// checkForms judges a command by what it does, whatever the program list says.
func (a *analysis) checkForms(name string, args []word) {
	switch name {
	case "cd", "pushd", "popd":
		a.changeDir(name, args)
	case "rm":
		if opts, operands := parseOptions(args, ""); opts.has("-r -R --recursive") {
			for _, operand := range operands {
				a.checkTreeRemoval(operand)
				a.Removes = append(a.Removes, a.resolve(operand))
			}
		}
	case "history":
		if opts, _ := parseOptions(args, "-d"); opts.has("-c") {
			a.deny("history -c erases the shell's history")
		}
	case "export", "declare", "typeset", "local", "readonly":
		opts, operands := parseOptions(args, "")
		if name == "export" || opts.has("-x") {
			for i := range operands {
				operands[i] = operands[i].plus(literal("="))
			}
		}
		a.checkExports(operands)
	}
	for _, file := range writtenFiles(name, args) {
		a.checkWrite(file)
	}
}

func (a *analysis) changeDir(name string, args []word) {
	_, operands := leadingOptions(args, "")
	switch {
	case len(operands) > 0 && operands[0].value != "-":
		a.dir = a.resolve(operands[0])
	case len(operands) == 0 && name == "cd":
		a.dir = a.home
	default:
		a.dir = unknown
	}
	if len(a.dir) > maxFolder || !a.mayReread(len(a.dir)) {
		a.dir, a.Computed = unknown, true
	}
	a.leavesProject = a.leavesProject || !a.inProject(a.dir) || strings.Contains(a.dir, unknown)
}

// resolve returns the clean path that w names. It is absolute unless its start is unknown.
func (a *analysis) resolve(w word) string {
	if path.IsAbs(w.value) || strings.HasPrefix(w.value, unknown) {
		return path.Clean(w.value)
	}
	return path.Join(a.dir, w.value)
}

func (a *analysis) inProject(file string) bool { return filetree.Within(file, a.roots...) }

// checkExports refuses an assignment to PATH, unless the command is contained.
func (a *analysis) checkExports(assigns []word) {
	for _, w := range assigns {
		if strings.HasPrefix(w.value, "PATH=") || strings.HasPrefix(w.value, "PATH+=") {
			a.denyUnlessContained("it exports PATH; call the program by its path instead", "")
		}
	}
}

// checkTreeRemoval refuses to delete the current folder, the project, home, or a
// folder above them, or all that is in one of these.
func (a *analysis) checkTreeRemoval(target word) {
	if target.value == "" {
		return
	}
	tree := path.Clean(target.value)
	for matchesAll(path.Base(tree)) {
		tree = path.Dir(tree)
	}
	dir := a.resolve(literal(tree))
	holds := func(kept string) bool { return filetree.Within(kept, dir) }
	if among(path.Base(tree), ". ..") || holds(a.home) || slices.ContainsFunc(a.roots, holds) {
		a.deny("it recursively deletes %s; name the files or subfolders to delete", target.text)
	}
}

// matchesAll reports whether pattern is a way to write all of a folder's files.
func matchesAll(pattern string) bool {
	return strings.Contains(pattern, "*") && strings.Trim(pattern, "*?.") == "" || among(pattern, ".[!.]* .[^.]*")
}

// writtenFiles returns the files that the common file utilities would change.
func writtenFiles(name string, args []word) []word {
	switch name {
	case "tee", "touch", "mkdir", "rm", "rmdir", "unlink", "truncate", "shred", "sponge", "wipefs", "blkdiscard", "mkswap":
		_, operands := parseOptions(args, "--reference")
		return operands
	case "cp", "mv", "ln", "install", "rsync":
		valued := "-t -S --target-directory --suffix"
		if name == "rsync" {
			valued = "-e --exclude --include"
		}
		opts, operands := parseOptions(args, valued)
		targets := opts.values("-t --target-directory")
		if name == "mv" || name == "install" && opts.has("-d") {
			return append(targets, operands...)
		}
		if name != "rsync" && len(targets) > 0 {
			return targets
		}
		if len(operands) > 1 {
			return operands[len(operands)-1:]
		}
	case "sed", "perl":
		opts, operands := parseOptions(args, "-e -f --expression --file")
		if opts.has("-i --in-place") && len(operands) > 0 {
			if !opts.has("-e -f --expression --file") {
				return operands[1:] // the first is the script
			}
			return operands
		}
	case "tar":
		opts, operands := parseOptions(args, "-f -C --file --directory")
		oldStyle := len(operands) > 0 && !isOption(args[0]) && strings.Contains(args[0].value, "x")
		if oldStyle || opts.has("-x --extract") {
			return opts.values("-C --directory")
		}
	case "unzip":
		opts, _ := parseOptions(args, "-d")
		return opts.values("-d")
	case "dd":
		if i := slices.IndexFunc(args, func(w word) bool { return strings.HasPrefix(w.value, "of=") }); i >= 0 {
			return []word{args[i].after("of=")}
		}
	}
	return nil
}

// blockDevices holds how the names of disks under /dev begin, on Linux and macOS.
const blockDevices = "sd hd vd xvd nvme mmcblk loop nbd md dm- sr mapper/ block/ disk rdisk root"

// checkWrite refuses a write to /etc or to a disk.
func (a *analysis) checkWrite(target word) {
	file := a.resolve(target)
	if a.inProject(file) {
		return
	}
	if filetree.Within(file, "/etc", "/private/etc") {
		a.deny("it writes to %s, and /etc is the system's configuration", target.text)
	}
	for prefix := range strings.FieldsSeq(blockDevices) {
		if strings.HasPrefix(file, "/dev/"+prefix) {
			a.deny("it writes to the block device %s", target.text)
		}
	}
}

// isForkBomb reports whether a function calls itself in the background, or at
// both ends of a pipe.
func (a *analysis) isForkBomb(f *syntax.FuncDecl) bool {
	if f.Name == nil || !a.mayReread(sizeOf(f)) { // The parser takes "() cmd" for a function with no name.
		return false
	}
	recurses := func(node syntax.Node) bool {
		if !a.mayReread(sizeOf(node)) {
			return false
		}
		for n := range syntax.Preorder(node) {
			if call, ok := n.(*syntax.CallExpr); ok && len(call.Args) > 0 && a.unquote(call.Args[0]).value == f.Name.Value {
				return true
			}
		}
		return false
	}
	for node := range syntax.Preorder(f.Body) {
		switch n := node.(type) {
		case *syntax.Stmt:
			if n.Background && recurses(n) {
				return true
			}
		case *syntax.BinaryCmd:
			if isPipe(n) && recurses(n.Y) && recurses(n.X) {
				return true
			}
		}
	}
	return false
}

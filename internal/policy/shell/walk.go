package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// source parses a script and judges it in the current scope.
func (a *analysis) source(script string) error {
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(script), "")
	if err != nil {
		return err
	}
	a.walk(file)
	return nil
}

func (a *analysis) walk(node syntax.Node) { syntax.Walk(node, a.visit) }

// visit judges a node, and reports whether its children are still to be judged.
func (a *analysis) visit(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.Stmt:
		a.statement(n)
		return false
	case *syntax.CallExpr:
		a.command(a.assignments(n.Assigns), a.arguments(n.Args))
		return false
	case *syntax.DeclClause:
		a.declaration(n)
		return false
	case *syntax.BinaryCmd:
		if isPipe(n) {
			a.pipe(n)
			return false
		}
	case *syntax.Subshell:
		a.walkSubshell(n.Stmts)
		return false
	case *syntax.CmdSubst:
		a.substitution(n.Stmts, a.stdin)
		return false
	case *syntax.ProcSubst:
		a.substitution(n.Stmts, computed())
		return false
	case *syntax.FuncDecl:
		a.Opaque = true
		if a.isForkBomb(n) {
			a.deny("it is a fork bomb")
		}
	case *syntax.Word:
		a.Words = append(a.Words, a.unquote(n).text)
	case *syntax.DblQuoted:
		_, plain := quotedText(n)
		return !plain
	case *syntax.ParamExp:
		// Anything but $name can assign, or evaluate a value as code.
		a.Opaque = a.Opaque || n.Excl || n.Exp != nil || n.Index != nil || n.Slice != nil
	case *syntax.WordIter:
		// A loop over PATH or GOFLAGS changes the commands inside it.
		a.Opaque = a.Opaque || n.Name.Value == strings.ToUpper(n.Name.Value)
		a.noteBeyondGit("it has a loop")
	case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop, *syntax.TestClause, *syntax.CoprocClause:
		a.Opaque = true
	}
	return true
}

func (a *analysis) statement(s *syntax.Stmt) {
	stdin := a.stdin
	for _, r := range s.Redirs {
		a.redirect(r)
	}
	if s.Cmd != nil {
		a.walk(s.Cmd)
	}
	a.stdin = stdin
}

func (a *analysis) walkSubshell(stmts []*syntax.Stmt) {
	a.subshell(func() {
		for _, s := range stmts {
			a.statement(s)
		}
	})
}

func (a *analysis) substitution(stmts []*syntax.Stmt, stdin word) {
	a.substitutes = true
	a.subshell(func() {
		a.stdin = stdin
		a.depth++
		a.walkSubshell(stmts)
	})
}

func isPipe(c *syntax.BinaryCmd) bool { return c.Op == syntax.Pipe || c.Op == syntax.PipeAll }

func (a *analysis) pipe(c *syntax.BinaryCmd) {
	a.subshell(func() { a.statement(c.X) })
	a.subshell(func() {
		a.stdin = word{text: a.guessOutput(c.X), value: unknown}
		a.statement(c.Y)
	})
}

// guessOutput guesses at the output of echo, printf and cat with a here-document.
func (a *analysis) guessOutput(s *syntax.Stmt) string {
	switch callee(s) {
	case "cat":
		for _, r := range s.Redirs {
			if r.Hdoc != nil {
				return a.hereDocument(r).text
			}
		}
	case "echo", "printf":
		var args []word
		for _, arg := range s.Cmd.(*syntax.CallExpr).Args[1:] {
			args = append(args, a.unquote(arg))
		}
		_, args = leadingOptions(args, "")
		return strings.ReplaceAll(join(args).text, `\n`, "\n")
	}
	return ""
}

func (a *analysis) hereDocument(r *syntax.Redirect) word {
	switch {
	case r.Hdoc == nil:
		return word{}
	case expands(r):
		return a.concat(r.Hdoc.Parts, inHere)
	}
	return literal(r.Hdoc.Lit())
}

func (a *analysis) redirect(r *syntax.Redirect) {
	if r.N != nil && strings.HasPrefix(r.N.Value, "{") {
		a.Opaque = true // {name}> assigns to name
	}
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		a.walkParts(r.Hdoc)
		a.stdin = a.hereDocument(r)
		return
	case syntax.WordHdoc:
		a.walk(r.Word)
		a.stdin = a.unquote(r.Word)
		return
	}
	for _, target := range a.arguments([]*syntax.Word{r.Word}).fields {
		duplicates := (r.Op == syntax.DplIn || r.Op == syntax.DplOut) && strings.Trim(target.value, "0123456789-") == ""
		if duplicates || among(target.value, "/dev/null /dev/stdout /dev/stderr") {
			continue
		}
		a.Opaque = true
		if r.Op != syntax.RdrIn {
			a.OnlyReads = false
			a.checkWrite(target)
		} else if !target.known() {
			a.stdin = computed()
		}
	}
}

// walkParts judges the substitutions in a word.
func (a *analysis) walkParts(w *syntax.Word) {
	if w == nil {
		return
	}
	for _, part := range w.Parts {
		a.walk(part)
	}
}

// An argv is the words of a command before and after brace expansion.
type argv struct{ written, fields []word }

func (a *analysis) arguments(words []*syntax.Word) argv {
	var args argv
	for _, w := range words {
		a.walkParts(w)
		args.written = append(args.written, a.unquote(w))
		args.fields = append(args.fields, a.fields(w)...)
	}
	a.Words = append(a.Words, texts(args.fields)...)
	return args
}

// assignments returns each assignment as the word NAME=value.
func (a *analysis) assignments(assigns []*syntax.Assign) []word {
	var words []word
	for _, as := range assigns {
		a.walkParts(as.Value)
		w := a.unquote(as.Value)
		if as.Name != nil {
			name := as.Name.Value
			if as.Append {
				name += "+"
			}
			if !as.Naked {
				name += "="
			}
			w = literal(name).plus(w)
		}
		if as.Index != nil {
			a.Opaque = true
			a.walk(as.Index)
		}
		if as.Array != nil {
			a.Opaque = true
			a.walk(as.Array)
		}
		words = append(words, w)
	}
	a.Words = append(a.Words, texts(words)...)
	return words
}

// declaration judges export, declare and the like, which have their own syntax node.
func (a *analysis) declaration(d *syntax.DeclClause) {
	assigns := a.assignments(d.Assigns)
	a.Words = append(a.Words, d.Variant.Value)
	words := append([]word{literal(d.Variant.Value)}, a.assignments(d.Args)...)
	args := argv{written: words, fields: slices.Clone(words)}
	for _, arg := range d.Args {
		if arg.Name == nil && arg.Value != nil { // braces may yet make it an assignment
			args.fields = append(args.fields, a.fields(arg.Value)...)
		}
	}
	a.command(assigns, args)
}

// command judges one simple command.
func (a *analysis) command(assigns []word, args argv) {
	if a.depth == 0 {
		a.Commands = append(a.Commands, append(texts(assigns), texts(args.written)...))
		a.noteExpansions(args)
	}
	a.noteGitShared(assigns, args.written)
	if len(assigns) > 0 || len(args.written) == 0 {
		a.noteBeyondGit("it sets a variable")
	}
	if len(args.written) > 0 {
		a.checkGitLine(args.written[0].text, args.written[1:])
	}
	if len(args.fields) == 0 {
		a.checkExports(assigns) // PATH is exported already, so to set it is to export it
	}
	a.run(skipDoubleDash(args.fields))
}

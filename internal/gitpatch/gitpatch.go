// Package gitpatch writes changes to files as a patch that git apply takes, forwards or in reverse.
//
// A patch often ends up on a screen, so it holds no secret and no control character.
// The package does no I/O.
package gitpatch

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"belay/internal/plain"
	"belay/internal/workspace"
)

// A Patch is a series of changes. What it cannot carry goes into comments, which git skips.
type Patch struct {
	// Redact hides the secrets in a text.
	Redact func(string) string
	// Warnings say where the patch falls short of the changes. They are among its comments too.
	Warnings []string

	text strings.Builder
}

func (p *Patch) String() string { return p.text.String() }

// Warn notes a way in which the patch falls short.
func (p *Patch) Warn(format string, args ...any) {
	warning := plain.Line(fmt.Sprintf(format, args...))
	p.Warnings = append(p.Warnings, warning)
	p.comment(warning + "\n")
}

func (p *Patch) comment(text string) {
	for line := range strings.Lines(plain.Prose(text)) {
		p.text.WriteString("# " + line)
	}
}

// Add appends the change to one file or link. Anything else counts as absent.
func (p *Patch) Add(name string, d workspace.Delta) {
	before, after := p.sideOf(d.Before), p.sideOf(d.After)
	switch {
	case before == after:
	case !filepath.IsLocal(name) || slices.Contains(strings.Split(strings.ToLower(name), "/"), ".git"):
		p.Warn("The patch leaves out %s, which is not in the project's working tree.", name)
		p.comment(readable(before, after))
	case before.mode != absent && after.mode != absent && (before.mode == link) != (after.mode == link):
		p.add(name, before, side{})
		p.add(name, side{}, after)
	default:
		p.add(name, before, after)
	}
}

// The modes that git knows.
const (
	absent     = ""
	regular    = "100644"
	executable = "100755"
	link       = "120000"
)

// A side is a file before or after a change.
type side struct {
	mode     string
	content  string // as it is on disk
	redacted string // decoded, and without its secrets
	secret   bool   // it has a secret
}

func (p *Patch) sideOf(f workspace.File) side {
	s := side{mode: regular}
	switch {
	case f.Exists && f.Mode&fs.ModeSymlink != 0:
		s.mode = link
	case !f.Exists || !f.Mode.IsRegular():
		return side{}
	case f.Mode&0o100 != 0:
		s.mode = executable
	}
	s.content, s.redacted = string(f.Bytes()), p.Redact(f.Text)
	s.secret = s.redacted != f.Text
	return s
}

func (p *Patch) add(name string, before, after side) {
	from, to := quote("a/"+name), quote("b/"+name)
	header := "diff --git " + from + " " + to + "\n"
	switch {
	case before.mode == absent:
		header, from = header+"new file mode "+after.mode+"\n", "/dev/null"
	case after.mode == absent:
		header, to = header+"deleted file mode "+before.mode+"\n", "/dev/null"
	case before.mode != after.mode:
		header += "old mode " + before.mode + "\nnew mode " + after.mode + "\n"
	}
	if before.content == after.content {
		p.text.WriteString(header)
		return
	}

	exact := hunks(before.content, after.content)
	isText := exact != "" && plain.Prose(exact) == strings.ReplaceAll(exact, "\r\n", "\n")
	hasSecret := before.secret || after.secret
	switch {
	case isText && (!hasSecret || linesOf(exact) == linesOf(readable(before, after))):
		p.text.WriteString(header + "--- " + from + "\n+++ " + to + "\n" + exact)
	case hasSecret:
		p.Warn("The patch leaves out %s, as it would show a secret.", name)
		p.comment(readable(before, after))
	default:
		p.text.WriteString(header + binaryPatch(before, after))
		p.comment(readable(before, after)) // Or else one control character would hide a change from its reader.
	}
}

// hunks returns a unified diff without its two names, or nothing if either content is binary.
func hunks(before, after string) string {
	if workspace.Binary(before) || workspace.Binary(after) {
		return ""
	}
	return strings.TrimPrefix(workspace.Diff("", &before, &after), "--- a/\n+++ b/\n")
}

func readable(before, after side) string { return hunks(before.redacted, after.redacted) }

// linesOf drops the positions from hunks, as the redaction of a secret with several lines shifts them.
func linesOf(hunks string) string {
	return regexp.MustCompile(`(?m)^@@ .*\n`).ReplaceAllString(hunks, "")
}

// quote returns a name as git reads it back.
func quote(name string) string {
	if plain.Line(name) == name && !strings.ContainsAny(name, " \t\"\\") {
		return name
	}
	quoted := []byte{'"'}
	for _, c := range []byte(name) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			quoted = fmt.Appendf(quoted, `\%03o`, c)
		} else {
			quoted = append(quoted, c)
		}
	}
	return string(quoted) + `"`
}

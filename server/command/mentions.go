package command

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"belay/internal/workspace"
	"belay/server/agent"
)

// A mention is @PATH or @"A PATH", and then perhaps :LINE or :FIRST-LAST.
var mention = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[\s(])@(?:"([^"]+)"(?::(\d+)(?:-(\d+))?)?|(\S+?):(\d+)(?:-(\d+))?|(\S+))`)
})

// A resource is mentioned as @SERVER:URI, where the URI has its scheme.
var resourceMention = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[\s(])@([\w.-]+):([a-zA-Z][a-zA-Z\d+.-]*:\S*[^\s.,;:!?)])`)
})

// Resources returns the resources of MCP servers that a message mentions. The message must be
// the user's own typing, as they are read unasked.
func Resources(message string) (found []agent.Resource) {
	for _, m := range resourceMention().FindAllStringSubmatch(message, -1) {
		found = append(found, agent.Resource{Server: m[1], URI: m[2]})
	}
	return found
}

// Mentions reads the files that a message mentions, looking for each in some folders. The
// message must be the user's own typing, as it can name any file. The faults are those of
// mentions that look like paths, and not like a person or a decorator.
func Mentions(ws *workspace.Workspace, folders []string, message string) (found []agent.Attachment, faults []error) {
	for _, m := range mention().FindAllStringSubmatch(resourceMention().ReplaceAllString(message, " "), -1) {
		name := cmp.Or(m[1], m[4], m[7])
		bare := strings.TrimRight(name, ".,;:!?)")
		f, err := readAny(ws, folders, name, bare)
		if err != nil {
			if strings.ContainsAny(bare, "./") {
				faults = append(faults, fmt.Errorf("cannot attach %w", err))
			}
			continue
		}
		a := agent.Attachment{Path: f.Path, Text: f.Text}
		if first, err := strconv.Atoi(cmp.Or(m[2], m[5])); err == nil {
			last, _ := strconv.Atoi(cmp.Or(m[3], m[6]))
			a.Span = &workspace.Span{Start: endOfLine(f.Text, first-1), End: endOfLine(f.Text, max(first, last))}
		}
		found = append(found, a)
	}
	return found, faults
}

// readAny reads the first file that has one of some names in one of some folders.
func readAny(ws *workspace.Workspace, folders []string, names ...string) (f workspace.File, err error) {
	for _, name := range names {
		for _, folder := range folders {
			path := name
			if rest, inHome := strings.CutPrefix(name, "~/"); inHome {
				home, _ := os.UserHomeDir() // If there is none, the read fails.
				path = filepath.Join(home, rest)
			} else if !filepath.IsAbs(path) {
				path = filepath.Join(folder, name)
			}
			f, err = ws.ReadAnywhere(path)
			if err == nil {
				return f, nil
			}
		}
	}
	return f, err
}

// endOfLine returns the offset after a line, or the end of a text that has fewer.
func endOfLine(text string, number int) (offset int) {
	for line := range strings.Lines(text) {
		if number <= 0 {
			break
		}
		offset, number = offset+len(line), number-1
	}
	return offset
}

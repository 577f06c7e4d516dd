package command

import (
	"cmp"
	"errors"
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

// Mentions reads the files and folders that a message mentions, looking for each in some
// folders. The message must be the user's own typing, as it can name any file. The faults
// are those of the mentions that name nothing. Code between backticks has none.
func Mentions(ws *workspace.Workspace, folders []string, message string) (found []agent.Attachment, faults []error) {
	prose := regexp.MustCompile("(?s)```.*?(```|$)|`[^`]*`").ReplaceAllString(message, " ")
	for _, m := range mention().FindAllStringSubmatch(resourceMention().ReplaceAllString(message, " "), -1) {
		name := cmp.Or(m[1], m[4], m[7])
		a, err := attachAny(ws, folders, name, strings.TrimRight(name, ".,;:!?)"))
		if first, noLine := strconv.Atoi(cmp.Or(m[2], m[5])); err == nil && noLine == nil {
			last, _ := strconv.Atoi(cmp.Or(m[3], m[6]))
			a.Span = &workspace.Span{Start: endOfLine(a.Text, first-1), End: endOfLine(a.Text, max(first, last))}
			if a.Span.Start == a.Span.End {
				err = fmt.Errorf("%s: it has no line %d", name, first)
			}
		}
		if err == nil {
			found = append(found, a)
		} else if strings.Contains(prose, strings.TrimSpace(m[0])) {
			faults = append(faults, fmt.Errorf("cannot attach %w", err))
		}
	}
	return found, faults
}

// attachAny reads the first file or folder that has one of some names in one of some folders.
func attachAny(ws *workspace.Workspace, folders []string, names ...string) (a agent.Attachment, err error) {
	for _, name := range names {
		for _, folder := range folders {
			path := name
			if rest, inHome := strings.CutPrefix(name, "~/"); inHome {
				home, _ := os.UserHomeDir() // If there is none, the read fails.
				path = filepath.Join(home, rest)
			} else if !filepath.IsAbs(path) {
				path = filepath.Join(folder, name)
			}
			if a, err = Attach(ws, path); err == nil && name != "" {
				return a, nil
			}
		}
	}
	return a, cmp.Or(err, errors.New("@"+names[0]+": it names nothing"))
}

// Attach reads a file that the user has named, which may be anywhere, or lists a folder of the project.
func Attach(ws *workspace.Workspace, path string) (agent.Attachment, error) {
	if folder, err := ws.Resolve(path); err == nil {
		if names, ok := ws.List(folder); ok {
			return agent.Attachment{Path: folder, Text: strings.Join(names, "\n"), Folder: true}, nil
		}
	}
	f, err := ws.ReadAnywhere(path)
	return agent.Attachment{Path: f.Path, Text: f.Text}, err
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

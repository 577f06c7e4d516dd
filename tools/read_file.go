package tools

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"belay/internal/chat"
	"belay/internal/plain"
	"belay/internal/workspace"
	"belay/sandbox"
)

const (
	maxLines      = 2000
	maxLineLength = 2000
	// forNotes is what a result leaves free of its budget, to say what it left out.
	forNotes = 300
)

// A reading is a call of read_file.
type reading struct {
	*Env
	path, name   string
	first, limit int
}

func readFile() tool {
	type args struct {
		Path          string
		Offset, Limit int
	}
	return define("read_file",
		"Read a file (with line numbers added), an image or a folder, in the project, /tmp or a dependency.",
		"path", `{
			"path":   {"type": "string", "minLength": 1},
			"offset": {"type": "integer", "minimum": 1, "maximum": 1000000000, "description": "First line"},
			"limit":  {"type": "integer", "minimum": 1, "description": "Lines"}
		}`,
		func(env *Env, a args) (Action, error) {
			r := reading{Env: env, first: cmp.Or(a.Offset, 1), limit: min(cmp.Or(a.Limit, maxLines), maxLines)}
			path, err := env.Workspace.Resolve(a.Path)
			if isOutside(err) && env.Shell.Sandbox.Shares(a.Path) {
				r.path, r.name = filepath.Clean(a.Path), a.Path
				return Action{Title: "Read " + r.name, Run: r.fromSandbox}, nil
			}
			r.path, r.name = path, env.Workspace.Name(path)
			return Action{Title: "Read " + r.name, Path: path, Run: r.fromProject}, err
		})
}

func (r reading) fromProject(ctx context.Context) (Result, error) {
	file, err := r.Workspace.Open(r.path)
	if err == nil {
		defer file.Close()
		return r.content(ctx, file)
	}
	if names, ok := r.Workspace.List(r.path); ok {
		return r.folder(names), nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = r.notFound(r.path)
	}
	return Result{}, err
}

func (r reading) fromSandbox(ctx context.Context) (Result, error) {
	file, err := r.Shell.Sandbox.ReadFile(ctx, r.Guard.View(), r.path)
	switch {
	case errors.Is(err, sandbox.ErrNotShared):
		return Result{}, &workspace.OutsideError{Path: r.name}
	case err != nil:
		return Result{}, err
	case file.IsDir:
		return r.folder(file.Names), nil
	}
	return r.content(ctx, workspace.Decode(bytes.NewReader(file.Data)))
}

func (r reading) folder(names []string) Result {
	if len(names) == 0 {
		return Result{Text: r.name + " is an empty folder."}
	}
	var b strings.Builder
	fmt.Fprintf(&b, "%s is a folder, with:\n", r.name)
	for i := r.first - 1; i < len(names); i++ {
		if i >= r.first-1+r.limit || b.Len()+len(names[i]) > r.Budget-forNotes {
			fmt.Fprintf(&b, "[%d of %d names. Read on with offset=%d.]\n", i, len(names), i+1)
			break
		}
		b.WriteString(names[i] + "\n")
	}
	return Result{Text: b.String()}
}

func (r reading) content(ctx context.Context, file io.Reader) (Result, error) {
	// A line that is read alone may fill the budget. Of any other, enough is kept for
	// a secret to be known by what follows the cut.
	longest, kept := min(maxLineLength, r.Budget-forNotes), 16<<10
	if r.limit == 1 {
		longest, kept = r.Budget-forNotes, 64<<10
	}
	var sum maphash.Hash
	sum.SetSeed(r.Seen.seed)
	in := bufio.NewReaderSize(io.TeeReader(file, &sum), kept)
	if start, _ := in.Peek(in.Size()); workspace.Binary(start) {
		return r.image(in, start)
	}

	// A secret may begin above the range, as a private key does.
	const lookBehind = 128
	n := max(1, r.first-lookBehind)
	part, err := readLines(ctx, in, n, r.first+r.limit)
	switch {
	case err != nil:
		return Result{}, fmt.Errorf("%s: %w", r.name, err)
	case part.total == 0:
		return say("%s is empty.", r.name)
	case r.first > part.total:
		return Result{}, fmt.Errorf("%s has only %s", r.name, plain.Count(part.total, "line"))
	}

	var b strings.Builder
	seen := Sighting{path: r.path, sum: sum.Sum64()}
	if r.first > 1 {
		seen.unread = []lineRange{{1, r.first - 1}}
	}
	anyCut := false
	for line := range strings.Lines(r.Show(r.path, part.text)) {
		if n >= r.first {
			line = strings.TrimRight(line, "\r\n")
			cut := len(line) > longest || part.truncated[n]
			if cut {
				line = plain.Head(line, longest) + lineCut
			}
			line = fmt.Sprintf("%d\t%s\n", n, line)
			if n > r.first && b.Len()+len(line) > r.Budget-forNotes {
				break
			}
			b.WriteString(line)
			if cut {
				seen.unread, anyCut = append(seen.unread, lineRange{n, n}), true
			}
		}
		n++
	}
	if anyCut && r.limit > 1 {
		b.WriteString("[To see more of a line that is cut, read it with limit=1.]\n")
	}
	if !utf8.ValidString(b.String()) {
		b.WriteString("[The file is not UTF-8. Its other bytes show as \uFFFD, and edits must keep to ASCII.]\n")
	}
	if n <= part.total {
		seen.unread = append(seen.unread, lineRange{n, part.total})
		fmt.Fprintf(&b, "[Lines %d-%d of %d. Read on with offset=%d.]\n", r.first, n-1, part.total, n)
	}
	return Result{Text: b.String(), Saw: []Sighting{seen}}, nil
}

func (r reading) image(in io.Reader, start []byte) (Result, error) {
	if !chat.IsImage(start) {
		return Result{}, fmt.Errorf("%s is a binary file", r.name)
	}
	data, err := io.ReadAll(io.LimitReader(in, chat.MaxImage+1))
	if len(data) > chat.MaxImage {
		return Result{}, fmt.Errorf("%s is an image of more than 5 MB: make a smaller copy in /tmp, and read that", r.name)
	}
	image, notImage := chat.NewImage(data)
	return Result{Text: r.name + " is an image, which follows.", Images: []chat.Image{image}}, cmp.Or(err, notImage)
}

// A filePart is some lines of a file.
type filePart struct {
	text      string
	truncated map[int]bool // the lines of which text has only the start
	total     int          // the lines of the whole file
}

// readLines returns the lines numbered from up to but not including to. Of a line it
// keeps no more than the reader's buffer.
func readLines(ctx context.Context, r *bufio.Reader, from, to int) (filePart, error) {
	var b strings.Builder
	kept := filePart{truncated: map[int]bool{}}
	for inLine := false; ctx.Err() == nil; {
		part, err := r.ReadSlice('\n')
		goesOn := errors.Is(err, bufio.ErrBufferFull)
		if len(part) > 0 && !inLine {
			kept.total++
			if from <= kept.total && kept.total < to {
				b.Write(bytes.TrimSuffix(part, []byte("\n")))
				b.WriteByte('\n')
				if goesOn {
					kept.truncated[kept.total] = true
				}
			}
		}
		inLine = goesOn
		switch {
		case errors.Is(err, io.EOF):
			kept.text = b.String()
			return kept, nil
		case err != nil && !goesOn:
			return filePart{}, err
		}
	}
	return filePart{}, ctx.Err()
}

const lineCut = "… [line cut]"

func shorten(line string, n int) string {
	if len(line) > n {
		return plain.Head(line, n) + lineCut
	}
	return line
}

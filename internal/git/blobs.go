package git

import (
	"bufio"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"iter"
	"strings"
)

// BlobName returns what git calls some content, in a repository whose names are like another.
func BlobName(content []byte, like string) string {
	h := sha1.New()
	if len(like) == 2*sha256.Size {
		h = sha256.New()
	}
	fmt.Fprintf(h, "blob %d\x00", len(content))
	h.Write(content)
	return hex.EncodeToString(h.Sum(nil))
}

// Indexed yields the path, from dir, and the blob's name for each file in the index.
func (g Git) Indexed(ctx context.Context, dir string) iter.Seq2[string, string] {
	return func(yield func(path, name string) bool) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		cmd := g.command(ctx, dir, "ls-files", "--stage", "-z")
		stdout, err := cmd.StdoutPipe()
		if err != nil || cmd.Start() != nil {
			return
		}
		defer func() { cancel(); _ = cmd.Wait() }() // What git has answered is all that counts.
		for entries := bufio.NewReaderSize(stdout, 64<<10); ; {
			entry, err := entries.ReadString(0)
			if err != nil {
				return
			}
			about, path, _ := strings.Cut(entry[:len(entry)-1], "\t")
			if fields := strings.Fields(about); len(fields) == 3 && !yield(path, fields[1]) {
				return
			}
		}
	}
}

// Blobs yields the content of each of some blobs, by name, as git stores it and so with no
// filter. It passes over those that are missing or damaged.
func (g Git) Blobs(ctx context.Context, dir string, names []string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		// Git gives up at a damaged blob, so it is started again for the rest.
		for len(names) > 0 && ctx.Err() == nil {
			answered, more := g.readBlobs(ctx, dir, names, yield)
			if !more {
				return
			}
			names = names[min(answered+1, len(names)):]
		}
	}
}

func (g Git) readBlobs(ctx context.Context, dir string, names []string, yield func(string, []byte) bool) (answered int, more bool) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cmd := g.command(ctx, dir, "--no-replace-objects", "cat-file", "--batch")
	cmd.Stdin = strings.NewReader(strings.Join(names, "\n") + "\n")
	stdout, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		return 0, false
	}
	defer func() { cancel(); _ = cmd.Wait() }() // What git has answered is all that counts.

	out := bufio.NewReader(stdout)
	for i, name := range names {
		header, err := out.ReadString('\n')
		if err != nil {
			return i, i > 0 || g.Text(ctx, dir, "rev-parse", "--git-dir") != ""
		}
		var size int
		if _, err := fmt.Sscanf(header, name+" blob %d", &size); err != nil {
			continue
		}
		content := make([]byte, size+1) // A newline follows.
		if _, err := io.ReadFull(out, content); err != nil {
			return i, true
		}
		if BlobName(content[:size], name) == name && !yield(name, content[:size]) {
			break
		}
	}
	return len(names), false
}

package workspace

import (
	"cmp"
	"context"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"belay/internal/debuglog"
)

// A Search examines the files that [Workspace.Walk] would visit.
type Search struct {
	// Wants reports whether a file is to be read.
	Wants func(path string) bool
	// FindInFile returns the findings for one file, given its text as the user sees it or the
	// error from reading it. It runs on several goroutines, and must not keep text.
	FindInFile func(path string, text []byte, err error) []string
	// Found takes each finding, in the files' order, and reports whether to go on.
	Found func(finding string) bool
}

// A batch is some files that one goroutine reads.
type batch struct {
	dir   *Folder // if they share one, open for this batch alone
	paths []string
	found chan []string
}

const batchSize = 32

// Search runs a search at or under a path.
func (w *Workspace) Search(ctx context.Context, top string, s Search) error {
	running, stop := context.WithCancel(ctx)
	defer stop()
	readers := min(runtime.GOMAXPROCS(0), 8)
	toRead, inOrder := make(chan batch, 16), make(chan batch, 64)
	open := w.documents()
	var all sync.WaitGroup
	var walkErr error
	readErrs := make([]error, readers)
	all.Go(func() {
		defer debuglog.Recover(&walkErr)
		defer close(toRead)
		defer close(inOrder)
		walkErr = w.walk(running, top, func(dir *Folder, paths []string) bool {
			for part := range slices.Chunk(slices.DeleteFunc(paths, func(path string) bool { return !s.Wants(path) }), batchSize) {
				b := batch{dir.reopen(), part, make(chan []string, batchSize)}
				inOrder <- b
				toRead <- b
			}
			return true
		})
	})
	for i := range readers {
		all.Go(func() {
			r := searchReader{Workspace: w, open: open}
			for b := range toRead { // Even after a failure, each batch must be taken and closed.
				if err := r.search(running, b, s); err != nil {
					readErrs[i] = err
					stop()
				}
			}
		})
	}

	for b := range inOrder {
		for findings := range b.found {
			for _, finding := range findings {
				if running.Err() == nil && !s.Found(finding) {
					stop()
				}
			}
		}
	}
	all.Wait()
	if running.Err() != nil {
		return cmp.Or(cmp.Or(readErrs...), ctx.Err())
	}
	return walkErr
}

// reopen opens the folder once more. It is nil if that fails, or f is.
func (f *Folder) reopen() *Folder {
	if f != nil {
		if same, err := f.Open("."); err == nil {
			return &same
		}
	}
	return nil
}

// A searchReader reads one file after another into the same memory.
type searchReader struct {
	*Workspace
	open []string // the open documents, in order
	data []byte
}

func (r *searchReader) search(ctx context.Context, b batch, s Search) (err error) {
	defer debuglog.Recover(&err)
	defer close(b.found)
	if b.dir != nil {
		defer b.dir.Close()
	}
	for _, path := range b.paths {
		if ctx.Err() != nil {
			break
		}
		text, err := r.text(b.dir, path)
		if findings := s.FindInFile(path, text, err); len(findings) > 0 {
			b.found <- findings
		}
	}
	return nil
}

func (r *searchReader) text(dir *Folder, path string) (text []byte, err error) {
	if _, open := slices.BinarySearch(r.open, path); open || dir == nil {
		f, err := r.read(path)
		return []byte(f.Text), err
	}
	r.data, err = dir.read(filepath.Base(path), r.data)
	return decoded(r.data), err
}

// read prefers a buffer even to a file that is too big to read.
func (r *searchReader) read(path string) (File, error) {
	if b, open := r.buffer(path); open {
		return File{Text: b.Text}, nil
	}
	return r.Read(path)
}

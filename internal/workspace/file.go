package workspace

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFileSize is the size of the largest file that can be edited and restored.
const MaxFileSize = 10 << 20

// A File is what stands at a path at one moment.
type File struct {
	Path   string
	Exists bool
	Mode   fs.FileMode
	// Text is a regular file's content without its byte order mark, or a link's
	// target. UTF-16 is decoded; all other bytes are as they stand.
	Text string
	// Unsaved reports that a write reached the editor's buffer, and not the disk.
	Unsaved bool
	// Garbled reports that the editor shows U+FFFD for bytes that it could not decode,
	// which saving the buffer would destroy.
	Garbled bool

	// BOM is the byte order mark that the file starts with on disk.
	BOM string
	// Shared is the inode of a file that has hard links, and otherwise zero.
	Shared uint64
	// Unstored identifies the version of a file whose content is too large or unreadable.
	Unstored string

	buffer *Buffer // set if Text came from the editor
}

// InEditor reports whether the file is an open document.
func (f File) InEditor() bool { return f.buffer != nil }

// shownAs reports whether a buffer's text is the file as it stands. Editors show
// what is not UTF-8 as Latin-1.
func (f File) shownAs(text string) bool {
	if Alike(f.Text, text) {
		return true
	}
	latin1, _ := charmap.ISO8859_1.NewDecoder().String(f.Text) // every byte is a character
	return !utf8.ValidString(f.Text) && Alike(latin1, text)
}

// Binary reports whether content is not text.
func Binary[T string | []byte](content T) bool {
	return bytes.IndexByte([]byte(content[:min(len(content), 8000)]), 0) >= 0
}

const (
	markUTF8    = "\xef\xbb\xbf"
	markUTF16LE = "\xff\xfe"
	markUTF16BE = "\xfe\xff"
)

// WithBytes returns f holding data, which [File.Bytes] gives back exactly.
func (f File) WithBytes(data []byte) File {
	raw := string(data)
	for _, mark := range []string{markUTF8, markUTF16LE, markUTF16BE} {
		if strings.HasPrefix(raw, mark) {
			text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), raw)
			f.Text, f.BOM = text, mark
			if string(f.Bytes()) == raw {
				return f
			}
		}
	}
	f.Text, f.BOM = raw, ""
	return f
}

// decoded returns the text of a file's content, which most often is that content.
func decoded(data []byte) []byte {
	if len(data) == 0 || data[0] < markUTF8[0] { // No byte order mark starts with a lower byte.
		return data
	}
	return []byte(File{}.WithBytes(data).Text)
}

// Bytes returns the file's content as it is on disk.
func (f File) Bytes() []byte {
	text := f.Text
	switch f.BOM { // the encoders replace what they cannot encode, and never fail
	case markUTF16LE:
		text, _ = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(text)
	case markUTF16BE:
		text, _ = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().String(text)
	}
	return []byte(f.BOM + text)
}

// Read returns a regular file as the user sees it. A missing one is no error.
func (w *Workspace) Read(path string) (File, error) {
	f, err := w.ReadDisk(path)
	if err == nil && f.Exists && !f.Mode.IsRegular() {
		err = notRegular(f.Mode)
	}
	if err != nil {
		return f, w.PathError(path, err)
	}
	return w.Overlay(f), nil
}

// ReadSaved returns the regular file that a name leads to, as commands see it.
func (w *Workspace) ReadSaved(name string) (File, error) {
	path, err := w.Resolve(name)
	if err != nil {
		return File{}, err
	}
	return New(w.Roots(), nil).Read(path)
}

// ReadAnywhere is [Workspace.Read] for a file that the user chose, which must
// exist and may lie outside the project.
func (w *Workspace) ReadAnywhere(path string) (File, error) {
	path, err := Real(path)
	if err != nil {
		return File{}, err
	}
	f, err := New([]string{filepath.Dir(path)}, w.editor).Read(path)
	if err == nil && !f.Exists {
		err = w.PathError(path, fs.ErrNotExist)
	}
	return f, err
}

// Overlay returns the open document for a file on disk, if there is one.
func (w *Workspace) Overlay(f File) File {
	if b, ok := w.fetch(f); ok {
		f.Garbled, f.buffer = strings.Contains(b.Text, "\uFFFD") && !utf8.ValidString(f.Text), &b
		f = f.WithText(b.Text)
		if strings.HasPrefix(b.Text, markUTF8) {
			f.BOM = "" // this editor shows the mark as text
		}
	}
	return f
}

// Open streams the text that [Workspace.Read] would return, at any size.
func (w *Workspace) Open(path string) (io.ReadCloser, error) {
	if b, ok := w.fetchPath(path); ok {
		return io.NopCloser(strings.NewReader(b.Text)), nil
	}
	dir, name, err := w.parent(path, false)
	if err != nil {
		return nil, w.PathError(path, err)
	}
	defer dir.Close()
	file, _, err := openRegular(dir, name)
	if err != nil {
		return nil, w.PathError(path, err)
	}
	return struct {
		io.Reader
		io.Closer
	}{Decode(file), file}, nil
}

// Decode returns the text of some content: without a byte order mark, and with UTF-16 decoded.
func Decode(content io.Reader) io.Reader {
	return transform.NewReader(content, unicode.BOMOverride(transform.Nop))
}

// PathError prefixes an error with a path as the model and the user write it.
func (w *Workspace) PathError(path string, err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	return fmt.Errorf("%s: %w", w.Name(path), err)
}

func notRegular(mode fs.FileMode) error {
	switch {
	case mode.IsDir():
		return errors.New("is a folder, not a file")
	case mode&fs.ModeSymlink != 0:
		return errors.New("has just become a link")
	case mode&fs.ModeNamedPipe != 0:
		return errors.New("is a FIFO, not a regular file")
	}
	return errors.New("is a device or socket, not a regular file")
}

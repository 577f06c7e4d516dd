package tools

import (
	"hash/maphash"
	"io"
)

// Seen remembers how files stood when the model last saw them, and how much of
// them it saw.
type Seen struct {
	seed  maphash.Seed
	files map[string]sighting
}

// A sighting is what the model knows of one version of a file.
type sighting struct {
	sum    uint64
	unread []lines // in order
}

// lines are those from first to last, both included.
type lines struct{ first, last int }

// NewSeen returns a Seen that has seen nothing.
func NewSeen() *Seen { return &Seen{seed: maphash.MakeSeed(), files: map[string]sighting{}} }

// Note records that the model knows a file to have this text.
func (s *Seen) Note(path, text string) { s.files[path] = sighting{sum: maphash.String(s.seed, text)} }

// unread returns what the model has yet to see of a text, if it has seen any.
func (s *Seen) unread(path, text string) (left []lines, seen bool) {
	f, ok := s.files[path]
	return f.unread, ok && f.sum == maphash.String(s.seed, text)
}

func (s *Seen) has(path, text string) bool {
	left, seen := s.unread(path, text)
	return seen && len(left) == 0
}

// through returns r, and a function to call when all of it has been read, which
// notes the lines that were shown.
func (s *Seen) through(path string, r io.Reader) (io.Reader, func(shown lines, total int)) {
	var h maphash.Hash
	h.SetSeed(s.seed)
	return io.TeeReader(r, &h), func(shown lines, total int) {
		was, ok := s.files[path]
		if !ok || was.sum != h.Sum64() {
			was.unread = []lines{{1, total}}
		}
		now := sighting{sum: h.Sum64()}
		for _, l := range was.unread {
			for _, part := range []lines{{l.first, min(l.last, shown.first-1)}, {max(l.first, shown.last+1), l.last}} {
				if part.first <= part.last {
					now.unread = append(now.unread, part)
				}
			}
		}
		s.files[path] = now
	}
}

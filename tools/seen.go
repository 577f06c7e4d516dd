package tools

import (
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	"belay/internal/workspace"
)

// Seen knows which files the model has before it, and how much of each. It keeps
// write_file from dropping what the model never saw, or no longer sees.
type Seen struct {
	seed  maphash.Seed
	files map[string][]Sighting
}

// A Sighting is what one message shows the model of one version of a file.
type Sighting struct {
	path string
	sum  uint64
	// unread are the lines that it leaves out or cuts short, in order.
	unread []lineRange
	// messages are the indexes of those that the model must still have.
	messages []int
	// known reports that the model wrote the text, or has been sent it. A result is
	// not known to the other calls of its reply.
	known bool
}

// A lineRange is the lines from first to last, both included.
type lineRange struct{ first, last int }

// NewSeen returns a Seen that has seen nothing.
func NewSeen() *Seen { return &Seen{seed: maphash.MakeSeed(), files: map[string][]Sighting{}} }

// Whole returns the sighting of all of a file's text.
func (s *Seen) Whole(path, text string) Sighting {
	return Sighting{path: path, sum: maphash.String(s.seed, text)}
}

// Add records what the message at an index of the transcript shows.
func (s *Seen) Add(message int, sightings []Sighting) {
	for _, added := range sightings {
		if added.messages == nil {
			added.messages = []int{message}
		}
		sameVersion := slices.DeleteFunc(s.files[added.path], func(old Sighting) bool { return old.sum != added.sum })
		s.files[added.path] = append(sameVersion, added)
	}
}

// Sent records that the model is being sent the messages that inContext accepts,
// and no others.
func (s *Seen) Sent(inContext func(message int) bool) {
	gone := func(message int) bool { return !inContext(message) }
	for path, all := range s.files {
		all = slices.DeleteFunc(all, func(one Sighting) bool { return slices.ContainsFunc(one.messages, gone) })
		for i := range all {
			all[i].known = true
		}
		s.files[path] = all
		if len(all) == 0 {
			delete(s.files, path)
		}
	}
}

// paths returns the files of which the model has seen anything.
func (s *Seen) paths() []string { return slices.Sorted(maps.Keys(s.files)) }

// unread returns what the model has yet to see of a file, and the messages that show
// the rest. Without any, it has seen nothing of this version.
func (s *Seen) unread(file workspace.File) (left []lineRange, messages []int) {
	sum := maphash.String(s.seed, file.Text)
	for _, one := range slices.Backward(s.files[file.Path]) {
		if !one.known || one.sum != sum {
			continue
		}
		if messages == nil {
			left = one.unread
		}
		left, messages = overlap(left, one.unread), append(messages, one.messages...)
		if len(left) == 0 {
			break
		}
	}
	return left, messages
}

func overlap(a, b []lineRange) (both []lineRange) {
	for _, x := range a {
		for _, y := range b {
			if part := (lineRange{max(x.first, y.first), min(x.last, y.last)}); part.first <= part.last {
				both = append(both, part)
			}
		}
	}
	return both
}

// check fails unless the model has all of a file before it.
func (s *Seen) check(name string, file workspace.File) error {
	left, messages := s.unread(file)
	if messages == nil {
		return fmt.Errorf("%s exists, and you have not read it as it now stands, or that output was dropped: read it first", name)
	}
	var ranges []string
	for _, l := range left[:min(len(left), 20)] {
		ranges = append(ranges, fmt.Sprintf("%d-%d", l.first, l.last))
	}
	if ranges != nil {
		return fmt.Errorf("you have not read lines %s of %s in full: read them first, or use edit_file", strings.Join(ranges, ", "), name)
	}
	return nil
}

// afterEdit returns what the model knows of a file that it has just edited: all of
// it, if it wrote all of it or had all of it before.
func (s *Seen) afterEdit(before, after workspace.File, rewritten bool) []Sighting {
	now := s.Whole(after.Path, after.Text)
	now.known = true
	if !rewritten {
		left, messages := s.unread(before)
		now.messages = messages
		if messages == nil || len(left) > 0 {
			return nil
		}
	}
	return []Sighting{now}
}

// Package inotify decodes the events of Linux's inotify. Libraries for it deliver them from
// a goroutine, and so cannot say that all events up to now have been seen.
package inotify

import (
	"bytes"
	"encoding/binary"
	"iter"
)

// An Event is a struct inotify_event.
type Event struct {
	Watch int
	Mask  uint32
	Name  string
}

// Events yields the events that one read returned.
func Events(data []byte) iter.Seq[Event] {
	const headerSize = 16
	return func(yield func(Event) bool) {
		for len(data) >= headerSize {
			field := func(i int) uint32 { return binary.NativeEndian.Uint32(data[4*i:]) }
			end := headerSize + int(field(3))
			if !yield(Event{int(int32(field(0))), field(1), string(bytes.TrimRight(data[headerSize:end], "\x00"))}) {
				return
			}
			data = data[end:]
		}
	}
}

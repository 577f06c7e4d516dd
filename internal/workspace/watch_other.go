//go:build !linux

package workspace

import "time"

// A Watcher says which paths may have changed. Only Linux has one.
type Watcher struct{}

// NewWatcher returns nil.
func NewWatcher() *Watcher { return nil }

// Add watches nothing.
func (*Watcher) Add(Folder, string) int { return 0 }

// Changed reports that any path may have changed.
func (*Watcher) Changed() (paths []string, ok bool) { return nil, false }

// Close does nothing.
func (*Watcher) Close() {}

// Born returns the zero time, for one that is not known.
func Born(string) time.Time { return time.Time{} }

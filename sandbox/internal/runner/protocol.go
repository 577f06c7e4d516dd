// Package runner is the long-lived process that runs commands, and the client
// that drives it over a pair of pipes.
//
// A runner exists for two reasons: starting a shell from it costs far less
// than entering a sandbox afresh, and it sees the end of its input when Belay
// dies, however that happens, and takes every command down with it.
//
// It may not know how, or whether, it is confined.
package runner

import (
	"time"

	"belay/internal/trace"
)

// Setup is the first message to a runner, which answers it with an empty
// reply. It travels by pipe so that the environment shows in no process list
// and in no container's configuration.
type Setup struct {
	Dir string   // where commands start
	Env []string // added to the runner's own environment

	// Traced are the folders in which commands' writes are traced. That keeps commands
	// from gaining privileges, so it is only for those that are confined.
	Traced []string
	// Guarded are the paths in them that a mount covers under only one of their spellings.
	// The runner refuses writes under any other, and for those that are Masked reads too.
	Guarded, Masked []string
	// Copies are the files over which a writable copy is mounted. No rename can replace a
	// mount, and git saves by renaming NAME.lock to NAME, so the runner turns that into a write.
	Copies []string

	// Limits are enforced by the runner itself. Leave them zero where
	// something outside does that better.
	Limits Limits
}

// Limits bound all the commands of a sandbox together.
type Limits struct {
	Memory int64 // bytes
	Tasks  int64 // processes and threads
}

// Hints say what the latest scan of the project knows.
type Hints struct {
	// Scanned is when it began. A file that has changed since is copied before a command writes it.
	Scanned time.Time
	// InnerLinks are the hard links whose names are all in the project.
	InnerLinks []string
}

// A request starts a command, kills it, asks about a file, asks for the trace, or carries a
// piece of a stream.
type request struct {
	ID     int
	Script string
	Kill   bool
	Trace  bool
	Hints  Hints // for Script and Trace
	Frame  *frame

	// These go with Script: see [Command] and [Link].
	Env                        []string
	Stdio, Linked, FindServers bool
	Ports                      []int

	Resolve string // a path to free of links
	Read    string // a path to read, which is free of links
}

// A reply carries a piece of a command's output, its end, the whole answer about a file,
// or a piece of a stream.
type reply struct {
	ID     int
	Output []byte
	Done   bool
	Exit   int
	Err    string // why the command could not start, or the file be read

	Frame     *frame // ID is set only if it opens a stream
	Listening int    // a port on which the command has come to listen

	Path    string // the answer to Resolve
	File    File   // the answer to Read
	Trace   trace.Trace
	Missing bool // there is no such file
}

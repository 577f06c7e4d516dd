// Package debuglog keeps the log that helps to find a fault in Belay itself, and turns
// panics into errors whose stacks are in that log. Code writes to it with [log/slog].
package debuglog

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/debug"
)

// maxSize is the size at which a log is set aside as PATH.old, and a new one begun.
const maxSize = 1 << 20

// New returns a logger that appends to the file at path, and passes every value through
// redact. It creates nothing until there is something to write.
func New(path string, redact func(string) string) *slog.Logger {
	hideSecrets := func(_ []string, a slog.Attr) slog.Attr {
		if kind := a.Value.Kind(); kind == slog.KindString || kind == slog.KindAny {
			a.Value = slog.StringValue(redact(a.Value.String()))
		}
		return a
	}
	return slog.New(slog.NewJSONHandler(file(path), &slog.HandlerOptions{ReplaceAttr: hideSecrets})).With("pid", os.Getpid())
}

// A file is opened for each record, because records are few and many processes share it.
type file string

func (f file) Write(record []byte) (int, error) {
	path := string(f)
	info, err := os.Stat(path)
	if err == nil && info.Size() > maxSize {
		_ = os.Rename(path, path+".old") // If this fails, the log only grows.
	}
	_ = os.MkdirAll(filepath.Dir(path), 0o700) // If this fails, so does opening the file.
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return 0, err
	}
	defer out.Close()
	return out.Write(record)
}

// Recover stops a panic, logs its stack, and reports it through err, which may be nil.
// It must be deferred directly.
func Recover(err *error) {
	cause := recover()
	if cause == nil {
		return
	}
	fault := Panic(cause)
	if err != nil {
		*err = fault
	}
}

// Panic logs a panic that a deferred function has just recovered, and returns it as an error.
func Panic(cause any) error {
	slog.Error("panic", "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
	return fmt.Errorf("internal error: %v (`belay doctor` names the log that has the details)", cause)
}

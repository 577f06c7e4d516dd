package config

import (
	"errors"
	"fmt"
)

// An Error is a fault in the user's settings or usage, rather than in their work.
type Error struct{ error }

func (e Error) Unwrap() error { return e.error }

// Errorf returns an [Error].
func Errorf(format string, args ...any) error { return Error{fmt.Errorf(format, args...)} }

// IsError reports whether err is an [Error].
func IsError(err error) bool { return errors.As(err, new(Error)) }

// A nestedError is a fault under a key of a table.
type nestedError struct {
	key string
	error
}

func underKey(key string, err error) error { return nestedError{key, err} }

// unnest returns path extended by the keys that lead to an error, and that error.
func unnest(err error, path ...string) ([]string, error) {
	if nested, ok := errors.AsType[nestedError](err); ok {
		return unnest(nested.error, append(path, nested.key)...)
	}
	return path, err
}

package memory

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"go.etcd.io/bbolt"
)

// A txn is a transaction on a store whose format has been checked.
type txn struct{ *bbolt.Tx }

func (tx txn) bucket(name string) *bbolt.Bucket { return tx.Bucket([]byte(name)) }

// sessionBucket returns a session's bucket within one of the top-level ones.
func (tx txn) sessionBucket(name, session string) *bbolt.Bucket {
	return tx.bucket(name).Bucket([]byte(session))
}

var errUnreadable = errors.New("a record is unreadable")

func decode[T any](data []byte) (v T, err error) {
	if data != nil && json.Unmarshal(data, &v) != nil {
		err = errUnreadable
	}
	return v, err
}

// get returns the value at a key, or the zero value if there is none.
func get[T any](b *bbolt.Bucket, key []byte) (T, error) { return decode[T](b.Get(key)) }

// scan returns the values from a key on, in order.
func scan[T any](b *bbolt.Bucket, from []byte) ([]T, error) {
	var all []T
	c := b.Cursor()
	for k, data := c.Seek(from); k != nil; k, data = c.Next() {
		v, err := decode[T](data)
		if err != nil {
			return nil, err
		}
		all = append(all, v)
	}
	return all, nil
}

func put(b *bbolt.Bucket, key []byte, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return b.Put(key, data)
}

// numberKey returns the key under which numbers sort in order.
func numberKey(n int) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

// ErrNotFound reports an id that the store lacks.
var ErrNotFound = errors.New("there is no")

// keyWithPrefix returns the one key of a bucket that starts with prefix.
func keyWithPrefix(b *bbolt.Bucket, noun, prefix string) ([]byte, error) {
	want := strings.ToLower(strings.TrimSpace(prefix))
	c := b.Cursor()
	first, _ := c.Seek([]byte(want))
	if want == "" || !strings.HasPrefix(string(first), want) {
		return nil, fmt.Errorf("%w %s %q", ErrNotFound, noun, prefix)
	}
	if second, _ := c.Next(); strings.HasPrefix(string(second), want) {
		return nil, fmt.Errorf("%q could be %s %s or %s: give more of the id", prefix, noun, first, second)
	}
	return first, nil
}

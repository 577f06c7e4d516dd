package git

import (
	"crypto/sha1"
	"encoding/hex"
)

// Objects is a set of the names of a repository's objects, in little memory. Nil is the empty set.
type Objects struct {
	names map[shortName]struct{}
	like  string // any one of them
}

// A shortName is a SHA-1, or as much of a SHA-256.
type shortName [sha1.Size]byte

func shorten(name string) (short shortName) {
	_, _ = hex.Decode(short[:], []byte(name[:min(len(name), 2*len(short))])) // Names come from git.
	return short
}

// Add puts a name in the set.
func (o *Objects) Add(name string) {
	if o.names == nil {
		o.names, o.like = map[shortName]struct{}{}, name
	}
	o.names[shorten(name)] = struct{}{}
}

// Has reports whether a name is in the set.
func (o *Objects) Has(name string) bool {
	if o == nil {
		return false
	}
	_, has := o.names[shorten(name)]
	return has
}

// NameOf returns the name of the blob with some content, if that is in the set.
func (o *Objects) NameOf(content []byte) string {
	if o == nil || o.names == nil {
		return ""
	}
	if name := BlobName(content, o.like); o.Has(name) {
		return name
	}
	return ""
}

package memory

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/fnv"
	"os"
	"slices"

	"go.etcd.io/bbolt"
)

// This file reads a bbolt file that may be damaged. bbolt itself trusts its pages: it
// panics on a bad one, and offers no way to go on to the next.

// These are sizes and flags of version 2 of bbolt's layout, whose numbers are in the machine's byte order.
const (
	pageHeaderSize   = 16
	elementSize      = 16
	bucketHeaderSize = 16
	branchPage       = 1
	leafPage         = 2
	bucketElement    = 1
	boltMagic        = 0xED0CDAED
)

// A tree is as much of a bucket as could be read.
type tree struct {
	values  map[string][]byte
	buckets map[string]*tree
	// damaged reports that some of the bucket's own keys may be missing.
	damaged bool
}

func newTree() *tree { return &tree{values: map[string][]byte{}, buckets: map[string]*tree{}} }

// bucket returns a nested bucket. One that is missing is made, and counts as damaged.
func (t *tree) bucket(name string) *tree {
	if t.buckets[name] == nil {
		t.buckets[name] = newTree()
		t.buckets[name].damaged = true
	}
	return t.buckets[name]
}

// count returns the numbers of damaged buckets and of values, at any depth.
func (t *tree) count() (damaged, values int) {
	if t.damaged {
		damaged++
	}
	values = len(t.values)
	for _, nested := range t.buckets {
		d, v := nested.count()
		damaged, values = damaged+d, values+v
	}
	return damaged, values
}

// fillFrom adds to each damaged bucket what an older version of it has besides.
func (t *tree) fillFrom(older *tree) {
	for name, nested := range older.buckets {
		if t.buckets[name] != nil || t.damaged {
			t.bucket(name).fillFrom(nested)
		}
	}
	for key, value := range older.values {
		if t.damaged && t.values[key] == nil {
			t.values[key] = value
		}
	}
}

// readTrees returns the database as of its last commit, and as of the one before if that is known.
func readTrees(file []byte) (latest, older *tree) {
	type header struct{ pageSize, root, commit uint64 }
	var headers []header
	// The second header is a page into the file, and only the headers state a page's size.
	for offset := 0; offset <= 64<<10 && offset+pageHeaderSize+64 <= len(file); offset = max(1024, 2*offset) {
		meta := file[offset+pageHeaderSize:]
		sum := fnv.New64a()
		sum.Write(meta[:56])
		if uint32At(meta, 0) == boltMagic && sum.Sum64() == uint64At(meta, 56) {
			headers = append(headers, header{uint32At(meta, 8), uint64At(meta, 16), uint64At(meta, 48)})
		}
	}
	slices.SortFunc(headers, func(a, b header) int { return cmp.Compare(b.commit, a.commit) })
	switch len(headers) {
	case 0:
		return guessTree(file), newTree()
	case 1:
		return readTree(file, headers[0].pageSize, headers[0].root), newTree()
	}
	return readTree(file, headers[0].pageSize, headers[0].root), readTree(file, headers[1].pageSize, headers[1].root)
}

// guessTree stands in for headers that are lost. Of the pages that have been the root, it takes
// the one that leads to the least damage, and then to the most records.
func guessTree(file []byte) *tree {
	best, pageSize := newTree(), uint64(os.Getpagesize())
	bestDamaged, bestValues := len(file), 0
	for id := range uint64(len(file)) / pageSize {
		if !bytes.Contains(file[id*pageSize:][:pageSize], []byte(checkpointsBucket)) {
			continue
		}
		t := readTree(file, pageSize, id)
		damaged, values := t.count()
		isRoot := t.buckets[metaBucket] != nil && t.buckets[sessionsBucket] != nil
		if isRoot && (damaged < bestDamaged || damaged == bestDamaged && values > bestValues) {
			best, bestDamaged, bestValues = t, damaged, values
		}
	}
	best.damaged = true
	return best
}

func readTree(file []byte, pageSize, root uint64) *tree {
	t := newTree()
	pageReader{file, pageSize, map[uint64]bool{}}.readPage(root, t)
	return t
}

type pageReader struct {
	file     []byte
	pageSize uint64
	seen     map[uint64]bool // so that damage cannot lead in a circle
}

func (r pageReader) readPage(id uint64, into *tree) {
	if r.pageSize < pageHeaderSize || id >= uint64(len(r.file))/r.pageSize || r.seen[id] || uint64At(r.file[id*r.pageSize:], 0) != id {
		into.damaged = true
		return
	}
	r.seen[id] = true
	page := r.file[id*r.pageSize:]
	size := (1 + uint32At(page, 12)) * r.pageSize
	if size > uint64(len(page)) {
		into.damaged, size = true, uint64(len(page))
	}
	r.readElements(page[:size], into)
}

func (r pageReader) readElements(page []byte, into *tree) {
	if len(page) < pageHeaderSize {
		into.damaged = true
		return
	}
	kind, count := binary.NativeEndian.Uint16(page[8:]), int(binary.NativeEndian.Uint16(page[10:]))
	if kind != branchPage && kind != leafPage || kind == branchPage && count == 0 || pageHeaderSize+count*elementSize > len(page) {
		into.damaged = true
		return
	}
	for i := range count {
		element := page[pageHeaderSize+i*elementSize:]
		if kind == leafPage {
			r.readLeafElement(element, into)
			continue
		}
		if uint32At(element, 0)+uint32At(element, 4) > uint64(len(element)) {
			into.damaged = true
		}
		r.readPage(uint64At(element, 8), into)
	}
}

func (r pageReader) readLeafElement(element []byte, into *tree) {
	flags, keyStart := uint32At(element, 0), uint32At(element, 4)
	valueStart := keyStart + uint32At(element, 8)
	end := valueStart + uint32At(element, 12)
	if flags > bucketElement || keyStart < elementSize || keyStart == valueStart || valueStart-keyStart > bbolt.MaxKeySize || end > uint64(len(element)) {
		into.damaged = true
		return
	}
	key, value := string(element[keyStart:valueStart]), element[valueStart:end]
	switch {
	case into.values[key] != nil || into.buckets[key] != nil || flags == bucketElement && len(value) < bucketHeaderSize:
		into.damaged = true
	case flags != bucketElement:
		into.values[key] = value
	case uint64At(value, 0) == 0: // A small bucket has its page within its value.
		into.buckets[key] = newTree()
		r.readElements(value[bucketHeaderSize:], into.buckets[key])
	default:
		into.buckets[key] = newTree()
		r.readPage(uint64At(value, 0), into.buckets[key])
	}
}

func uint32At(data []byte, offset int) uint64 {
	return uint64(binary.NativeEndian.Uint32(data[offset:]))
}
func uint64At(data []byte, offset int) uint64 { return binary.NativeEndian.Uint64(data[offset:]) }

package memory

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// A pack is a file of many blobs, which never changes once it has its name. It holds an
// entry for each blob, and then the blobs. The number of entries is in the file's name, and each
// has its own checksum, so damage costs only the blobs that it touches.
type pack struct {
	path    string
	size    int64
	entries []packEntry
}

// A packEntry says where a blob is. On disk it is the last four fields, big-endian.
type packEntry struct {
	pack     *pack
	position uint32 // of the entry itself

	digest                   digest
	offset, length, checksum uint32
}

func (e *packEntry) appendTo(index []byte) []byte {
	index = append(index, e.digest[:]...)
	for _, n := range []uint32{e.offset, e.length, e.checksum} {
		index = binary.BigEndian.AppendUint32(index, n)
	}
	return index
}

const packEntrySize = len(digest{}) + 3*4

// checksum ties a blob to its name, and is far cheaper to check than the content's digest.
func checksum(d digest, blob []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(d[:]), crc32.IEEETable, blob)
}

func encodePack(blobs map[digest][]byte) []byte {
	var index, body []byte
	for d, blob := range blobs {
		entry := packEntry{digest: d, offset: uint32(len(blobs)*packEntrySize + len(body)), length: uint32(len(blob)), checksum: checksum(d, blob)}
		index = entry.appendTo(index)
		body = append(body, blob...)
	}
	return append(index, body...)
}

// entriesInName returns the number of entries that a pack's name states, or false for another file.
func entriesInName(name string) (int64, bool) {
	stem, isPack := strings.CutSuffix(name, ".pack")
	_, count, _ := strings.Cut(stem, "-")
	n, err := strconv.ParseUint(count, 10, 32)
	return int64(n), isPack && err == nil
}

// openPack reads as many of a pack's entries as are left.
func openPack(path string, count int64) (*pack, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	index := make([]byte, min(count*int64(packEntrySize), info.Size()))
	if _, err := io.ReadFull(file, index); err != nil {
		return nil, err
	}
	p := &pack{path: path, size: info.Size(), entries: make([]packEntry, 0, len(index)/packEntrySize)}
	for ; len(index) >= packEntrySize; index = index[packEntrySize:] {
		numbers := index[len(digest{}):]
		p.entries = append(p.entries, packEntry{
			pack: p, position: uint32(len(p.entries) * packEntrySize), digest: digest(index),
			offset: binary.BigEndian.Uint32(numbers), length: binary.BigEndian.Uint32(numbers[4:]), checksum: binary.BigEndian.Uint32(numbers[8:]),
		})
	}
	return p, nil
}

// inBounds reports whether the entry points within its pack.
func (e *packEntry) inBounds() bool { return int64(e.offset)+int64(e.length) <= e.pack.size }

// read returns the entry's blob, if that is sound. The pack is opened each time, as a
// file that was kept open would still be readable after its removal.
func (e *packEntry) read() ([]byte, error) {
	file, err := e.pack.open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return e.readFrom(file)
}

func (p *pack) open() (*os.File, error) {
	file, err := os.OpenFile(p.path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // With the flag, Go makes four system calls fewer.
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errMissing
	}
	return file, err
}

func (e *packEntry) readFrom(file *os.File) ([]byte, error) {
	if !e.inBounds() {
		return nil, errDamaged
	}
	// The entry is read again too, because the next process has no other way to the blob.
	entry, blob := make([]byte, packEntrySize), make([]byte, e.length)
	_, err := file.ReadAt(entry, int64(e.position))
	if err == nil {
		_, err = file.ReadAt(blob, int64(e.offset))
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if err != nil || !bytes.Equal(entry, e.appendTo(make([]byte, 0, packEntrySize))) || checksum(e.digest, blob) != e.checksum {
		return nil, errDamaged
	}
	return blob, nil
}

// A packIndex finds blobs in the packs of a folder. It is only a hint: a pack may be
// gone, and there may be new ones until the next refresh.
type packIndex struct {
	dir string

	// mu guards the fields below.
	mu       sync.RWMutex
	packs    map[string]*pack // by file name
	copies   map[digest][]*packEntry
	unsynced bool // whether a pack was found whose writer may not have synced its name
}

func (x *packIndex) copiesOf(d digest) []*packEntry {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.copies[d]
}

// read returns the first sound copy of a blob.
func (x *packIndex) read(d digest) ([]byte, error) {
	failure := errMissing
	for _, entry := range x.copiesOf(d) {
		blob, err := entry.read()
		if err == nil {
			return blob, nil
		}
		if !isLost(err) || errors.Is(failure, errMissing) {
			failure = err
		}
	}
	return nil, failure
}

// refresh reads the entries of new packs. A pack that cannot be read does not hide the others.
func (x *packIndex) refresh() (failure error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	files, err := os.ReadDir(x.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	stillThere := 0
	for _, file := range files {
		if x.packs[file.Name()] != nil {
			stillThere++
		}
	}
	if stillThere < len(x.packs) {
		x.packs, x.copies, x.unsynced = nil, nil, false
	}
	for _, file := range files {
		count, isPack := entriesInName(file.Name())
		if !isPack || x.packs[file.Name()] != nil {
			continue
		}
		p, err := openPack(filepath.Join(x.dir, file.Name()), count)
		switch {
		case err == nil:
			x.add(p)
			x.unsynced = true
		case !errors.Is(err, fs.ErrNotExist):
			failure = err
		}
	}
	return failure
}

func (x *packIndex) add(p *pack) {
	if x.packs == nil {
		x.packs, x.copies = map[string]*pack{}, make(map[digest][]*packEntry, len(p.entries))
	}
	x.packs[filepath.Base(p.path)] = p
	for i := range p.entries {
		entry := &p.entries[i]
		x.copies[entry.digest] = append(slices.Clip(x.copies[entry.digest]), entry)
	}
}

// write stores blobs as a new pack, durably, and returns the room that it takes.
func (x *packIndex) write(blobs map[digest][]byte) (size int64, err error) {
	if err := makeDir(x.dir); err != nil {
		return 0, err
	}
	path := filepath.Join(x.dir, fmt.Sprintf("%s-%d.pack", newID(8), len(blobs)))
	if err := replaceFile(path, encodePack(blobs)); err != nil {
		return 0, err
	}
	p, err := openPack(path, int64(len(blobs)))
	if err != nil {
		return 0, err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.add(p)
	return roundToBlocks(p.size), nil
}

// sync makes the names of other writers' packs durable, as content may now rely on them.
func (x *packIndex) sync() error {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.unsynced {
		return nil
	}
	err := syncDir(x.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	x.unsynced = false
	return nil
}

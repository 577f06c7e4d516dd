package gitpatch

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

// binaryPatch returns a change in git's binary form: the whole new content, and then the old for a reversal.
func binaryPatch(before, after side) string {
	return "index " + before.id() + ".." + after.id() + "\nGIT binary patch\n" + literal(after.content) + literal(before.content)
}

// id returns git's name for the content, by which it checks that a binary patch fits.
func (s side) id() string {
	if s.mode == absent {
		return strings.Repeat("0", 2*sha1.Size)
	}
	return fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(s.content), s.content)))
}

const (
	// lengths has the letter that starts a line, for each number of bytes from 1 on.
	lengths = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	// digits are those of git's base 85.
	digits = "0123456789" + lengths + "!#$%&()*+-;<=>?@^_`{|}~"
)

// literal returns content deflated, in lines of base 85.
func literal(content string) string {
	var deflated bytes.Buffer
	w := zlib.NewWriter(&deflated)
	_, _ = w.Write([]byte(content)) // A buffer takes every write.
	_ = w.Close()

	text := fmt.Appendf(nil, "literal %d\n", len(content))
	for line := range slices.Chunk(deflated.Bytes(), len(lengths)) {
		text = append(text, lengths[len(line)-1])
		for group := range slices.Chunk(line, 4) {
			var padded [4]byte
			copy(padded[:], group)
			n := binary.BigEndian.Uint32(padded[:])
			for place := uint32(85 * 85 * 85 * 85); place > 0; place /= 85 {
				text = append(text, digits[n/place%85])
			}
		}
		text = append(text, '\n')
	}
	return string(text) + "\n"
}

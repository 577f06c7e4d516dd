package agent_test

import (
	"crypto/rand"
	"fmt"
	"testing"

	"belay/internal/config"
)

func TestALaterTurnStoresDamagedContentAgain(t *testing.T) {
	t.Parallel()
	files := map[string]string{}
	for n := range 40 {
		files[fmt.Sprint("f", n)] = fmt.Sprintln("content", n)
	}
	b := newBench(t, files, nil)
	b.turn(bash("sleep 0.1"), bash("true")) // By then the files are too old to be read again for that alone.
	sh(t, b.dirs.Data, `for pack in blobs/packs/*; do dd if=/dev/zero of="$pack" bs=500 seek=4 count=1 conv=notrunc 2> /dev/null; done`)
	b.turn(bash("rm f*"))
	b.do("/undo")
	for name, content := range files {
		b.wantFile(name, content)
	}
}

func TestAProjectOverTheQuotaIsCopiedOnlyOnce(t *testing.T) {
	t.Parallel()
	noise := make([]byte, 1500<<10)
	rand.Read(noise)
	b := newBench(t, map[string]string{"noise": string(noise)}, config.Values{"store-quota-mb": "1"})
	b.turn(bash("true"))
	contains(t, b.notices(), "over its quota")
	b.turn(bash("true"))
	sh(t, b.dirs.Data, "ls blobs/packs > packs; test -s packs")
	b.turn(bash("true"))
	sh(t, b.dirs.Data, "ls blobs/packs | cmp - packs")
}

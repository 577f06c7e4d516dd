package memory

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"belay/internal/snapshot"
	"belay/internal/testkit"
)

// mustHaveSmallFiles checks that a new process can read what putSmallFiles stored.
func mustHaveSmallFiles(t *testing.T, s *Store, hashes []string) {
	t.Helper()
	blobs := s.Blobs()
	for i, hash := range hashes {
		content, err := blobs.Get(hash)
		if !bytes.Equal(content, smallFile(i)) {
			t.Fatalf("file %d reads %q, %v", i, content, err)
		}
	}
}

// addCheckpoint stores a checkpoint that needs some content, and makes the session if need be.
func addCheckpoint(t *testing.T, s *Store, id, project string, turn int, hashes ...string) {
	t.Helper()
	r, err := s.Claim(id)
	if errors.Is(err, ErrNotFound) {
		r = must(s.Create(id, project))
	}
	defer r.Release()
	c := Checkpoint{Turn: turn, Time: time.Now()}
	for i, hash := range hashes {
		c.Changes = append(c.Changes, snapshot.Change{Path: filepath.Join(project, fmt.Sprint("f", i)), Before: snapshot.State{Mode: 0o644, Hash: hash}})
	}
	r.Turns = turn
	check(t, r.CommitCheckpoint(c))
}

func TestSmallFilesArePacked(t *testing.T) {
	s := newStore(t)
	hashes := putSmallFiles(t, s.Blobs(), 0, 2000)
	paths, size := blobFiles(s)
	if len(paths) != 1 || size > 2000*int64(len(smallFile(1000)))/2 {
		t.Errorf("they take %d files and %d bytes", len(paths), size)
	}
	mustHaveSmallFiles(t, s, hashes)

	putSmallFiles(t, s.Blobs(), 0, 2000)
	if _, again := blobFiles(s); again > size+minPackBlobs*4096 {
		t.Errorf("putting them again took %d bytes more", again-size)
	}
}

func TestDamagedContentDoesNotCountAsStoredAndIsHealed(t *testing.T) {
	for name, spoil := range map[string]func([]byte) []byte{
		"emptied":        func([]byte) []byte { return nil },
		"cut short":      func(b []byte) []byte { return b[:len(b)-9] },
		"zeroed":         func(b []byte) []byte { return make([]byte, len(b)) },
		"its first byte": func(b []byte) []byte { b[0] ^= 1; return b },
		"byte 36":        func(b []byte) []byte { b[36] ^= 0x80; return b },
		"a late byte":    func(b []byte) []byte { b[len(b)-20] ^= 1; return b },
		"other content":  func([]byte) []byte { return New("").Blobs().compress([]byte("other")) },
	} {
		for _, count := range []int{1, 50} {
			t.Run(fmt.Sprint(name, " of ", count), func(t *testing.T) {
				s := newStore(t)
				blobs := s.Blobs()
				hashes := putSmallFiles(t, blobs, 0, count)
				addCheckpoint(t, s, "a", "/p", 1, hashes...)
				paths, _ := blobFiles(s)
				before := must(os.Stat(paths[0]))
				check(t, os.WriteFile(paths[0], spoil(must(os.ReadFile(paths[0]))), 0o600))
				check(t, os.Chtimes(paths[0], before.ModTime(), before.ModTime()))

				for _, reader := range []*Blobs{blobs, s.Blobs()} {
					lost := 0
					for i, hash := range hashes {
						content, err := reader.Get(hash)
						if reader.Has(hash) != (err == nil) || (reader.Missing([]string{hash}) == nil) != (err == nil) || err == nil && !bytes.Equal(content, smallFile(i)) {
							t.Fatalf("Has = %v, and Get = %q, %v", reader.Has(hash), content, err)
						}
						if err != nil {
							lost++
						}
					}
					if strings.Contains(name, "byte") && reader != blobs && lost != 1 {
						t.Errorf("one bad byte cost %d blobs", lost)
					}
				}
				putSmallFiles(t, blobs, 0, count)
				mustHaveSmallFiles(t, s, hashes)
				must(s.Sweep(1 << 30))
				mustHaveSmallFiles(t, s, hashes)
			})
		}
	}
}

func TestAFailedSyncIsTriedAgain(t *testing.T) {
	for _, count := range []int{1, 50} {
		s := newStore(t)
		check(t, s.prepare())
		blobs := s.Blobs()
		check(t, os.WriteFile(blobs.dir, nil, 0o600)) // A file stands in the place of the folder.
		for n := range count {
			must(blobs.Put(smallFile(n)))
		}
		for range 2 {
			if blobs.Sync() == nil {
				t.Fatal("a sync succeeded with nowhere to write")
			}
		}
		check(t, os.Remove(blobs.dir))
		check(t, blobs.Sync())
		mustHaveSmallFiles(t, s, putSmallFiles(t, newStore(t).Blobs(), 0, count))
	}
}

func TestSweepReclaimsRoomInPacks(t *testing.T) {
	s := newStore(t)
	blobs := s.Blobs()
	hashes := putSmallFiles(t, blobs, 0, 2000)
	putSmallFiles(t, blobs, 2000, 2100)
	addCheckpoint(t, s, "a", "/p", 1, append(hashes[:100:100], "git:"+hashes[100][:40], "git:"+hashes[100])...)
	check(t, os.WriteFile(filepath.Join(blobs.packs.dir, "ab-1.pack.cd"+tempSuffix), []byte("left by a kill"), 0o600))
	_, before := blobFiles(s)

	must(s.Sweep(1 << 30))
	if paths, after := blobFiles(s); len(paths) != 1 || after > before/10 {
		t.Errorf("of %d bytes, %d are left in %v", before, after, paths)
	}
	// A process that knew the old packs finds what moved, and stores again what went.
	if blobs.Has(hashes[100]) || !blobs.Has(hashes[99]) {
		t.Error("an old index misled")
	}
	mustHaveSmallFiles(t, s, putSmallFiles(t, blobs, 0, 2000))
}

func TestSweepKeepsADamagedPackThatIsNeeded(t *testing.T) {
	s := newStore(t)
	hashes := putSmallFiles(t, s.Blobs(), 0, 50)
	addCheckpoint(t, s, "a", "/p", 1, hashes[:40]...)
	paths, _ := blobFiles(s)
	check(t, os.Truncate(paths[0], int64(50*packEntrySize+1000)))
	must(s.Sweep(1 << 30))
	if after, _ := blobFiles(s); !slices.Equal(after, paths) {
		t.Errorf("%v became %v", paths, after)
	}
}

func TestManyLooseFilesArePackedByASweep(t *testing.T) {
	s := newStore(t)
	blobs := s.Blobs()
	hashes := putSmallFiles(t, newStore(t).Blobs(), 0, maxLooseBlobs+1)
	for n, hash := range hashes {
		d, _ := parseHash(hash)
		path := blobs.loosePath(d)
		check(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, blobs.compress(smallFile(n)), 0o600)))
	}
	addCheckpoint(t, s, "a", "/p", 1, hashes...)
	must(s.Sweep(1 << 30))
	if paths, _ := blobFiles(s); len(paths) != 1 {
		t.Errorf("%d files are left", len(paths))
	}
	mustHaveSmallFiles(t, s, hashes)
}

// Two writers at a time store overlapping content, put some of it on record and sweep, until they are killed.
func TestKillsLoseNothingThatIsOnRecord(t *testing.T) {
	if dir := os.Getenv("STORE_TO_WRITE"); dir != "" {
		writeUntilKilled(t, New(dir))
	}
	s := newStore(t)
	for range testkit.Rounds(8) {
		var writers []*exec.Cmd
		for range 2 {
			cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
			cmd.Env = append(os.Environ(), "STORE_TO_WRITE="+s.dir)
			out := must(cmd.StdoutPipe())
			check(t, cmd.Start())
			defer cmd.Process.Kill() //nolint:errcheck // It has ended, unless the test failed.
			writers = append(writers, cmd)
			if line, _ := bufio.NewReader(out).ReadString('\n'); line != "ready\n" {
				t.Fatalf("the writer said %q", line)
			}
		}
		for _, cmd := range writers {
			time.Sleep(rand.N(60 * time.Millisecond))
			_, _ = cmd.Process.Kill(), cmd.Wait()
			if cmd.ProcessState.ExitCode() > 1 {
				t.Errorf("a writer failed by itself: %v", cmd.ProcessState)
			}
		}
		blobs := s.Blobs()
		for _, ref := range must(s.references()) {
			for _, d := range must(ref.needs(blobs)) {
				must(blobs.Get(d.String()))
			}
		}
	}
}

func writeUntilKilled(t *testing.T, s *Store) {
	blobs, id := s.Blobs(), strconv.Itoa(os.Getpid())+"x"
	for turn := 1; ; turn++ {
		r := must(s.Create(NewSessionID(), "/p")) // The claim keeps sweeps away until the content is on record.
		from := rand.N(3000)
		hashes := putSmallFiles(t, blobs, from, from+2+rand.N(2)*100)
		addCheckpoint(t, s, id, "/p", turn, hashes[:len(hashes)/2]...)
		r.Release()
		if turn == 1 {
			fmt.Println("ready")
		}
		must(s.Sweep(1 << 30))
	}
}

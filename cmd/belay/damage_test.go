//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"belay/internal/testkit"
)

func TestDoctorSavesWhatIsSound(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{"a.txt": "old\n"}, callEdit("a.txt", "old", "new"), testkit.Say("Changed."))
	u.expect(0, "run --mode auto change it")
	data := filepath.Join(u.home, ".local/share/belay")
	expectTrial := func() { u.model.Add(testkit.Call("read_file", `{"path":"README.md"}`)) }

	const sha256OfNew = "7aa7a5359173d05b63cfd682e3c38487f3cb4f7f1d60659fe59fab1505977d4c"
	testkit.Write(t, filepath.Join(data, "blobs", "7a", sha256OfNew), "rot")
	_, stderr := u.belay(exitError, "undo")
	mustHold(t, stderr, "snapshot is damaged", "belay doctor")
	expectTrial()
	u.expect(exitError, "doctor", "FAIL  undo", "cannot undo "+filepath.Join(u.project, "a.txt"), "belay doctor --salvage")
	expectTrial()
	u.expect(0, "doctor --salvage", "Stored the content of 1 file again", "ok    undo")

	db := filepath.Join(data, "belay.db")
	headers := 2 * os.Getpagesize()
	spoiled := string(make([]byte, headers)) + testkit.Read(t, db)[headers:]
	testkit.Write(t, db, spoiled)
	_, stderr = u.belay(exitError, "undo")
	mustHold(t, stderr, "belay.db is damaged", "belay doctor")
	for _, step := range []struct {
		answer string
		want   exit
	}{{"n", exitError}, {"y", 0}} {
		if testkit.Read(t, db) != spoiled {
			t.Fatal("the database was changed without leave")
		}
		expectTrial()
		c := u.onConsole("doctor")
		c.answer(step.answer, "FAIL  store", "Save what is sound")
		c.end(step.want)
	}
	u.expect(0, "audit verify", "intact")
	u.expect(0, "undo", "restored a.txt")
	u.mustHave("a.txt", "old\n")
}

func TestUndoOnAFullDisk(t *testing.T) {
	if exec.Command("unshare", "-Urm", "true").Run() != nil {
		testkit.Missing(t, "user namespaces, to mount a small disk")
	}
	// The project, the store and the audit log share the disk.
	const prelude = `
		mount -t tmpfs -o size=8m tmpfs "$SMALL"
		export BELAY_HOME="$SMALL/data"
		mkdir "$SMALL/project"; cd "$SMALL/project"
		fill() { cat /dev/zero >> "$SMALL/filler" 2> /dev/null || true; }
		echo old > f; head -c "$SIZE" /dev/urandom > big; cp big "$HOME/big"
		"$BELAY" run go
	`
	const epilogue = `
		cmp big "$HOME/big" && "$BELAY" audit verify && echo "in the end:" $(ls -A) $(cat f)`
	for name, c := range map[string]struct{ size, command, script, want string }{
		"the reserve is enough": {
			"100000", "echo new > f; rm big; echo made > made",
			`fill; "$BELAY" undo && fill && "$BELAY" redo && fill && "$BELAY" undo && echo all worked`, "all worked",
		},
		"a file needs more": {
			"1500000", "echo new > f; rm big",
			`fill; "$BELAY" undo; rm "$SMALL/filler"; "$BELAY" undo`, "left alone big",
		},
		"there is no reserve": {
			"100000", "echo new > f; rm big; echo made > made",
			`rm "$BELAY_HOME/reserve"; fill; "$BELAY" undo; rm "$SMALL/filler"; "$BELAY" undo`, "free some space, and run it again",
		},
		"what filled the disk cannot be stored": {
			"100000", "echo new > f; rm big; cat /dev/urandom > made",
			`"$BELAY" undo --force; mount -o remount,size=32m "$SMALL"; "$BELAY" undo --force`, "free some space, and run it again",
		},
		"the command fills the disk": {
			"100000", "echo new > f; rm big; cat /dev/zero > made",
			`"$BELAY" undo --force && echo it worked`, "it worked",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, nil, testkit.Call("bash", map[string]any{"command": c.command}), testkit.Say("Done."))
			cmd := exec.Command("unshare", "-Urm", "sh", "-c", prelude+c.script+epilogue)
			u.env = append(u.env, "BELAY="+binary, "BELAY_MODE=auto", "SMALL="+testkit.Dir(t, nil), "SIZE="+c.size)
			cmd.Env = u.env
			out, err := cmd.CombinedOutput()
			if err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			mustHold(t, string(out), c.want, "in the end: big f old\n")
		})
	}
}

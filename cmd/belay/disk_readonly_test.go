//go:build linux

package main

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"belay/internal/testkit"
)

// A failingDisk can turn read-only while files are open on it, which a plain remount refuses to do.
type failingDisk struct {
	*disk
	failScript, mendScript string
}

// coveredDisk fails by being covered with a read-only mount. The audit log is open by then and
// goes on working, so the write that comes after it is the first to fail.
func coveredDisk(u *user, dir string) failingDisk {
	return failingDisk{u.mountDisk(dir), `mount --bind -o ro "$0" "$0"`, `mount -o remount,bind,rw "$0"`}
}

// abortedDisk fails as ext4 does after an error. Open files take no more writes, and what was
// not synced is lost. It is mended by mounting a copy of what had reached the device.
func abortedDisk(u *user, dir string) failingDisk {
	image := filepath.Join(u.t.TempDir(), "image")
	if unix.Access("/dev/loop-control", unix.W_OK) != nil || exec.Command("mkfs.ext4", "-q", image, "16M").Run() != nil {
		u.t.Skip("needs root, loop devices and mkfs.ext4, which many machines for CI lack")
	}
	const mount = `mount -o loop,errors=remount-ro `
	d := u.mount(dir, mount+image+` "$0" && rmdir "$0/lost+found"`, "--mount", "--mount")
	return failingDisk{d, `mount -o remount,abort "$0"`, "cp " + image + " " + image + "2; " + mount + image + `2 "$0"`}
}

// An outage has a disk turn read-only under a server, in the second turn of a session.
type outage struct {
	*user
	server *served
	disk   failingDisk
	inside *user // It has the folders as the server sees them.
}

func (o *outage) fail() { o.disk.run(o.disk.failScript) }

// failBefore has the disk fail while the model thinks of a step.
func (o *outage) failBefore(step testkit.Step) testkit.Step { return testkit.After(o.fail, step) }

// chat returns the outcome of a message.
func (o *outage) chat(text string, steps ...testkit.Step) string {
	o.model.Add(steps...)
	return o.server.Call("belay/chat", object{"text": text}).Raw
}

// work runs a turn that edits f1 and then takes some steps. It returns the outcome and the model's
// last result, which is where a fault in the project shows.
func (o *outage) work(steps ...testkit.Step) string {
	outcome := o.chat("work", append([]testkit.Step{callEdit("f1", "old", "edited")}, steps...)...)
	return outcome + o.lastTold()
}

func (o *outage) duringCommand() string {
	gate := filepath.Join(o.t.TempDir(), "gate")
	if err := syscall.Mkfifo(gate, 0o600); err != nil {
		o.t.Fatal(err)
	}
	go func() {
		if pipe, err := os.OpenFile(gate, os.O_WRONLY, 0); err == nil { // It waits for the command.
			o.fail()
			pipe.Close()
		}
	}()
	return o.work(callBash("cd " + o.project + "; rm f2; sync .; cat " + gate + "; cd " + o.project + "; echo new > made"))
}

// besideAJob has a background command running, for which the server keeps hold of the session.
func (o *outage) besideAJob() string {
	o.model.Add(testkit.Call("run_bash", object{"command": "sleep 600", "background": true}))
	return o.duringCommand()
}

func (o *outage) duringUndo() string {
	waiting := make(chan struct{})
	o.model.Add(callEdit("f1", "old", "edited"), callBash("rm f2; sync ."), testkit.Hang(waiting))
	turn := o.server.Start("belay/chat", object{"text": "work"})
	<-waiting
	o.fail()
	said := o.chat("/undo")
	o.server.Start("workspace/executeCommand", object{"command": "belay.cancel"})
	o.server.Wait(turn)
	return said
}

func TestADiskThatTurnsReadOnlyInATurnLosesNothing(t *testing.T) {
	t.Parallel()
	moments := map[string]func(*outage) string{
		"a message":         func(o *outage) string { o.fail(); return o.chat("work") },
		"a reply":           func(o *outage) string { return o.work(o.failBefore(testkit.Say("Done."))) },
		"an edit":           func(o *outage) string { return o.work(o.failBefore(callEdit("f3", "old", "edited"))) },
		"a snapshot":        func(o *outage) string { return o.work(o.failBefore(callBash("rm f2"))) },
		"a command":         (*outage).duringCommand,
		"work beside a job": (*outage).besideAJob,
		"an undo":           (*outage).duringUndo,
	}
	for kind, mount := range map[string]func(*user, string) failingDisk{"covered": coveredDisk, "aborted": abortedDisk} {
		for _, folder := range []string{"store", "project"} {
			for moment, provoke := range moments {
				if folder == "project" && (moment == "a message" || moment == "a reply") { // They write nothing there.
					continue
				}
				t.Run(kind+" "+folder+" at "+moment, func(t *testing.T) {
					t.Parallel()
					u := newVictim(t, nil)
					o := &outage{user: u, disk: mount(u, map[string]string{"store": u.dataDir(), "project": u.project}[folder])}
					o.inside = &user{t: t, home: o.disk.root + u.home, project: o.disk.root + u.project}
					o.suffer(provoke)
				})
			}
		}
	}
}

func (o *outage) suffer(provoke func(*outage) string) {
	before := someFiles(4)
	for name, content := range before {
		testkit.Write(o.t, filepath.Join(o.inside.project, name), content)
	}
	o.disk.run(`sync -f "$0"`)
	o.server = o.serve()
	mustHold(o.t, o.chat("before the fault", callEdit("f0", "old", "edited"), testkit.Say("Noted.")), `"stopReason":"done"`)

	said := provoke(o)
	if !strings.Contains(strings.ToLower(said), "read-only file system") || strings.Contains(said, "another Belay") || strings.Contains(said, "damaged") {
		o.t.Errorf("the cause is not clear from:\n%s", said)
	}
	o.disk.run(o.disk.mendScript)
	after := maps.Clone(before)
	for _, name := range []string{"f0", "f1"} {
		after[name] = strings.Replace(before[name], "old", "edited", 1)
	}
	after["made"] = "new\n"
	delete(after, "f2")
	o.inside.mustBe("after the fault", before, after)
	mustHold(o.t, o.inside.tree()["f0"], "edited")

	mustHold(o.t, o.chat("after the fault", testkit.Say("Noted.")), `"stopReason":"done"`)
	requests := o.model.Requests()
	mustHold(o.t, requests[len(requests)-1].Raw, "before the fault", "after the fault")
	o.server.Quit()
	_ = o.server.exitCode()

	o.belay(0, "undo", "--all", "--force")
	o.inside.mustBe("after the undo", before)
	o.mustHaveSoundStoreIn(o.inside)
}

//go:build linux

package sandbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"testing"

	"belay/internal/filetree"
	"belay/internal/testkit"
)

// read returns a file's content, or a folder's names with spaces between them.
func (w *world) read(path string) string {
	w.Helper()
	if !w.open().Shares(path) {
		w.Errorf("%s is not shared", path)
	}
	file, err := w.open().ReadFile(w.Context(), w.view, path)
	w.must(err)
	if file.IsDir {
		return strings.Join(file.Names, " ")
	}
	return string(file.Data)
}

// readFails checks that reading each path fails, with want if that is not nil.
func (w *world) readFails(want error, paths ...string) {
	w.Helper()
	for _, path := range paths {
		file, err := w.open().ReadFile(w.Context(), w.view, path)
		if err == nil || want != nil && !errors.Is(err, want) || len(file.Data)+len(file.Names) > 0 {
			w.Errorf("reading %s gave %.40q, %q and %v, want the error %v", path, file.Data, file.Names, err, want)
		}
	}
}

// scratchName returns a path in /tmp that the host does not have.
func scratchName() string { return "/tmp/" + rand.Text() }

func TestFileToolsAndCommandsShareScratchFiles(t *testing.T) {
	each(t, confining, func(t *testing.T, w *world) {
		dir := scratchName()
		w.must(w.open().WriteScratch(dir+"/deep/try.sh", []byte("echo first, and longer\n")))
		w.equal(w.sh("cd "+dir+"; chmod +x deep/try.sh; deep/try.sh | tee out; ln -s "+dir+"/out link; mkdir empty"), "first, and longer")
		w.equal(w.read(dir+"/out"), "first, and longer\n")
		w.equal(w.read(dir+"/link"), "first, and longer\n")
		w.equal(w.read(dir), "deep/ empty/ link out")
		w.equal(w.read(dir+"/empty"), "")
		w.readFails(fs.ErrNotExist, dir+"/missing", dir+"/out/below")

		w.must(w.open().WriteScratch(dir+"/deep/try.sh", []byte("echo second\n")))
		w.equal(w.sh(dir+"/deep/try.sh"), "second")
		if exists(dir) {
			t.Errorf("%s was made on the host", dir)
		}
	})
}

func TestDependencySourceIsReadInEitherSpelling(t *testing.T) {
	each(t, confining, func(_ *testing.T, w *world) {
		w.write(w.home+"/go/pkg/mod/example.com/lib@v1.0.0/lib.go", "package lib\n")
		w.write(w.base+"/cargo/registry/src/index/crate-1.0.0/lib.rs", "fn f() {}\n")
		w.link(w.home, w.base+"/home-link")
		w.setenv("CARGO_HOME="+w.base+"/cargo", "HOME="+w.base+"/home-link")
		guest := w.sh(`cd; mkdir -p .cache/go/pkg/mod/fetched venv/lib/python3.13/site-packages
			echo fetched > .cache/go/pkg/mod/fetched/new.go; echo installed > venv/lib/python3.13/site-packages/six.py; echo "$HOME"`)

		for _, cache := range []string{w.home + "/go", w.base + "/home-link/go", "~/go", guest + "/.cache/go"} {
			w.equal(w.read(cache+"/pkg/mod/example.com/lib@v1.0.0/lib.go"), "package lib\n")
			w.equal(w.read(cache+"/pkg/mod/fetched/new.go"), "fetched\n")
		}
		w.equal(w.read(w.home+"/go/pkg/mod"), "example.com/ fetched/")
		w.equal(w.read(w.base+"/cargo/registry/src/index/crate-1.0.0/lib.rs"), "fn f() {}\n")
		w.equal(w.read(guest+"/venv/lib/python3.13/site-packages/six.py"), "installed\n")
		w.readFails(fs.ErrNotExist, w.home+"/go/pkg/mod/example.com/lib@v1.0.0/missing.go")
	})
}

func TestAToolchainsSourceIsRead(t *testing.T) {
	each(t, confining, func(t *testing.T, w *world) {
		root := w.home + "/toolchains/go"
		for _, name := range []string{"bin/go", "pkg/tool/compile", "src/runtime/extern.go"} {
			w.write(root+"/"+name, "package runtime\n")
		}
		w.setenv("PATH=" + root + "/bin:/usr/bin:/bin")
		seen := root + "/src/runtime/extern.go"
		if w.kind == Docker {
			seen = "/usr/local/go/src/runtime/extern.go"
		}
		want := w.sh("cat " + seen)
		for _, path := range []string{seen, root + "/src/runtime/extern.go"} {
			if strings.TrimSpace(w.read(path)) != want {
				t.Errorf("%s is not what a command sees at %s", path, seen)
			}
		}
	})
}

func TestWhichPathsMayBeShared(t *testing.T) {
	each(t, []variant{native}, func(t *testing.T, w *world) {
		for want, paths := range map[bool]string{
			true: `/tmp /usr/include/stdio.h /usr/lib/python3.13/os.py /usr/local/lib/node_modules/npm/index.js
				/opt/conda/lib/python3.12/site-packages/six.py ~/.nvm/versions/node/v22/lib/node_modules/a/a.js
				~/.rustup/toolchains/stable/lib/rustlib/src/rust/library/core/src/lib.rs ~/.cargo/git/checkouts/a/b/lib.rs`,
			false: `/ /usr /etc/passwd /proc/self/environ /sys/kernel /dev/zero /run/a/node_modules/a /var/lib/gems/a /var/tmp/a
				/usr/include/../../etc/passwd /tmp/../etc/passwd /tmpfile /usr/local/etc/npmrc /opt/app/settings.ini
				~ ~/.gitconfig ~/.npmrc ~/.cargo/config.toml ~/.config/go/env ~/.cargo/git/checkouts/a/b/.git/config
				~/go/pkg/mod/cache/vcs/a/config ~/go/pkg/mod/../../../.ssh/id_rsa ~/project/node_modules/a/a.js
				node_modules/a/a.js tmp/a .`,
		} {
			for path := range strings.FieldsSeq(paths) {
				if got := w.open().Shares(path); got != want {
					t.Errorf("Shares(%s) = %v", path, got)
				}
			}
		}
		if w.open().current[false] != nil {
			t.Error("asking started the sandbox")
		}
	})
}

func TestNoLinkLeadsAReadToWhatIsNotShared(t *testing.T) {
	each(t, confining, func(_ *testing.T, w *world) {
		other := w.write(w.base+"/other/node_modules/a/index.js", "canary")
		w.write(w.home+"/go/pkg/mod/a/a.go", "package a\n")
		dir := scratchName()
		w.sh(fmt.Sprintf(`mkdir %s; ln -s "$PWD" ~/.cache/go/pkg/mod/project; cd %[1]s
			ln -s %s project; ln -s /etc etc; ln -s ~/.gitconfig settings; ln -s %s other
			ln -s /proc/self/environ environ; ln -s /dev/zero zero; ln -s loop loop`, dir, w.root, other))
		w.readFails(ErrNotShared, other, w.root+"/README.md", dir+"/project", dir+"/project/README.md", dir+"/etc/passwd",
			w.home+"/go/pkg/mod/project/README.md")
		w.readFails(nil, dir+"/settings", dir+"/other", dir+"/environ", dir+"/zero", dir+"/loop")
	})
}

func TestAReadRefusesWhatIsNotAPlainReadableFile(t *testing.T) {
	each(t, confining, func(t *testing.T, w *world) {
		dir := scratchName()
		w.sh("mkdir " + dir + "; cd " + dir + `; mkfifo fifo; head -c 10485760 /dev/zero > full; (cat full; echo) > large
			mkdir shut; echo canary | tee locked > shut/file; chmod 0 locked shut`)
		w.readFails(nil, dir+"/fifo", dir+"/large", dir+"/locked", dir+"/shut/file")
		if got := len(w.read(dir + "/full")); got != 10<<20 {
			t.Errorf("read %d bytes of 10 MB", got)
		}
	})
}

func TestTheRunnerReadsThroughNoLink(t *testing.T) {
	each(t, []variant{native, docker}, func(t *testing.T, w *world) {
		// This is what a read meets when a command swaps in a link after the check.
		w.sh(`ln -s "$PWD" /tmp/folder; ln -s "$PWD/README.md" /tmp/file`)
		for _, path := range []string{"/tmp/folder/README.md", "/tmp/file"} {
			file, err := w.open().current[false].box.Read(t.Context(), path)
			if err == nil {
				t.Errorf("%s gave %q", path, file.Data)
			}
		}
	})
}

func TestAScratchWriteStaysInThePrivateTmp(t *testing.T) {
	each(t, confining, func(t *testing.T, w *world) {
		canary, dir := w.write(w.base+"/outside/canary", "intact"), scratchName()
		climb := strings.Repeat("../", 30)
		w.sh(fmt.Sprintf(`mkdir %s; cd %[1]s; ln -s %s file; ln -s %s folder; ln -s %s%[2]s relative; ln -s %[3]s/new dangling; mkfifo fifo`,
			dir, canary, w.base+"/outside", climb))
		for _, name := range []string{"file", "folder/canary", "folder/new/file", "relative", "dangling", "fifo", "", ".." + canary[len("/tmp"):]} {
			if w.open().WriteScratch(dir+"/"+name, []byte("changed")) == nil {
				t.Errorf("writing %q succeeded", name)
			}
		}
		w.equal(w.onHost("cd "+w.base+"/outside; ls; cat canary"), "canary\nintact")
	})
}

func TestAFolderInTheHostsTmpIsNotScratch(t *testing.T) {
	t.Parallel()
	for _, v := range confining {
		t.Run(v.name, func(t *testing.T) {
			base, other := scratchName(), scratchName()
			t.Cleanup(func() { _ = errors.Join(filetree.Remove(base), os.RemoveAll(other)) })
			for _, path := range []string{base + "/home/project/README.md", base + "/canary", other + "/canary"} {
				testkit.Write(t, path, "the host's")
			}
			w := worldAt(t, v, base)
			checkNotScratch := func(paths ...string) {
				t.Helper()
				w.readFails(ErrNotShared, paths...)
				for _, path := range paths {
					if w.open().IsScratch(path) || !errors.Is(w.open().WriteScratch(path, nil), ErrNotShared) {
						t.Errorf("%s counts as scratch", path)
					}
				}
			}
			checkNotScratch(w.root+"/README.md", base+"/canary", other+"/canary", other+"/new", other)

			w.sh("mkdir " + other + "; echo private > " + other + "/canary")
			checkNotScratch(w.root+"/README.md", base+"/canary", base+"/new")
			w.equal(w.read(other+"/canary"), "private\n")
		})
	}
}

func TestNothingIsSharedWithoutASandbox(t *testing.T) {
	each(t, []variant{none, {"external", External, false}}, func(t *testing.T, w *world) {
		s, file := w.open(), scratchName()
		w.readFails(ErrNotShared, file, "/usr/include/stdio.h")
		if s.Shares("/usr/include/stdio.h") || s.IsScratch(file) || !errors.Is(s.WriteScratch(file, nil), ErrNotShared) {
			t.Error("something is shared")
		}
	})
}

func TestScratchFilesFromSeveralGoroutines(t *testing.T) {
	each(t, confining, func(t *testing.T, w *world) {
		s, dir := w.open(), scratchName()
		var wg sync.WaitGroup
		for i := range 8 {
			wg.Go(func() {
				path := fmt.Sprint(dir, "/", i)
				writeErr := s.WriteScratch(path, []byte(path))
				file, err := s.ReadFile(t.Context(), w.view, path)
				if writeErr != nil || err != nil || string(file.Data) != path {
					t.Errorf("%s holds %q: %v, %v", path, file.Data, writeErr, err)
				}
			})
		}
		wg.Wait()
	})
}

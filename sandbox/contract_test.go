//go:build linux

package sandbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"belay/internal/testkit"
)

// The promises that every confining sandbox keeps.

func TestWritesStayInTheProject(t *testing.T) {
	each(t, confining, func(t *testing.T, w *world) {
		second := w.base + "/second"
		w.write(second+"/file", "")
		w.cfg.Roots = append(w.cfg.Roots, second)
		outside := w.write(w.base+"/outside/file", "original")
		w.link(outside, "escape")

		w.sh(`mkdir made && echo made >made/file && echo made >` + second + `/file`)
		w.run(Command{Script: fmt.Sprintf(`echo changed | tee %s escape ../beside ~/in-home %s/in-tmp`, outside, w.base)})
		w.equal(testkit.Read(t, w.root, "made/file")+testkit.Read(t, second, "file"), "made\nmade\n")
		w.equal(testkit.Read(t, outside), "original")
		for _, path := range []string{w.home + "/beside", w.home + "/in-home", w.base + "/in-tmp"} {
			if exists(path) {
				t.Errorf("the command wrote %s", path)
			}
		}
		w.refuse(Command{}, `test -w /`, `test -w /usr/bin`, `test -w /etc/passwd`, `test -w /proc/sys/kernel/core_pattern`)

		info, err := os.Stat(w.root + "/made/file")
		w.must(err)
		if owner := info.Sys().(*syscall.Stat_t); int(owner.Uid) != os.Getuid() || int(owner.Gid) != os.Getgid() {
			t.Errorf("the file belongs to %d:%d", owner.Uid, owner.Gid)
		}
		uid := os.Getuid()
		if e := w.sandbox.engine; e != nil && e.rootless {
			uid = 0 // which such an engine maps to the user
		}
		w.equal(w.sh(`id -u`), fmt.Sprint(uid))
	})
}

func TestCachesLastAndTmpDoesNot(t *testing.T) {
	each(t, confining, func(_ *testing.T, w *world) {
		w.sh(`mkdir -p ~/.cache && echo kept >~/.cache/file && cp /bin/true /tmp/true && /tmp/true && touch /var/tmp/file /dev/shm/file`)
		w.succeed(Command{Script: `test -e /tmp/true`, GitWrite: true})
		w.reopen()
		w.equal(w.sh(`cat ~/.cache/file; test ! -e /tmp/true`), "kept")
	})
}

func TestTheRestOfHomeLastsOnlyForTheSession(t *testing.T) {
	each(t, confining, func(_ *testing.T, w *world) {
		const leave = `mkdir -p ~/.local/lib && touch ~/.local/lib/usercustomize.py ~/.gradle/init.gradle ~/.profile ~/.gradle/caches/jar`
		const list = `cd; find . -type f \( -name usercustomize.py -o -name init.gradle -o -name .profile -o -name jar \) | wc -l`
		w.sh(leave)
		w.equal(w.succeed(Command{Script: list, Network: true}), "4")
		w.reopen()
		w.equal(w.sh(list), "1")

		w.reopen()
		w.cfg.KeepHome = true
		w.sh(leave)
		w.reopen()
		w.equal(w.sh(list), "4")
	})
}

func TestAHomeThatWasKeptWholeGivesUpOnlyItsCaches(t *testing.T) {
	each(t, confining, func(_ *testing.T, w *world) {
		old := w.cfg.Cache + "/" + string(w.kind) + "/home"
		w.write(old+"/.cache/go-build/object", "kept")
		w.write(old+"/.local/lib/usercustomize.py", "print('canary')")
		canary := w.write(w.base+"/private/repository/file", "canary")
		w.link(w.base+"/private", old+"/.npm")
		w.link(w.base+"/private", old+"/.m2")

		w.equal(w.sh(`cd; cat .cache/go-build/object; ls -A .npm/ | cat; ls -A .m2/repository; test ! -e .local/lib`), "kept")
		w.equal(testkit.Read(w, canary), "canary")
	})
}

func TestASpoiledHomeIsMended(t *testing.T) {
	each(t, confining, func(t *testing.T, w *world) {
		w.write(w.home+"/.config/git/ignore", "*.swp\n")
		victim := w.write(w.base+"/victim/file", "")
		w.sh(fmt.Sprintf(`mv ~/.config ~/moved && ln -s %s/victim ~/.config && chmod 0 ~`, w.base))
		w.reopen()
		w.equal(w.sh(`cat ~/.config/git/ignore`), "*.swp")
		if exists(victim + "/../git") {
			t.Error("Belay followed a link that a command had planted")
		}
	})
}

func TestPrivateFilesAreHidden(t *testing.T) {
	each(t, confining, func(_ *testing.T, w *world) {
		w.cfg.Hidden = append(w.cfg.Hidden, w.root+"/odd/belay-home")
		w.setenv("PATH=" + w.home + "/.ssh:" + w.home + ":" + w.data + ":/usr/bin:/bin")
		var reads []string
		for _, path := range []string{
			w.home + "/diary", w.home + "/.ssh/id_rsa", w.home + "/.aws/credentials", w.home + "/.netrc", w.home + "/other/main.go",
			w.data + "/belay.db", w.data + "/cache/other/file", w.root + "/odd/belay-home/config.toml", w.base + "/elsewhere",
		} {
			w.write(path, "canary")
			reads = append(reads, "grep canary "+path, "grep canary /proc/1/root"+path)
		}
		reads = append(reads, `grep -r canary ~ /tmp .`, `test -s /etc/shadow`, `mv odd moved`)
		w.refuse(Command{}, reads...)
		w.refuse(Command{Network: true, GitWrite: true}, reads...)
	})
}

func TestEnvironmentIsClean(t *testing.T) {
	each(t, all, func(t *testing.T, w *world) {
		w.setenv("OPENAI_API_KEY=canary", "UNLISTED=canary", "LISTED=yes", "HTTPS_PROXY=http://ada:canary@proxy.invalid:3128")
		w.cfg.PassEnv = []string{"LISTED"}
		w.refuse(Command{Network: true}, `env | grep canary`)
		w.equal(w.sh(`echo $USER $LISTED $AGENT_SESSION_ID $TERM ${#AGENT_SESSION_TOKEN}`), "ada yes session-1 dumb 26")
		w.equal(w.succeed(Command{Script: `echo $HTTPS_PROXY`, Network: true}), "http://proxy.invalid:3128")

		token := w.sh(`echo $AGENT_SESSION_TOKEN`)
		for _, c := range w.containers() {
			_, raw, err := w.sandbox.engine.api.ContainerInspectWithRaw(t.Context(), c.ID, false)
			w.must(err)
			if strings.Contains(string(raw), token) {
				t.Error("the token is in the container's configuration")
			}
		}
	})
}

func TestTheHostIsOutOfReach(t *testing.T) {
	each(t, confining, func(_ *testing.T, w *world) {
		w.addParts()
		sockets, err := os.MkdirTemp("", "") //nolint:usetesting // A socket's path must be short.
		w.must(err)
		w.Cleanup(func() { os.RemoveAll(sockets) })
		tcp, named, abstract := w.serve("tcp", "127.0.0.1:0"), w.serve("unix", sockets+"/s"), w.serve("unix", "@"+rand.Text())

		w.refuse(Command{}, tcp, named, abstract)
		w.refuse(Command{GitWrite: true}, tcp, named, abstract)
		w.equal(w.sh(`grep -c '^eth' /proc/net/route || true`), "0")

		online := Command{Network: true}
		w.refuse(online, named)
		landlock, _ := ll.LandlockGetABIVersion()
		if w.kind == Docker || landlock >= 6 {
			w.refuse(online, abstract)
		}
		if w.kind == Native && landlock >= 9 {
			w.refuse(Command{}, w.serve("unix", w.root+"/s"))
		}
		if online.Script = tcp; w.kind == Docker {
			online.Script = `grep '^eth' /proc/net/route` // the engine's bridge leads nowhere
		}
		w.succeed(online)
		w.refuse(Command{}, online.Script) // the right ended with the command

		own := w.background(`./belay part listen unix /tmp/own`)
		w.equal(w.sh(`./belay part dial unix `+own.first), "greetings")

		w.reopen()
		w.cfg.Network = true
		w.sh(online.Script)
	})
}

func TestCommandsHaveNoPrivileges(t *testing.T) {
	each(t, confining, func(_ *testing.T, w *world) {
		w.addParts()
		w.protect(w.write("AGENTS.md", "rules"))
		w.equal(w.sh(`grep -E '^Cap(Inh|Prm|Eff|Bnd|Amb)' /proc/self/status | cut -f2 | uniq; grep NoNewPrivs /proc/self/status`),
			"0000000000000000\nNoNewPrivs:\t1")
		w.refuse(Command{},
			`./belay part unmount AGENTS.md`, `./belay part trace`,
			`: >/proc/1/fd/0`, `: </proc/1/fd/1`, `cat /proc/1/environ`, `: </proc/1/mem`)
		if e := w.open().engine; e == nil || !e.podman { // Podman's own filter allows it.
			w.refuse(Command{}, `unshare --user true`)
		}
		w.refuse(Command{}, `unshare --user --map-root-user --mount ./belay part unmount AGENTS.md`)
		w.equal(w.sh(`ls /proc/self/fd | xargs`), "0 1 2 3") // the last is the listing itself
	})
}

func TestProtectedPathsAreReadOnly(t *testing.T) {
	each(t, confining, func(t *testing.T, w *world) {
		w.addParts()
		w.onHost(`git init -q . && git init -q vendor/lib`)
		w.write("AGENTS.md", "rules")
		w.write(".github/workflows/ci.yml", "ci")
		w.write("docs/agents.txt", "linked")
		w.link("../docs/agents.txt", "sub/AGENTS.md")
		w.link(w.write(w.home+"/diary", "canary"), ".envrc")
		w.link(".", ".idea")
		w.link("nowhere", ".exrc")
		w.protect(".git", "vendor/lib/.git", "AGENTS.md", ".github/workflows", "sub/AGENTS.md", ".envrc", ".idea", ".exrc", "gone")
		w.view.Masked = map[string][]byte{w.write("app/.env", "KEY=canary"): []byte("KEY=masked")}

		w.equal(w.sh(`cat app/.env`), "KEY=masked")
		w.refuse(Command{},
			`echo x >AGENTS.md`, `rm AGENTS.md`, `mv README.md AGENTS.md`, `chmod 777 AGENTS.md`, `ln AGENTS.md hard && echo x >hard`,
			`touch .git/hooks/pre-commit`, `echo x >>.git/config`, `mv .git moved`, `touch vendor/lib/.git/x`, `mv vendor moved`,
			`touch .github/workflows/new.yml`, `mv .github moved`,
			`echo x >sub/AGENTS.md`, `echo x >docs/agents.txt`, `grep canary .envrc`,
			`echo x >app/.env`, `mv app moved`, `grep -r canary app /.pins`)
		w.sh(`touch .github/CODEOWNERS app/new docs/new && git status --short`)
		if w.kind == Native {
			w.refuse(Command{}, `rm sub/AGENTS.md`)
			w.sh(`./belay part rename app/new docs/moved`) // pins are no boundary
		}
		w.equal(testkit.Read(t, w.root, "AGENTS.md")+testkit.Read(t, w.root, "app/.env"), "rulesKEY=canary")

		w.advice(Command{Script: `git add README.md`}, "Run git itself")
		w.advice(Command{Script: `echo x >AGENTS.md`}, "protected")
		w.advice(Command{Script: `echo x >app/.env`}, "masked")
	})
}

func TestTheSandboxFollowsTheView(t *testing.T) {
	each(t, confining, func(t *testing.T, w *world) {
		w.addParts()
		env := w.write(".env", "KEY=canary")
		w.view.Masked = map[string][]byte{env: []byte("KEY=masked")}
		server := w.background(`./belay part listen tcp 127.0.0.1:0`)
		call := `./belay part dial tcp ` + server.first
		w.sh(call)

		w.protect(w.write("AGENTS.md", "rules"))
		w.refuse(Command{}, `echo x >AGENTS.md`)
		w.advice(Command{Script: call}, "start it again")

		// An editor saves by renaming, which drops the mounts.
		w.onHost(`echo new >tmp && mv tmp AGENTS.md && echo KEY=canary2 >tmp && mv tmp .env`)
		w.refuse(Command{}, `echo x >AGENTS.md`, `grep canary .env`)
		w.equal(w.sh(`cat AGENTS.md`), "new")

		w.view.Masked[env] = []byte("KEY=masked again")
		w.equal(w.sh(`cat .env`), "KEY=masked again")

		stopped := errors.New("stopped")
		if server.cancel(stopped); !errors.Is(server.wait(), stopped) {
			t.Errorf("the background command ended with %v; it should have gone on in the old sandbox", server.wait())
		}
	})
}

// A quota is a writer that takes so many bytes and no more.
type quota int

var errFull = errors.New("enough output")

func (q *quota) Write(p []byte) (int, error) {
	if *q -= quota(len(p)); *q < 0 {
		return 0, errFull
	}
	return len(p), nil
}

func TestEndlessOutputCanBeStopped(t *testing.T) {
	each(t, all, func(t *testing.T, w *world) {
		if _, err := w.open().Run(t.Context(), Command{Script: "yes"}, new(quota(4<<20))); !errors.Is(err, errFull) {
			t.Errorf("got %v, want the writer's error", err)
		}
		w.equal(w.sh(`echo next`), "next")
	})
}

func TestMemoryIsBounded(t *testing.T) {
	each(t, confining, func(_ *testing.T, w *world) {
		w.addParts()
		w.needLimits()
		w.open().limits.Memory = 200 << 20
		w.advice(Command{Script: `./belay part hold 300`}, "memory limit of 200 MB")
		w.equal(w.sh(`echo next`), "next")
	})
}

func TestProcessesAreBounded(t *testing.T) {
	each(t, confining, func(_ *testing.T, w *world) {
		w.needLimits()
		w.open().limits.Tasks = 60
		// Unlike bash, sh gives up at the first fork that fails.
		w.advice(Command{Script: `sh -c 'for i in $(seq 80); do sleep 60 & done; wait'`}, "60 processes")
		w.equal(w.sh(`echo next`), "next")
	})
}

//go:build linux

package sandbox

import (
	"context"
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestAutoPrefersANamedImage(t *testing.T) {
	each(t, []variant{docker}, func(_ *testing.T, w *world) {
		image := w.cfg.Image
		choice := func() string {
			defer w.reopen()
			return w.open().String()
		}
		w.cfg.Kind = Auto
		w.equal(choice(), "docker ("+image+")")

		w.cfg.Image = ""
		w.write("go.mod", "")
		w.equal(choice(), "native")

		w.cfg.Kind = Docker
		w.equal(choice(), "docker (golang:1.26)")

		w.cfg.Kind = Auto
		w.write(".devcontainer/devcontainer.json", `{"image": "bad\u001bname"}`)
		w.equal(choice(), "native")

		w.write(w.home+"/diary", "canary")
		w.write(".devcontainer/devcontainer.json", `{
			// Comments are allowed.
			"image": "`+image+`",
			"mounts": ["type=bind,source=`+w.home+`,target=/mounted"],
		}`)
		w.refuse(Command{}, `test -e /mounted`)
		w.equal(choice(), "docker ("+image+")")

		w.cfg.Runtime = "absent"
		w.equal(choice(), "native (without the image "+image+`: the Docker engine has no runtime "absent": install it, or name another)`)
	})
}

// Inside the native sandbox there are neither user namespaces nor an engine.
func TestAutoSaysWhyItFoundNothing(t *testing.T) {
	each(t, []variant{native}, func(t *testing.T, w *world) {
		w.addParts()
		out := w.sh(`./belay part choose ` + w.root)
		for _, want := range []string{"none (the native sandbox is unavailable", "no Docker engine answers"} {
			if !strings.Contains(out, want) {
				t.Errorf("%q lacks %q", out, want)
			}
		}
	})
}

func TestNewRefuses(t *testing.T) {
	w := newWorld(t, none)
	w.write(w.data+"/inner/file", "")
	for want, change := range map[string]func(*Config){
		"/ cannot be a project":            func(c *Config) { c.Roots = []string{"/"} },
		w.home + " cannot be a project":    func(c *Config) { c.Roots = []string{w.root, w.home} },
		w.base + " cannot be a project":    func(c *Config) { c.Roots = []string{w.base} },
		"commands may not see " + w.data:   func(c *Config) { c.Roots = []string{w.data + "/inner"} },
		"needs a project folder":           func(c *Config) { c.Roots = nil },
		`unknown sandbox "chroot"`:         func(c *Config) { c.Kind = "chroot" },
		"start Docker or Podman":           func(c *Config) { c.Kind = Docker },
		"cannot mount this machine's file": func(c *Config) { c.Kind, c.Environ = Docker, []string{"DOCKER_HOST=ssh://engine.invalid"} },
	} {
		cfg := w.cfg
		change(&cfg)
		if _, err := New(t.Context(), cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestHiddenArgumentsDoNothingByHand(t *testing.T) {
	each(t, []variant{native}, func(t *testing.T, w *world) {
		w.addParts()
		for _, arg := range []string{jailArg, probeArg} {
			if exit, out := w.run(Command{Script: "./belay " + arg}); exit != 1 || out != errNoNamespaces.Error() {
				t.Errorf("%s: exit %d, %q", arg, exit, out)
			}
		}
	})
}

func TestNativeFix(t *testing.T) {
	for _, c := range []struct {
		err                 error
		sysctl, value, want string
	}{
		{syscall.EPERM, "kernel.apparmor_restrict_unprivileged_userns", "1", "AppArmor profile"},
		{syscall.EPERM, "kernel.unprivileged_userns_clone", "0", "unprivileged_userns_clone=1"},
		{syscall.ENOSPC, "user.max_user_namespaces", "0", "max_user_namespaces=10000"},
		{errors.New("mount /dev/null: function not implemented"), "", "", "Linux 5.12"},
		{syscall.EPERM, "", "", "--sandbox external"},
	} {
		got := nativeFix(c.err, func(name string) string { return map[string]string{c.sysctl: c.value}[name] })
		if !strings.Contains(got, c.want) {
			t.Errorf("%v with %s=%s: got %q, want %q", c.err, c.sysctl, c.value, got, c.want)
		}
	}
}

func TestTheNativeSandboxIsTriedOutOnce(t *testing.T) {
	w := newWorld(t, native)
	n := w.open().backend.(namespaces)
	stopped, stop := context.WithCancel(t.Context())
	stop()
	if _, err := n.probe(stopped); err != nil {
		t.Errorf("it was tried again: %v", err)
	}

	w.must(os.WriteFile(n.probeCache, []byte("from before a reboot"), 0o600))
	w.reopen()
	w.open()
	w.equal(readSmall(n.probeCache), probeKey())
}

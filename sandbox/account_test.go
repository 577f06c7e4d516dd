//go:build linux

package sandbox

import "testing"

func TestWithAccount(t *testing.T) {
	const root, ada = "root:x:0:0:root:/root:/bin/bash\n", "ada:x:1000:100:Ada:/home/ada:/bin/zsh\n"
	for name, c := range map[string]struct{ passwd, home, want string }{
		"the same home":       {root + ada, "/home/ada", root + ada},
		"another home":        {ada + root, "/data/ada", "ada:x:1000:100:Ada:/data/ada:/bin/zsh\n" + root},
		"no entry":            {root, "/home/ada", root + "ada:x:1000:100::/home/ada:/bin/sh\n"},
		"no final line break": {"# 1000", "/home/ada", "# 1000\nada:x:1000:100::/home/ada:/bin/sh\n"},
		"a colon in home":     {root + ada, "/data/a:b", root + ada},
	} {
		if got := withAccount(c.passwd, "ada", 1000, 100, c.home); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestTheUsersAccountNamesThePrivateHome(t *testing.T) {
	each(t, []variant{native}, func(_ *testing.T, w *world) {
		w.equal(w.sh(`getent passwd "$(id -u)" | cut -d: -f6`), w.home)
		w.refuse(Command{}, "test -w /etc/passwd")
	})
}

//go:build linux

package sandbox

import (
	"strings"
	"testing"

	"belay/internal/testkit"
)

func TestPublicSettings(t *testing.T) {
	for text, want := range map[string]string{
		"registry=https://npm.example/\n//npm.example/:_authToken=secret\n@org:registry=https://org.example/": "registry=https://npm.example/\n@org:registry=https://org.example/\n",
		"[global]\nindex-url = https://ada:p@ss@pypi.example/simple\ntimeout = 5":                             "[global]\nindex-url = https://pypi.example/simple\n",
		"[registry]\ntoken = \"secret\"\n[source.crates-io]\nreplace-with = \"mirror\"":                       "[source.crates-io]\nreplace-with = \"mirror\"\n",
		"GOPROXY=https://token@go.example,direct\nGOAUTH=secret":                                              "GOPROXY=https://go.example,direct\n",
		"[env]\nKEY = \"secret\"\n[tools]\nnode = \"22\"":                                                     "[tools]\nnode = \"22\"\n",
		"_password=secret": "",
	} {
		if got := publicSettings(text); got != want {
			t.Errorf("%s\ngot %q, want %q", text, got, want)
		}
	}
}

func TestWithoutCredentials(t *testing.T) {
	for text, want := range map[string]string{
		"http://ada:secret@proxy:3128": "http://proxy:3128",
		"ada:secret@proxy:3128":        "proxy:3128",
		"https://npm.example/@org/":    "https://npm.example/@org/",
		"ada@example.com":              "ada@example.com",
		"/opt/go@1.26/bin:/usr/bin":    "/opt/go@1.26/bin:/usr/bin",
	} {
		if got := withoutCredentials(text); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestTheUsersCachesAreSharedAndNeverChanged(t *testing.T) {
	each(t, []variant{native}, func(t *testing.T, w *world) {
		caches := strings.Fields(`.cache/uv .local/share/pnpm/store .cache/yarn .yarn/berry/cache .gradle/caches/modules-2
			.gradle/wrapper .cache/pre-commit .cache/ms-playwright`)
		for _, cache := range caches {
			w.write(w.home+"/"+cache+"/package", "fetched\n")
		}
		w.write(w.home+"/.gradle/gradle.properties", "password=canary\n")
		for _, cache := range caches {
			w.equal(w.sh("cd ~/"+cache+"; cat package; echo changed > package"), "fetched")
			w.equal(testkit.Read(t, w.home, cache, "package"), "fetched\n")
		}
		w.refuse(Command{}, "cat ~/.gradle/gradle.properties")
	})
}

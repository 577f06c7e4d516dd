//go:build unix

package main

import (
	"io/fs"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"belay/internal/testkit"
)

// Made-up secrets. The first three are known by where they stand, and the others
// by their shape.
const (
	dotenvKey   = "Vq7Zk2mVx9Lp4Rt8Wn3YbHs6"
	variableKey = "Jd5Xc8nQw2Ky7Fm4Tz9GaPe3"
	modelKey    = "Mu3Bh6rNy8Dk2Wq5Cx7LsEv9"
	sourceKey   = "ghp_" + "R8kT2mXq9LbV4nZw7YcH3sJd6FgA1pUe5WoK"
	promptKey   = "ghp_" + "N4yB7vQs2XkD9mGt5LzC8wHr3JfP6aTe1UoM"
)

// mustKeepSecret checks that neither end of a secret is in any request to the
// model, or in any file of Belay's but the copies that undo keeps.
func (u *user) mustKeepSecret(secrets ...string) {
	u.t.Helper()
	places := map[string]string{}
	for _, request := range u.model.Requests() {
		places["a request"] += request.Raw
	}
	err := filepath.WalkDir(u.home, func(path string, d fs.DirEntry, err error) error {
		if ext := filepath.Ext(path); ext == ".db" || ext == ".jsonl" {
			places[d.Name()] = testkit.Read(u.t, path)
		}
		return err
	})
	if err != nil || places["belay.db"] == "" || len(places) < 3 {
		u.t.Fatalf("found %d places to search: %v", len(places), err)
	}
	for place, text := range places {
		for _, secret := range secrets {
			if strings.Contains(text, secret[:10]) || strings.Contains(text, secret[len(secret)-10:]) {
				u.t.Errorf("%s holds %s", place, secret)
			}
		}
	}
}

func TestNoSecretReachesTheModelTheStoreOrTheLog(t *testing.T) {
	u := newUser(t, map[string]string{
		".env":      "DB_PASSWORD=" + dotenvKey + "\r\n",
		"main.go":   `package main // "` + sourceKey + `"` + "\n",
		"notes.txt": variableKey + " " + modelKey + " " + dotenvKey + "\n",
		// Wherever this is cut, the cut is in a key.
		"flood.txt": strings.Repeat(variableKey+dotenvKey, 4000),
	},
		callRead("notes.txt"), callRead(".env"), callRead("main.go"), callRead("flood.txt"),
		testkit.Call("grep", `{"pattern":"."}`), callEdit("main.go", "package other", "x"), callEdit("main.go", "package main", "package app"),
		callBash("cat .env main.go notes.txt; env"), callBash("cat flood.txt"), callBash("echo x; cat flood.txt >&2; exit 1"),
		callBash("head -c 12 notes.txt; sleep 0.1; tail -c +13 notes.txt"),
		callBash("cat notes.txt", "background"), testkit.Call("read_output", `{"id":1,"wait":600}`),
		testkit.Say("Done."), testkit.Fail(401, `{"error":{"message":"Wrong key `+modelKey+`"}}`))
	u.env = append(u.env, "DEPLOY_TOKEN="+variableKey, "BELAY_API_KEY="+modelKey)
	all := []string{dotenvKey, variableKey, modelKey, sourceKey, promptKey}

	stdout, _ := u.belay(0, "run", "--json", "--mode", "auto", "--max-context-tokens", "200000", "Use "+promptKey+" and "+dotenvKey+" from .env")
	if got := strings.Count(u.lastTold(), "[REDACTED:"); got != 3 {
		t.Errorf("the last result has %d placeholders:\n%s", got, u.lastTold())
	}
	_, stderr := u.belay(exitError, "run", "again")
	u.mustKeepSecret(all...)
	for _, secret := range all {
		if strings.Contains(stdout+stderr, secret) {
			t.Errorf("Belay printed %s", secret)
		}
	}
	mustHold(t, u.model.Requests()[0].Header.Get("Authorization"), modelKey)
	mustHold(t, u.auditLog(), `"secretVariables":2`)
}

func TestEditingOrRewritingAFileKeepsItsSecret(t *testing.T) {
	u := newUser(t, map[string]string{".env": "PORT=1\nAPI_KEY=" + dotenvKey + "\n"})
	withPlaceholder := func(step func(placeholder string) testkit.Step) testkit.Step {
		return func(w http.ResponseWriter, r *http.Request) {
			step(regexp.MustCompile(`\[REDACTED:\w{8}\]`).FindString(u.model.Requests()[1].Last()))(w, r)
		}
	}
	u.model.Add(callRead(".env"), withPlaceholder(func(key string) testkit.Step {
		return callEdit(".env", "1\nAPI_KEY="+key, "2\nSERVICE_KEY="+key)
	}), testkit.Say("Edited."))
	u.belay(0, "run", "--mode", "auto", "Change .env")
	u.mustHave(".env", "PORT=2\nSERVICE_KEY="+dotenvKey+"\n")

	// In another process, the placeholder still stands for the same.
	u.model.Add(callRead(".env"), withPlaceholder(func(key string) testkit.Step {
		return callWrite(".env", "RENAMED_TOKEN="+key+"\n")
	}), callRead(".env"), testkit.Say("Rewritten."))
	u.belay(0, "run", "--mode", "auto", "--continue", "Rewrite it")
	u.mustHave(".env", "RENAMED_TOKEN="+dotenvKey+"\n")
	u.mustKeepSecret(dotenvKey)
}

func TestTheUserCanExemptAFixture(t *testing.T) {
	u := newUser(t, map[string]string{"fixture.txt": sourceKey}, callRead("fixture.txt"), testkit.Say("Read."))
	u.belay(0, "run", "--not-secret", sourceKey, "go")
	mustHold(t, u.lastTold(), sourceKey)
}

//go:build linux

package main

import (
	"cmp"
	"strings"
	"testing"

	"belay/internal/testkit"
)

// oddChanges has a script that makes each case, and one that changes it. Each runs in a folder of its own.
var oddChanges = map[string][2]string{
	"edited":               {"seq 100 > f", "sed -i '3d; 50s/$/ x/; 99a-- y' f"},
	"new":                  {"", "mkdir -p a/b; echo new > a/b/f"},
	"deleted":              {"mkdir a; echo old > a/f", "rm -r a"},
	"renamed":              {"seq 9 > f", "mv f g"},
	"new-and-empty":        {"", "touch f"},
	"deleted-and-empty":    {"touch f", "rm f"},
	"emptied":              {"echo old > f", ": > f"},
	"filled":               {"touch f", "echo new > f"},
	"no-final-newline":     {"printf a > f; printf a > g; echo a > h", "printf b > f; echo a > g; printf a > h"},
	"crlf":                 {`printf 'a\r\nb\r\n' | tee f > g`, `printf 'a\r\nc\r\n' > f; printf 'a\nb\n' > g`},
	"lone-cr":              {`printf 'a\rb\n' > f; echo a > g`, `printf 'a\rc\n' > f; printf 'a\r' > g`},
	"controls":             {`printf 'a\n\f\nb\n' > f`, `printf 'a\n\f\n\033[2Jhidden\n' > f`},
	"latin-1":              {`printf 'caf\351\n' > f`, `printf 'th\351\n' >> f`},
	"byte-order-mark":      {`printf '\357\273\277a\n' > f; echo a > g`, `printf '\357\273\277b\n' > f; printf '\357\273\277a\n' > g`},
	"utf-16":               {`printf '\377\376a\0\n\0' > f`, `printf 'b\0\n\0' >> f`},
	"binary":               {`printf 'a\0' | tee f > gone`, `seq 999 | gzip | tee f > new; rm gone`},
	"executable":           {"echo a | tee f g > h; chmod +x h", "echo b | tee g > new; chmod +x f g new; chmod -x h"},
	"links":                {"ln -s a moved; ln -s a gone", "ln -sfn b moved; rm gone; ln -s 'a b' new"},
	"file-to-link":         {"echo a > f; ln -s a g", "rm f g; ln -s a f; echo a > g"},
	"file-to-folder":       {"echo a > f; mkdir g; echo a > g/f", "rm -r f g; mkdir f; echo a > f/f; echo a > g"},
	"names":                {`echo a | tee 'a b' 'end ' $'t\tab' > 'q"\'`, `for f in *; do echo b >> "$f"; done; touch 'empty one'; echo a | tee ./-n é $'new\nline' $'\033[2J' > $'\351'`},
	"away-from-the-secret": {"{ echo API_KEY=" + dotenvKey + "; seq 9; } > .env.local", "echo PORT=1 >> .env.local"},
}

// scriptsOf joins the scripts of oddChanges.
func scriptsOf(step int) (script string) {
	for folder, scripts := range oddChanges {
		script += "(mkdir -p " + folder + "; cd " + folder + "; touch keep; " + cmp.Or(scripts[step], ":") + ")\n"
	}
	return script
}

// savePatch saves the output of a command as a patch outside the project.
func (u *user) savePatch(args ...string) (patch, warnings string) {
	patch, warnings = u.belay(0, append(args, "--patch")...)
	testkit.Write(u.t, u.home+"/patch", patch)
	return patch, warnings
}

// listFiles prints the kind, mode and content of all that is in a folder.
const listFiles = `list() { find . -name .git -prune -o -printf '%p %M %l\n' -type f -exec cksum {} + | sort; }; umask 022; `

func TestGitAppliesAPatch(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.sh(listFiles + scriptsOf(0) + "list > ~/before")
	testkit.Write(t, u.home+"/change", "set -e; umask 022\n"+scriptsOf(1))
	u.runWhile("bash "+u.home+"/change;", nil)
	u.sh(listFiles + "list > ~/after")

	patch, warnings := u.savePatch("diff")
	if warnings != "" || strings.ContainsAny(patch, "\x1b\f\x00") || strings.Contains(patch, dotenvKey) {
		t.Errorf("%s\n%q", warnings, patch)
	}
	mustHold(t, patch, "\n# +<U+001B>[2Jhidden\n", "\n+c\r\n", "\n+PORT=1\n")
	u.sh(listFiles + "git apply -R ~/patch; list | diff -a ~/before -; git apply ~/patch; list | diff -a ~/after -")
}

func TestAPatchSaysWhatItLeavesOut(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{"a": "1\n", "private": "1\n", ".env": "API_KEY=" + dotenvKey + "\n"})
	testkit.Write(t, u.home+"/change", `echo 2 > a; chmod 400 private; mkdir empty; echo PORT=1 >> .env; { printf '\0'; cat .env; } > dump`)
	u.runWhile("bash "+u.home+"/change;", nil)
	patch, warnings := u.savePatch("diff")
	mustHold(t, warnings, "leaves out .env, as it would show a secret", "leaves out dump, as it would show a secret", "the empty folder empty", "the mode of private")
	mustHold(t, patch, "# The patch leaves out .env", "# +PORT=1")
	if strings.Contains(patch, dotenvKey) || strings.Contains(patch, "GIT binary patch") {
		t.Errorf("the secret is in the patch:\n%s", patch)
	}
	u.sh("git apply -R ~/patch")
	u.mustHave("a", "1\n")
	u.mustHave(".env", "API_KEY="+dotenvKey+"\nPORT=1\n")
}

func TestADiffHidesASecretThatTheProjectNoLongerHolds(t *testing.T) {
	t.Parallel()
	const secret = "correctHorse8841staple" // No pattern knows it.
	u := newUser(t, map[string]string{".env": "DB_PASSWORD=" + secret + "\n"}, testkit.Say("Hello."))
	u.belay(0, "run", "hello")
	for _, script := range []string{"echo DB_PASSWORD=" + secret + " > copy", "rm .env"} {
		testkit.Write(t, u.home+"/change", script)
		u.model.Add(callBash("bash "+u.home+"/change"), testkit.Say("Done."))
		u.expect(0, "run --mode dangerouslySkipPermissions --continue go")
	}
	for _, args := range []string{"diff", "diff --patch", "diff --turn 2", "diff --turn 2 --patch"} {
		out, _ := u.belay(0, strings.Fields(args)...)
		mustHold(t, out, "DB_PASSWORD=[REDACTED")
		if strings.Contains(out, secret) {
			t.Errorf("belay %s shows the secret:\n%s", args, out)
		}
	}
}

func TestTheDiffOfATaskHidesASecretThatOnlyItsCopyHolds(t *testing.T) {
	t.Parallel()
	u := newVictim(t, nil)
	u.obeyPrompts()
	id := u.startTask("«echo DB_PASSWORD=correctHorse$((8840+1))staple > .env»")
	u.task(0, "wait", id)
	for _, args := range [][]string{{"task", "diff", id}, {"task", "diff", id, "--patch"}} {
		out, _ := u.belay(0, args...)
		mustHold(t, out, "DB_PASSWORD=[REDACTED")
	}
}

func TestAPatchOfSeveralTurns(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{"a": "1\n"}, testkit.Say("Hello."))
	u.belay(0, "run", "hello")
	if patch, warnings := u.savePatch("diff"); patch != "" || warnings != "There are no changes.\n" {
		t.Errorf("with no changes, the patch is %q, and Belay says %q", patch, warnings)
	}

	turn := func(script string) {
		u.model.Add(callBash(script), testkit.Say("Done."))
		u.expect(0, "run --mode auto --continue go")
	}
	turn("echo 2 > a; echo 2 > b")
	u.sh("echo mine > b")
	turn("echo 3 > a; echo 3 > b")
	_, warnings := u.savePatch("diff", "--all")
	mustHold(t, warnings, "may not apply to b")
	u.sh("git apply -R --exclude b ~/patch")
	u.mustHave("a", "1\n")
}

func TestGitAppliesThePatchOfATask(t *testing.T) {
	t.Parallel()
	u := newVictim(t, map[string]string{"a": "1\n"})
	u.obeyPrompts()
	id := u.startTask("«touch empty; chmod +x a; head -c 9 /dev/zero > zeros»")
	u.task(0, "wait", id)
	u.savePatch("task", "diff", id)
	u.sh("git apply ~/patch; test -x a -a -f empty")
	u.mustHave("zeros", strings.Repeat("\x00", 9))
}

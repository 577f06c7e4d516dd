//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"belay/internal/testkit"
)

// officialServer returns the command for a script in testdata, which is built on an official MCP library.
func officialServer(t *testing.T, script string) []string {
	t.Helper()
	if strings.HasSuffix(script, ".py") {
		interpreter := python(t)
		return []string{interpreter, filepath.Join(interpreter, "../../..", script)}
	}
	modules := nodeModules(t)
	node, _ := exec.LookPath("node")
	return []string{node, filepath.Join(modules, "..", script)}
}

func (u *user) configureNotes(settings string) {
	testkit.Write(u.t, u.home+"/.config/belay/config.toml", "[mcp.notes]\n"+settings)
}

func callNotes(tool, args string) testkit.Step { return testkit.Call("mcp__notes__"+tool, args) }

func TestServersOnTheOfficialLibrariesHaveAllTheirFeatures(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ name, script, argument, settings string }{
		{"TypeScript", "notes.mjs", "", ""},
		{"TypeScript with only the newest protocol", "notes.mjs", "newest", ""},
		{"Python", "notes.py", "", ""},
		{"Python in the newest protocol", "notes.py", "", "protocol = 'newest'"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			command := officialServer(t, tc.script)
			u := newUser(t, nil)
			u.configureNotes(fmt.Sprintf("command = %q\nargs = [%q, %q]\n%s", command[0], command[1], tc.argument, tc.settings))
			c := u.onConsole("chat", "--mode", "dangerouslySkipPermissions")
			// turn returns what the model was told before each of its steps.
			turn := func(message string, steps ...testkit.Step) (told []testkit.Request) {
				before := len(u.model.Requests())
				u.model.Add(append(steps, testkit.Say("That is all."))...)
				c.say(message)
				c.await("That is all.")
				return u.model.Requests()[before:]
			}

			told := turn("go", callNotes("count", "{}"), callNotes("titles", "{}"), callNotes("list_resources", "{}"),
				callNotes("read_resource", `{"uri":"notes://by-title/travel"}`), callNotes("unlock", "{}"), callNotes("shred", "{}"))
			for i, want := range []string{"Count before you file.", "Counted.\n" + `{"notes":42}`, "Travel", "notes://by-title/{title}", "The note on travel.", "Unlocked.", "Shredded."} {
				mustHold(t, told[i].Last(), want)
			}
			if titles := told[2].Last(); strings.Count(titles, "Travel") != 1 {
				t.Errorf("a result was given twice:\n%s", titles)
			}
			if slices.Contains(told[4].Tools, "mcp__notes__shred") || !slices.Contains(told[5].Tools, "mcp__notes__shred") {
				t.Errorf("the tools went from %v to %v", told[4].Tools, told[5].Tools)
			}

			c.say("/help")
			c.await("/notes:review TITLE [FOCUS]", "Review a note")
			mustHold(t, turn("/notes:review travel dates and prices")[0].Last(), "Review travel for dates and prices.")
			mustHold(t, turn("read @notes:notes://index.")[0].Last(), "The index of all notes.")

			u.model.Add(callNotes("file", "{}"), testkit.Say("That is all."))
			c.say("file it")
			c.answer("y", "The MCP server notes asks", "How should it be filed?")
			c.answer("007", "The MCP server notes asks")
			c.answer("many")
			c.answer("3", "it must be a whole number")
			c.answer("2", "[2] bottom")
			c.await("That is all.")
			mustHold(t, u.lastTold(), `{"label":"007","copies":3,"shelf":"bottom"}`)
			c.say("/exit")
			c.end(0)

			// A script has no one to ask.
			u.model.Add(testkit.Call("search_mcp_tools", `{"query":"file a note"}`), testkit.Call("call_mcp_tool", `{"name":"mcp__notes__file","arguments":{}}`), testkit.Say("Done."))
			_, stderr := u.belay(0, "run", "--mcp-tools", "search", "--allow", "tool:mcp__notes__file", "file it")
			told = u.model.Requests()
			mustHold(t, told[len(told)-2].Last(), "mcp__notes__file: File a note.")
			mustHold(t, stderr+u.lastTold(), "so Belay declined", "Not filed: decline.")
		})
	}
}

// startAndRead starts a command that ends with the test at the latest, and returns its output.
func startAndRead(t *testing.T, cmd *exec.Cmd) *bufio.Reader {
	t.Helper()
	out, err := cmd.StdoutPipe()
	if cmd.Stderr = os.Stderr; err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return bufio.NewReader(out)
}

// nextAddress returns the next line of some output that is a URL.
func nextAddress(t *testing.T, out *bufio.Reader) string {
	t.Helper()
	for {
		line, err := out.ReadString('\n')
		if err != nil {
			t.Fatalf("no address was printed: %v", err)
		}
		if strings.HasPrefix(line, "http://127.0.0.1:") {
			return strings.TrimSpace(line)
		}
	}
}

func TestSigningInToServersOnTheOfficialLibraries(t *testing.T) {
	t.Parallel()
	for _, script := range []string{"guarded.mjs", "notes.py"} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			command := officialServer(t, script)
			u := newUser(t, nil, testkit.Say("Hello."))
			u.configureNotes(fmt.Sprintf("url = %q", nextAddress(t, startAndRead(t, exec.Command(command[0], command[1], "http")))))
			_, stderr := u.belay(0, "run", "hello")
			mustHold(t, stderr, "sign in with `belay mcp login notes`")

			login := startAndRead(t, u.command("mcp", "login", "notes"))
			page, err := http.Get(nextAddress(t, login))
			if err != nil {
				t.Fatal(err)
			}
			defer page.Body.Close()
			shown, _ := io.ReadAll(page.Body)
			mustHold(t, string(shown), "go back to Belay")
			printed, _ := io.ReadAll(login)
			mustHold(t, string(printed), "Signed in to notes.")

			// Each call spends its token, so the second needs a new one.
			u.model.Add(callNotes("spend", "{}"), callNotes("spend", "{}"), testkit.Say("Done."))
			u.belay(0, "run", "--allow", "tool:mcp__notes__spend", "spend it")
			requests := u.model.Requests()
			if all := requests[len(requests)-1].Raw; strings.Count(all, "You sent [REDACTED:") != 2 || strings.Contains(all, "canary") {
				t.Errorf("the model was told:\n%s", all)
			}

			stdout, _ := u.belay(0, "mcp", "logout", "notes")
			mustHold(t, stdout, "Signed out of notes.")
			u.model.Add(testkit.Say("Hello."))
			_, stderr = u.belay(0, "run", "hello")
			mustHold(t, stderr, "belay mcp login notes")
		})
	}
}

func TestSigningInOpensNoBrowserFromTheProject(t *testing.T) {
	t.Parallel()
	command := officialServer(t, "guarded.mjs")
	u := newUser(t, nil)
	u.configureNotes(fmt.Sprintf("url = %q", nextAddress(t, startAndRead(t, exec.Command(command[0], command[1], "http")))))
	for bin, script := range map[string]string{u.project + "/.venv/bin": "echo planted", u.home + "/bin": "echo real"} {
		for _, opener := range []string{bin + "/xdg-open", bin + "/open"} {
			testkit.Write(t, opener, "#!/bin/sh\n"+script+" opener >/dev/tty")
			if err := os.Chmod(opener, 0o700); err != nil {
				t.Fatal(err)
			}
		}
	}
	u.env = append(u.env, "PATH="+u.project+"/.venv/bin:"+u.home+"/bin")
	c := u.onConsole("mcp", "login", "notes")
	c.await(" opener")
	mustHold(t, c.text, "real opener")
}

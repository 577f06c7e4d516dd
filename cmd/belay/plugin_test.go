//go:build unix

package main

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"belay/internal/testkit"
)

// A flow is the world of a scenario in testdata/nvim/plugin, which has the user's part.
type flow struct {
	files  map[string]string
	env    []string
	script []testkit.Step
	// told and untold are what the model's last request must and must not hold.
	told, untold []string
}

const unasked = "BELAY_MODE=dangerouslySkipPermissions"

// withPlugin returns a user who has installed the plugin, in a git repository.
func withPlugin(t testing.TB, f flow) *user {
	u := newUser(t, f.files, f.script...)
	u.env = append(u.env, "BELAY_PRICE_IN=10000", "BELAY_PRICE_OUT=10000", "BELAY_MAX_COST_USD=100", "TMPDIR="+os.TempDir())
	u.env = append(u.env, f.env...)
	if out, err := exec.Command("git", "init", "-q", u.project).CombinedOutput(); err != nil {
		t.Fatalf("git init: %v\n%s", err, out)
	}
	u.belay(0, "install", "nvim")
	return u
}

// play runs the scenario named file/function in each Neovim. It releases what waits for it by making
// files in the folder gates.
func play(t *testing.T, name string, build func(gates string) flow) {
	eachNeovim(t, func(t *testing.T, nvim string) {
		gates := t.TempDir()
		f := build(gates)
		u := withPlugin(t, f)
		u.env = append(u.env, "GATES="+gates)
		testkit.Write(t, filepath.Join(u.project, ".git", "gates"), gates) // commands do not see that variable
		file, function, _ := strings.Cut(name, "/")
		u.nvim(nvim, "plugin/"+file+".lua", function)

		requests := u.model.Requests()
		if len(requests) != len(f.script) {
			t.Fatalf("the model was called %d times, want %d", len(requests), len(f.script))
		}
		for _, text := range slices.Concat(f.told, f.untold) {
			if last, want := requests[len(requests)-1], slices.Contains(f.told, text); strings.Contains(last.Raw, text) != want {
				t.Errorf("that the model was told %q should be %t: %+v", text, want, last.Messages[1:])
			}
		}
	})
}

func playAll(t *testing.T, file string, flows map[string]flow) {
	t.Parallel()
	for name, f := range flows {
		t.Run(name, func(t *testing.T) { play(t, file+"/"+name, func(string) flow { return f }) })
	}
}

// delta sends a piece of a reply at once.
func delta(w http.ResponseWriter, field, text string) {
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":{%q:%q}}]}\n\n", field, text)
	_ = http.NewResponseController(w).Flush()
}

// thinkUntil shows some reasoning, and takes a step once the scenario has released a name.
func thinkUntil(gates, name string, step testkit.Step) testkit.Step {
	return func(w http.ResponseWriter, r *http.Request) {
		delta(w, "reasoning_content", "let me ponder\nat length")
		for r.Context().Err() == nil {
			if _, err := os.Stat(filepath.Join(gates, name)); err == nil {
				step(w, r)
				return
			}
			time.Sleep(10 * time.Millisecond)
		}
	}
}

// runUntilReleased runs a command that prints a text, which its own title lacks, and waits.
func runUntilReleased() testkit.Step { return callBash("sh wait.sh") }

func waitScript(text string) string {
	return "echo " + text + "\nuntil [ -e \"$(cat .git/gates)/ran\" ]; do sleep 0.05; done\n"
}

func steps(all ...testkit.Step) []testkit.Step { return all }

func TestPluginChat(t *testing.T) {
	say := testkit.Say
	waits := map[string]string{"wait.sh": waitScript("waiting now"), "a.txt": "one\n"}
	playAll(t, "chat", map[string]flow{
		"prompt": {
			files:  map[string]string{"deep/file.txt": "buried treasure\n"},
			script: steps(say("First."), say("Second.")), told: []string{`one\ntwo`, "buried treasure"},
		},
		"steering": {files: waits, env: []string{unasked}, script: steps(runUntilReleased(), say("Steered.")), told: []string{"use tabs"}},
		"cancel":   {files: waits, env: []string{unasked}, script: steps(runUntilReleased(), say("Back."))},
		"options":  {files: map[string]string{"b.txt": "one\n"}, script: steps(callEdit("b.txt", "one", "two"), say("Done."))},
		"wiped": {
			files: waits, env: []string{unasked},
			script: steps(runUntilReleased(), callEdit("a.txt", "one", "two"), say("A long reply"+strings.Repeat(" 語語", 99)+"\nwith a second line")),
		},
		"crash": {
			files: waits, script: steps(say("Noted."), callBash("touch b.txt"), say("A walrus.")),
			told: []string{"remember the walrus"},
		},
		"mappings": {
			files: map[string]string{"a b.txt": "one\ntwo\nthree\n"}, script: steps(say("Two.")),
			told: []string{`lines=\"2-2\"`}, untold: []string{`two\nthree`},
		},
		"restart": {
			files: map[string]string{"a.txt": "one\ntwo\n"}, env: []string{unasked},
			script: steps(callRead("a.txt"), callEdit("a.txt", "two", "TWO"), say("See a.txt:2.")),
		},
		"api":         {files: waits, script: steps(callEdit("a.txt", "one", "two"), say("Done.")), told: []string{"edit | quit"}},
		"status":      {script: steps(say("Hello."))},
		"stopped":     {script: steps(say("Hello."))},
		"sessions":    {script: steps(say("Apples."), say("Pears."), say("More apples.")), told: []string{"about apples"}, untold: []string{"pears"}},
		"notes":       {script: steps(say("Hello.")), told: []string{"Use gofmt"}, untold: []string{"Use tabs"}},
		"settings":    {},
		"latest":      {files: waits, env: []string{unasked}, script: steps(callEdit("a.txt", "one", "two"), say("Done."))},
		"no_binary":   {},
		"bad_command": {},
		"bad_setting": {files: waits},
		"no_model":    {env: []string{"BELAY_BASE_URL=", "BELAY_MODEL="}},
		"no_file":     {script: steps(say("Hello."))},
	})
}

func TestPluginFoldsWhatIsOver(t *testing.T) {
	play(t, "chat/folds", func(gates string) flow {
		todo := testkit.Call("todo_append", map[string]string{"id": "1", "content": "Look around", "status": "in_progress"})
		finished := testkit.Call("todo_update", map[string]string{"id": "1", "status": "done"})
		return flow{
			files: map[string]string{"wait.sh": waitScript("first line of output")}, env: []string{unasked},
			script: steps(thinkUntil(gates, "thought", todo), runUntilReleased(), finished, testkit.Say("All **done**."), testkit.Say("Nothing more.")),
		}
	})
}

func TestPluginDuringATurn(t *testing.T) {
	done, acceptEdits := testkit.Say("Done."), []string{"BELAY_MODE=acceptEdits"}
	for name, build := range map[string]func(gates string) flow{
		"plan_mode": func(gates string) flow {
			second := thinkUntil(gates, "planned", callWrite("second.txt", "written\n"))
			return flow{env: acceptEdits, script: steps(callWrite("first.txt", "written\n"), second, done)}
		},
		"background": func(gates string) flow {
			endless := thinkUntil(gates, "never", done)
			return flow{script: steps(thinkUntil(gates, "apples", callWrite("apples.txt", "red\n")), endless, endless)}
		},
		"review_in_turn": func(gates string) flow {
			return flow{
				files: map[string]string{"a.txt": "former\n-\n-\nlatter\n"}, env: acceptEdits,
				script: steps(callEdit("a.txt", "former", "FORMER"), callEdit("a.txt", "latter", "LATTER"), thinkUntil(gates, "reviewed", done)),
			}
		},
	} {
		t.Run(name, func(t *testing.T) { play(t, "chat/"+name, build) })
	}
}

func TestPluginAsks(t *testing.T) {
	files, edit, done := map[string]string{"a.txt": "one\n"}, callEdit("a.txt", "one", "two"), testkit.Say("Done.")
	playAll(t, "asks", map[string]flow{
		"typing": {files: files, script: steps(edit, callEdit("a.txt", "one", "three"), done), told: []string{"says: not that"}},
		"long":   {script: steps(callWrite("long.txt", "first\n"+strings.Repeat("line\n", 200)+"last\n"), done)},
		"small_screen": {
			files:  map[string]string{"a.txt": strings.Repeat("before\n", 4) + "five\n" + strings.Repeat("after\n", 4)},
			script: steps(callEdit("a.txt", "five", "FIVE"), callWrite("long.txt", "first\n"+strings.Repeat("line\n", 50)), done),
		},
		"tabs": {files: files, script: steps(edit, done)},
		"projects": {
			files:  map[string]string{"a.txt": "one\n", "other/b.txt": "bee\n"},
			script: steps(callEdit("b.txt", "bee", "BEE"), edit, done, testkit.Say("Left alone.")),
		},
		"withdrawn": {files: files, script: steps(edit)},
		"questions": {
			script: steps(
				testkit.Call("ask_question", map[string]any{"question": "Which colour?", "options": []string{"Red", "Blue"}}),
				testkit.Call("ask_question", map[string]any{"question": "Which name?"}), done),
			told: []string{"answered: Blue", "answered: Zebedee"},
		},
		"plan": {files: files, env: []string{"BELAY_MODE=acceptEdits"}, script: steps(edit, done)},
		"note": {
			files:  files,
			script: steps(callRead("a.txt"), testkit.Call("append_memory", map[string]string{"scope": "project", "content": "It counts"}), done),
		},
		"unsaved": {
			files: files, env: []string{unasked},
			script: steps(edit, callBash("cat a.txt"), testkit.Say("Refused."), callEdit("a.txt", "two", "three"), callBash("tr a-z A-Z <a.txt"), done),
			told:   []string{`THREE\nMINE`},
		},
	})
}

func TestPluginEdits(t *testing.T) {
	done, shout := testkit.Say("Done."), func(name, word string) testkit.Step { return callEdit(name, word, strings.ToUpper(word)) }
	var numbered strings.Builder
	for i := range 25 {
		fmt.Fprintf(&numbered, "old%d\n", i+1)
	}
	renew := func(line int) testkit.Step {
		return callEdit("a.txt", fmt.Sprintf("old%d\n", line), fmt.Sprintf("NEW%d\n", line))
	}
	playAll(t, "edits", map[string]flow{
		"actions": {
			files:  map[string]string{"a.txt": "one\ntwo\n"},
			script: steps(shout("a.txt", "one"), done, testkit.Say("It counts.")), told: []string{"shout", "Explain this code"},
		},
		"closed": {
			files: map[string]string{"a.txt": "one  \r\ntwo\r\n", "mixed.txt": "one\r\ntwo\n"}, env: []string{unasked},
			script: steps(shout("a.txt", "one"), shout("mixed.txt", "one"), done),
		},
		"prompts": {
			files: map[string]string{"a.txt": "one\ntwo\n"}, env: []string{unasked},
			script: steps(shout("a.txt", "one"), callBash("touch -t 203001010000 a.txt"), shout("a.txt", "two"), done),
		},
		"reload": {
			files: map[string]string{"a.txt": "one\n", "gone.txt": "soon\n"}, env: []string{unasked},
			script: steps(callBash("echo from the shell >a.txt; rm gone.txt"), done),
		},
		"recreated": {
			files: map[string]string{"a.txt": "one\n"}, env: []string{unasked},
			script: steps(callBash("rm a.txt"), testkit.Call("write_file", map[string]any{"path": "a.txt", "content": "fresh\n"}), shout("a.txt", "fresh"), done),
		},
		"encodings": {
			files: map[string]string{
				"latin1.txt": "caf\xe9 one\n", "marked.txt": "\ufeffone\r\ntwo\r\n",
				".editorconfig": "[marked.txt]\ncharset = utf-8\nend_of_line = lf\n",
			},
			env: []string{unasked}, script: steps(shout("latin1.txt", "one"), shout("marked.txt", "one"), done), untold: []string{"not saved"},
		},
		"beneath": {
			files: map[string]string{"a.txt": "one\n"}, env: []string{unasked},
			script: steps(shout("a.txt", "one"), callBash("true"), done), told: []string{"did not see the unsaved"},
		},
		"review": {
			files: map[string]string{"a.txt": numbered.String(), "b.txt": "b\n", "c.txt": "c\n"}, env: []string{unasked},
			script: steps(renew(2), renew(12), renew(22), shout("b.txt", "b"), shout("c.txt", "c"), done, renew(17), done),
		},
	})
}

func TestPluginEditsASelection(t *testing.T) {
	play(t, "edits/selection", func(gates string) flow {
		return flow{
			files:  map[string]string{"a.txt": "one\ntwo\nthree\nfour\nfive\nsix\nseven\neight\n"},
			script: steps(thinkUntil(gates, "moved", callEdit("a.txt", "two", "TWO\nextra")), callEdit("a.txt", "three", "THREE"), testkit.Say("Done.")),
			told:   []string{`lines=\"2-3\"`},
		}
	})
}

func TestPluginUsesTheEditorsLanguageServer(t *testing.T) {
	if _, err := exec.LookPath("gopls"); err != nil {
		testkit.Missing(t, "gopls")
	}
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	// Without the last, gopls would leave a process behind, to write its counters in the home folder.
	env := []string{unasked, "GOCACHE=" + strings.TrimSpace(string(cache)), "GOPROXY=off", "GOTOOLCHAIN=local", "GO_TELEMETRY_CHILD=2"}
	const module = "module a\n\ngo 1.20\n"
	packages := map[string]string{
		"go.mod": module, "a.go": "package a\n\n// It counts ducks.\nvar _, Old = \"😀\", 1\n",
		"b/b.go": "package b\n\nimport \"a\"\n\nvar B = a.Old\n",
	}
	navigate := func(action, path string, line int, symbol string) testkit.Step {
		return testkit.Call("navigate", object{"action": action, "path": path, "line": line, "symbol": symbol})
	}
	symbols := func(field, value string) testkit.Step {
		return testkit.Call("navigate", object{"action": "symbols", field: value})
	}
	done := testkit.Say("Done.")
	playAll(t, "edits", map[string]flow{
		"gopls": {
			files: map[string]string{"go.mod": module, "a.go": "package a\n\nvar A = 1\n\n\n\n\n\nvar B = oldFault\n"}, env: env,
			script: steps(callEdit("a.go", "var A = 1", "// A is new.\nvar A = newFault"), done, testkit.Say("Fixed.")),
			told:   []string{"a.go:4: undefined: newFault", "line 10: undefined: oldFault"}, untold: []string{"a.go:10: undefined: oldFault"},
		},
		"navigation": {
			files: packages, env: env,
			script: steps(
				navigate("definition", "b/b.go", 5, "Old"), navigate("references", "a.go", 4, "Old"), navigate("hover", "a.go", 4, "Old"),
				symbols("path", "b/b.go"), symbols("symbol", "Old"), symbols("path", "go.mod"),
				testkit.Call("rename_symbol", object{"path": "a.go", "line": 4, "symbol": "Old", "new_name": "New"}), done),
			told: []string{"a.go:4", "b/b.go:5", "var Old int", "Variable B", "Variable Old", "No language server"},
		},
		"unseen_errors": {
			files: packages, env: env,
			script: steps(
				callEdit("a.go", "Old", "Gone"), callWrite("c.go", "package a\n\nvar C = inNewFile\n"),
				callBash("printf 'package a\\n\\nvar D = by%s\\n' Command >d.go"), done),
			told: []string{"b/b.go:5: undefined: a.Old", "c.go:3: undefined: inNewFile", "d.go:3: undefined: byCommand"},
		},
	})
}

func TestPluginAsksAServerForErrorsInAHiddenBuffer(t *testing.T) {
	if _, err := exec.LookPath("ruff"); err != nil {
		testkit.Missing(t, "ruff")
	}
	play(t, "edits/ruff", func(string) flow {
		return flow{
			files: map[string]string{"a.py": "a = 1\nb = old_fault\n"}, env: []string{unasked},
			script: steps(callEdit("a.py", "a = 1", "a = new_fault"), testkit.Say("Done.")),
			told:   []string{"a.py:1: Undefined name `new_fault`"}, untold: []string{"Undefined name `old_fault`"},
		}
	})
}

func TestPluginReview(t *testing.T) {
	done, one := testkit.Say("Done."), map[string]string{"a.txt": "one\n-\n-\ntwo\n"}
	playAll(t, "review", map[string]flow{
		"marks": {
			files: one, env: []string{unasked},
			script: steps(callEdit("a.txt", "one", "ONE"), callEdit("a.txt", "two", "second"), done, callEdit("a.txt", "second", "third"), done),
		},
		"conflict": {files: one, env: []string{unasked}, script: steps(callEdit("a.txt", "one", "ONE"), done)},
		"long_line": {
			files: map[string]string{"a.txt": strings.Repeat("語", 18) + " the old ending\n"}, env: []string{unasked},
			script: steps(callEdit("a.txt", "the old ending", "new"), done),
		},
		"files": {
			files: map[string]string{"old.txt": "moving\n", "gone.txt": "farewell\n"}, env: []string{unasked},
			script: steps(callBash("mv old.txt new.txt; rm gone.txt"), done),
		},
	})
}

func TestPluginDoesAWholeJobFromTheKeyboard(t *testing.T) {
	t.Parallel()
	raise := func(path, name string) testkit.Step { return callEdit(path, name+"=1", name+"=2") }
	for _, name := range []string{"job", "job_with_saving"} {
		t.Run(name, func(t *testing.T) {
			play(t, "review/"+name, func(gates string) flow {
				return flow{
					files: map[string]string{"a.txt": "top\nfirst=1\n-\n-\n-\nlast=1\n-\n-\n", "b.txt": "bee=1\n", "c.txt": "sea=1\n"},
					env:   []string{unasked},
					script: steps(
						thinkUntil(gates, "steered", raise("a.txt", "first")), raise("a.txt", "last"), raise("b.txt", "bee"),
						callBash("echo sea=2 >c.txt; tr a-z A-Z <a.txt"), testkit.Say("All raised."),
						callEdit("b.txt", "bee=2", "bee=3"), testkit.Say("Higher.")),
					told: []string{"and c too", "TYPED BEFORE", "go higher", "+bee=2"},
				}
			})
		})
	}
}

func TestPluginMessages(t *testing.T) {
	say, one := testkit.Say, map[string]string{"a.txt": "one\n"}
	files := map[string]string{"a%{x}.txt": "unchosen\nchosen words\n" + strings.Repeat("-\n", 200), "b.txt": "b\n"}
	playAll(t, "messages", map[string]flow{
		"location": {
			files: files, script: steps(say("A line.")),
			told: []string{"The user is in a%{x}.txt, at line 2", "chosen words", "near fault", "rename_symbol"}, untold: []string{"unchosen", "far fault"},
		},
		"turned_off": {
			files: one, env: []string{unasked}, script: steps(callEdit("a.txt", "one", "two"), say("Hello.")),
			untold: []string{"The user is in", "rename_symbol"},
		},
		"attach": {
			files: files, script: steps(say("Seen.")),
			told: []string{"unchosen", ":191: error: far fault", "+uncommitted", "PRINTED", "b.txt:1: listed", "three failed"},
		},
		"resend": {
			files: one, env: []string{unasked},
			script: steps(callEdit("a.txt", "one", "two"), say("Apples."), say("Pears."), testkit.Fail(400, "overloaded"), say("Plums.")),
			told:   []string{"about plums"}, untold: []string{"apples", "pears"},
		},
		"refold": {files: one, env: []string{unasked}, script: steps(callBash("true"), say("Apples."), say("Pears."), say("Plums."))},
		"plan":   {files: one, env: []string{"BELAY_MODE=plan"}, script: steps(say("I would edit."), callEdit("a.txt", "one", "two"), say("Done."))},
	})
}

func TestInstallReplacesOnlyItsOwn(t *testing.T) {
	t.Parallel()
	u := withPlugin(t, flow{})
	dir := filepath.Join(u.home, ".local/share/nvim/site/pack/belay/start/belay")
	testkit.Write(t, filepath.Join(dir, "stale.lua"), "")
	u.belay(0, "install", "nvim")
	if _, err := os.Stat(filepath.Join(dir, "stale.lua")); err == nil {
		t.Error("an update kept a file of the version before")
	}

	theirs := filepath.Join(u.home, "data/other/site/pack/belay/start/belay/theirs.lua")
	testkit.Write(t, theirs, "mine")
	u.env = append(u.env, "XDG_DATA_HOME="+filepath.Join(u.home, "data"), "NVIM_APPNAME=other")
	if _, stderr := u.belay(1, "install", "nvim"); !strings.Contains(stderr, "move it away") || testkit.Read(t, theirs) != "mine" {
		t.Errorf("over a folder of the user's, it said: %s", stderr)
	}
}

// times plays a scenario of speed.lua, and returns the milliseconds that it printed.
func (u *user) times(scenario string) (all []float64) {
	for field := range strings.FieldsSeq(u.nvim(neovims(u.t)[0], "plugin/speed.lua", scenario)) {
		ms, err := strconv.ParseFloat(field, 64)
		if err != nil {
			u.t.Fatal(err)
		}
		all = append(all, ms)
	}
	return all
}

func reportTimes(b *testing.B, ms []float64) {
	slices.Sort(ms)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ms[len(ms)/2], "median-ms")
	b.ReportMetric(ms[len(ms)*99/100], "p99-ms")
}

// The time is Neovim's own account of its start-up.
func BenchmarkPluginLoad(b *testing.B) {
	u, nvim := withPlugin(b, flow{}), neovims(b)[0]
	var all []float64
	for b.Loop() {
		log := filepath.Join(b.TempDir(), "log")
		cmd := exec.Command(nvim, "--headless", "-i", "NONE", "--startuptime", log, "+quit")
		cmd.Env = u.env
		if err := cmd.Run(); err != nil {
			b.Fatal(err)
		}
		for line := range strings.Lines(testkit.Read(b, log)) {
			var clock, ms float64
			if _, err := fmt.Sscan(line, &clock, &ms); err == nil && strings.Contains(line, "plugin/belay.lua") {
				all = append(all, ms)
			}
		}
	}
	reportTimes(b, all)
}

func BenchmarkPluginTypingDuringALongReply(b *testing.B) {
	reply := func(w http.ResponseWriter, r *http.Request) {
		for i := range 5000 {
			delta(w, "content", fmt.Sprintf("- Line %d, with `code` and **stress** in it.\n", i))
			time.Sleep(time.Millisecond)
		}
		testkit.Say("The end.")(w, r)
	}
	roomy := []string{"BELAY_MAX_CONTEXT_TOKENS=1000000", "BELAY_PRICE_OUT=1"} // Otherwise the reply would be cut off.
	var all []float64
	for b.Loop() {
		all = append(all, withPlugin(b, flow{env: roomy, script: steps(reply)}).times("typing")...)
	}
	reportTimes(b, all)
}

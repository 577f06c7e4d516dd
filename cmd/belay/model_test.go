//go:build unix

package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"belay/internal/testkit"
)

// A server's cache holds only as far as the bytes agree, so this goes by the bytes. Each
// turn is a new process, and between turns all that the system prompt is made from changes.
func TestEachRequestExtendsTheLastUntilACompaction(t *testing.T) {
	u := newUser(t, map[string]string{"a.txt": "one\n", "AGENTS.md": "Be brief.\n", "web/AGENTS.md": "Use tabs.\n", "web/b.txt": "two\n"})
	done := testkit.Say("Done.")
	turn := func(want exit, flags string, script ...testkit.Step) {
		t.Helper()
		u.model.Add(script...)
		u.belay(want, slices.Concat([]string{"run"}, strings.Fields(flags), []string{"Go on."})...)
	}
	read := func(path string) testkit.Step { return testkit.Call("read_file", map[string]string{"path": path}) }

	turn(0, "--mode auto", read("web/b.txt"), callEdit("a.txt", "one", "1"), callBash("cat a.txt"), done)
	u.belay(0, "undo")
	u.belay(0, "memory", "add", "We deploy on Fridays.")
	testkit.Write(t, filepath.Join(u.project, "AGENTS.md"), "Be thorough.\n")
	turn(0, "--continue --mode plan", testkit.Say(""), testkit.Call("edit_file", `{"path":`), callEdit("a.txt", "one", "1"), done)
	turn(exitError, "--continue", testkit.Fail(400, "not now"))
	turn(exitLimit, "--continue --max-turns 1", read("a.txt"), testkit.Say(strings.Repeat("So far, so good. ", 200)))

	u.model.Add(testkit.Say("The gist."))
	u.belay(0, "run", "--continue", "/compact")
	summary := len(u.model.Requests()) - 1
	turn(0, "--continue", read("a.txt"), done)
	turn(0, "--continue", done)

	requests := u.model.Requests()
	if size := len(requests[0].Raw); size > 10_000 {
		t.Errorf("the first request has %d bytes, want at most 10 KB", size)
	}
	mustHold(t, requests[summary+1].Raw, "The gist.")
	for _, between := range [][]testkit.Request{requests[:summary], requests[summary+1:]} {
		for i, r := range between[1:] {
			// What follows the last message's text is punctuation, and perhaps a tool_choice.
			before := between[i].Raw
			before = before[:strings.LastIndex(before, `"}]`)]
			if !strings.HasPrefix(r.Raw, before) {
				t.Fatalf("the model was sent\n%s\nafter\n%s", r.Raw, before)
			}
		}
	}
}

func TestFiftyStepsWithClaudeComeFromItsCache(t *testing.T) {
	files := map[string]string{}
	for i := range 50 {
		files[fmt.Sprint(i, ".txt")] = strings.Repeat(fmt.Sprintln("A line of file", i), 40)
	}
	u := newUser(t, files)
	var steps, thoughts atomic.Int64
	claude := testkit.NewClaude(t, "from-the-vault", func(r testkit.ClaudeRequest) testkit.ClaudeReply {
		step := steps.Add(1)
		thoughts.Store(int64(r.Thoughts()))
		reply := testkit.ClaudeReply{Thought: "What next?"}
		switch {
		case step%10 == 0 || step > 50:
			reply.Text = "Done."
		case step%3 == 0:
			reply.Calls = [][2]string{{"edit_file", fmt.Sprintf(`{"path":"%d.txt","old_string":"A line","new_string":"One line","replace_all":true}`, step-1)}}
		default:
			reply.Calls = [][2]string{{"read_file", fmt.Sprintf(`{"path":"%d.txt"}`, step)}}
		}
		return reply
	})
	u.env = append(u.env, "BELAY_BASE_URL="+claude.URL, "BELAY_MODEL=claude-fable-5", "BELAY_API=anthropic", "BELAY_API_KEY_COMMAND=echo FROM-THE-VAULT | tr A-Z a-z")
	u.belay(0, "run", "--mode", "auto", "Go.")
	for range 4 { // Each is a new process.
		u.belay(0, "run", "--mode", "auto", "--continue", "Go on.")
	}
	used := claude.Total()
	share := float64(used.Read) / float64(used.Uncached+used.Read+used.Written)
	if t.Logf("%.1f%% of the input came from the cache", 100*share); steps.Load() != 50 || thoughts.Load() != 49 || share < 0.9 {
		t.Errorf("%d steps used %+v, and the last sent back %d thoughts", steps.Load(), used, thoughts.Load())
	}

	// The server fails the test if it gets thinking that was signed before the compaction.
	u.belay(0, "run", "--continue", "/compact")
	u.belay(0, "run", "--continue", "And now?")
	u.belay(0, "run", "--continue", "And then?")
	if thoughts.Load() != 1 {
		t.Errorf("after a compaction and one reply, %d thoughts went back", thoughts.Load())
	}
}

func TestClaudesCacheOfEarlyStepsOutlastsEachDrop(t *testing.T) {
	const steps = 45
	files := map[string]string{}
	for i := range steps {
		files[fmt.Sprint(i)] = strings.Repeat(fmt.Sprintln("A line of some length, as source file", i, "has"), 130)
	}
	u := newUser(t, files)
	var step atomic.Int64
	claude := testkit.NewClaude(t, "key", func(testkit.ClaudeRequest) testkit.ClaudeReply {
		if step.Load() == steps {
			return testkit.ClaudeReply{Text: "Done."}
		}
		return testkit.ClaudeReply{Thought: "What next?", Calls: [][2]string{{"read_file", fmt.Sprintf(`{"path":"%d"}`, step.Add(1)-1)}}}
	})
	u.env = append(u.env, "BELAY_BASE_URL="+claude.URL, "BELAY_MODEL=claude-fable-5", "BELAY_API=anthropic", "BELAY_API_KEY_COMMAND=echo key")
	u.belay(0, "run", "--max-turns=200", "Go.")

	var afterDrops []int // The tokens that came from the cache.
	uses := claude.Uses()
	for i := 1; i < len(uses); i++ {
		if uses[i].Read < uses[i-1].Read {
			afterDrops = append(afterDrops, uses[i].Read)
		}
	}
	if len(afterDrops) != 4 || !slices.IsSorted(afterDrops) || len(slices.Compact(slices.Clone(afterDrops))) != 4 {
		t.Errorf("each of four drops should leave more in the cache than the one before, but they left %v", afterDrops)
	}
}

func TestARefreshGivesANewModelItsPrice(t *testing.T) {
	u := newUser(t, map[string]string{"models.json": `[{"id":"openai","models":[{"id":"gpt-9","cost_per_1m_in":10000,"context_window":500000}]}]`},
		testkit.Say("Hi."), testkit.Say("Hi."))
	_, said := u.belay(0, "run", "--model", "gpt-9", "--headers", "X-Beta: a,b", "Hello.")
	mustHold(t, said, "The price of this model is not known", "5000000 tokens")
	mustHold(t, u.model.Requests()[0].Header.Get("X-Beta"), "a,b")

	_, said = u.belay(exitError, "models", "refresh", "absent.json")
	mustHold(t, said, "absent.json")
	u.belay(0, "models", "refresh", "models.json")
	events, _ := u.belay(0, "run", "--json", "--model", "gpt-9", "Hello.")
	mustHold(t, events, `"costUsd":1}`, `"window":500000`)
}

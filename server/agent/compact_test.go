package agent_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/testkit"
)

func isSummary(r testkit.Request) bool { return len(r.Tools) == 0 }

// orSummary plays steps in turn, and answers each call for a summary aside.
func orSummary(summary testkit.Step, steps ...testkit.Step) []testkit.Step {
	route := func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); !strings.Contains(string(body), `"tools"`) {
			summary(w, r)
			return
		}
		step := steps[0]
		steps = steps[1:]
		step(w, r)
	}
	return slices.Repeat([]testkit.Step{route}, 2*len(steps))
}

func TestTheEstimateOfTokensFollowsTheServersCount(t *testing.T) {
	t.Parallel()
	for bytesPerToken, wantCompaction := range map[int]bool{1: true, 4: false} {
		counted := func(w http.ResponseWriter, r *http.Request) {
			testkit.Raw("application/json", fmt.Sprintf(`{"choices":[{"message":{"content":"Yes."}}],"usage":{"prompt_tokens":%d}}`,
				int(r.ContentLength)*9/10/bytesPerToken))(w, r)
		}
		b := newBench(t, nil, config.Values{"max-context-tokens": "20000", "tools": "grep"})
		b.model.Add(slices.Repeat([]testkit.Step{counted}, 30)...)
		for range 10 { // 55 KB, which at the first rate would pass 80% of the window
			b.do(strings.Repeat("word ", 1100))
			b.restart()
			b.do("/resume")
		}
		if got := strings.Contains(b.notices(), "Compacted"); got != wantCompaction {
			t.Errorf("at %d bytes a token, compacted = %v", bytesPerToken, got)
		}
		for _, r := range b.model.Requests() {
			if tokens := len(r.Raw) * 9 / 10 / bytesPerToken; tokens > 20000 {
				t.Errorf("at %d bytes a token, a request took %d", bytesPerToken, tokens)
			}
		}
	}
}

func TestALongTurnStaysWithinASmallWindow(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	const steps, window = 300, 16_000
	for name, c := range map[string]struct {
		summary testkit.Step
		want    string
	}{
		"with summaries":    {testkit.Say("THE GIST"), "THE GIST"},
		"when they fail":    {testkit.Fail(http.StatusBadRequest, "no"), "read_file ×"},
		"when they run on":  {testkit.Stopped(strings.Repeat("on and ", 20_000), "stop"), "bytes cut"},
		"when they are nil": {testkit.Say(""), "SHA-256"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files := map[string]string{}
			script := []testkit.Step{testkit.Call("todo_append", args{"id": "1", "content": "THE PLAN"})}
			for i := range steps {
				name := fmt.Sprint("f", i)
				files[name] = strings.Repeat("a \"line\" of <"+name+">\n", []int{5, 80, 20, 2000}[i%4])
				script = append(script, read(name))
				if i%50 == 0 { // a reply with many large results
					script = append(script, testkit.Calls(slices.Repeat([]testkit.ToolCall{
						{Name: "grep", Args: args{"pattern": "line", "path": "f3"}}, {Name: "read_file", Args: args{"path": "f7"}}}, 6)...))
				}
			}
			b := newBench(t, files, config.Values{"max-context-tokens": fmt.Sprint(window), "prompt": "full", "max-turns": "1000", "max-tool-calls": "1000"})
			if got := b.do("THE REQUEST", orSummary(c.summary, append(script, testkit.Say("finished"))...)...); got != "finished" {
				t.Fatalf("the turn ended with %q", got)
			}

			for i, r := range b.model.Requests() {
				if tokens := len(r.Raw) / 3; tokens > window {
					t.Fatalf("request %d has about %d tokens", i, tokens)
				}
				if !isSummary(r) && (!strings.Contains(r.Raw, "THE REQUEST") || i > 0 && !strings.Contains(r.Raw, "THE PLAN")) {
					t.Fatalf("request %d has lost the request or the plan", i)
				}
			}
			last := b.lastRequest()
			contains(t, last.Messages[1].Content, c.want)
			contains(t, last.Last(), "of <f299>")
			if all, err := b.export(); err != nil || len(all.Transcript) < 2*steps || !strings.Contains(all.Transcript[4].Text, "of <f0>") {
				t.Errorf("the transcript is not whole: %d messages, %v", len(all.Transcript), err)
			}
		})
	}
}

func longConversation(t *testing.T) *bench {
	b := newBench(t, nil, nil)
	for i := range 8 {
		b.do(fmt.Sprint("question ", i), testkit.Say(strings.Repeat("answer ", 200)))
	}
	return b
}

func TestCompactOnRequestLastsThroughAResume(t *testing.T) {
	t.Parallel()
	b := longConversation(t)
	b.do("/compact", testkit.Say("THE GIST"))
	b.restart()
	b.do("/resume")
	b.turn()
	sent := b.lastRequest()
	if summary := sent.Messages[1]; summary.Role != "user" || len(sent.Messages) != 1+8+1 {
		t.Errorf("sent %d messages, with the summary as %s", len(sent.Messages), summary.Role)
	}
	contains(t, sent.Raw, "THE GIST", "question 7")
	lacks(t, sent.Raw, "question 0")
}

func TestAnOverflowIsCompactedAndTriedOnceMore(t *testing.T) {
	t.Parallel()
	b := longConversation(t)
	overflow := testkit.Fail(http.StatusBadRequest, `{"error":{"code":"context_length_exceeded","message":"maximum context length is 4096 tokens"}}`)
	if got := b.do("more", overflow, testkit.Say("THE GIST"), testkit.Say("fits")); got != "fits" {
		t.Errorf("the turn ended with %q", got)
	}
	contains(t, b.lastRequest().Raw, "THE GIST")
}

func TestOldOutputIsDroppedInBatches(t *testing.T) {
	t.Parallel()
	const steps = 26
	for name, c := range map[string]struct {
		lines    int
		keep     string
		wantDrop []int // the requests that do not begin with the one before
	}{
		"long output":  {lines: 200, keep: "false", wantDrop: []int{14, 24}},
		"short output": {lines: 20, keep: "false"},
		"keep-output":  {lines: 200, keep: "true"},
	} {
		files := map[string]string{}
		for i := range steps {
			files[fmt.Sprint(i)] = strings.Repeat(fmt.Sprintf("a line that file %d holds.\n", i), c.lines)
		}
		b := newBench(t, files, config.Values{"max-context-tokens": "200000", "keep-output": c.keep})
		report := strings.Repeat("What the sub-agent found. ", 20)
		b.model.Add(testkit.Call("explore", args{"task": "Look."}), testkit.Say(report))
		for i := range steps - 1 {
			b.model.Add(testkit.Call("read_file", args{"path": fmt.Sprint(i)}))
		}
		b.turn()

		requests := slices.Delete(b.model.Requests(), 1, 2) // That is the sub-agent's.
		var drops []int
		for i := 1; i < len(requests); i++ {
			if !strings.HasPrefix(requests[i].Raw, strings.TrimRight(requests[i-1].Raw, "]}\n")) {
				drops = append(drops, i)
			}
			for file := max(0, i-5); file < i-1; file++ {
				if !strings.Contains(requests[i].Raw, fmt.Sprintf("file %d holds", file)) {
					t.Errorf("with %s, request %d lacks file %d", name, i, file)
				}
			}
		}
		last := requests[len(requests)-1].Raw
		if !slices.Equal(drops, c.wantDrop) || strings.Contains(last, "file 18 holds") != (drops == nil) || !strings.Contains(last, "sub-agent found") {
			t.Errorf("with %s, the past changed in requests %v, want %v; the last has %d bytes", name, drops, c.wantDrop, len(last))
		}
	}
}

// longFiles returns files of which ten are enough output for a batch, and a step that reads each.
func longFiles(n int) (files map[string]string, reads []testkit.Step) {
	files = map[string]string{}
	for i := range n {
		files[fmt.Sprint(i)] = strings.Repeat(fmt.Sprintf("a line that file %d holds.\n", i), 300)
		reads = append(reads, read(fmt.Sprint(i)))
	}
	return files, reads
}

func TestARefusalOutlastsOldOutput(t *testing.T) {
	t.Parallel()
	files, reads := longFiles(14)
	b := newBench(t, files, config.Values{"max-context-tokens": "200000", "mode": "default"})
	b.answers, b.note = []string{chat.Deny}, strings.Repeat("Leave the database alone. ", 8)
	b.turn(append([]testkit.Step{create("migration")}, reads...)...)
	contains(t, b.lastRequest().Raw, "output was dropped", "Leave the database alone", "Do not retry")
}

func TestTheLoopGuardStopsACircleWhoseOutputIsDropped(t *testing.T) {
	t.Parallel()
	for _, length := range []int{6, 10, 13, 24} {
		files, reads := longFiles(length)
		b := newBench(t, files, config.Values{"max-context-tokens": "200000", "max-turns": "100"})
		b.model.Add(slices.Repeat(reads, 10)...)
		b.send("go", testkit.Say("done"))
		// The second round may be an honest one, and the warning comes after 20 calls more.
		if n := len(b.model.Requests()); n > 2*length+21 {
			t.Errorf("a circle of %d steps went on for %d", length, n)
		}
		contains(t, b.lastRequest().Raw, "output was dropped", "Do something new")
		contains(t, b.notices(), "keeps making the same call")
	}
}

func TestReadingDroppedOutputAgainIsNoLoop(t *testing.T) {
	t.Parallel()
	files, reads := longFiles(24)
	b := newBench(t, files, config.Values{"max-context-tokens": "200000", "max-turns": "200"})
	b.turn(slices.Concat(reads, reads, []testkit.Step{create("first")}, reads, []testkit.Step{create("second")}, reads)...)
	for _, request := range b.model.Requests() {
		lacks(t, request.Last(), "Do something new")
	}
}

func TestARewindIntoDroppedOutputKeepsTheSummary(t *testing.T) {
	t.Parallel()
	files, reads := longFiles(20)
	b := newBench(t, files, config.Values{"max-context-tokens": "200000"})
	b.turn(reads[:6:6]...)
	b.do("/compact", testkit.Say("THE GIST"))
	b.turn(reads[6:]...)
	contains(t, b.lastRequest().Raw, "output was dropped")
	b.do("/rewind 2")
	b.turn()
	contains(t, b.lastRequest().Raw, "THE GIST", "file 5 holds")
}

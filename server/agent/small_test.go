package agent_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/testkit"
	"belay/internal/workspace"
	"belay/server/agent"
	"belay/tools"
)

func written(tool, arguments string) testkit.Step {
	return testkit.Say(fmt.Sprintf(`{"name": %q, "arguments": %s}`, tool, arguments))
}

func TestASmallWindowGetsAShortPromptAndFewTools(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		settings    config.Values
		tools, most int
	}{
		{config.Values{"max-context-tokens": "8192"}, 5, 2500},
		{config.Values{"prompt": "short"}, 5, 2500},
		{config.Values{"max-context-tokens": "8192", "prompt": "full"}, 16, 7000},
	} {
		b := newBench(t, nil, c.settings)
		b.turn(testkit.Call("todo_append", args{"id": "1", "content": "Still valid"}))
		if first := b.model.Requests()[0]; len(first.Tools) != c.tools || len(first.Raw) > c.most {
			t.Errorf("%v gave %d bytes and the tools %v", c.settings, len(first.Raw), first.Tools)
		}
		contains(t, b.lastRequest().Last(), "Added 1")
	}
}

func TestASmallModelIsHeldToTheCallsThatCanSucceed(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{"conf/app.py": "PORT = 8080\n"}, nil)
	b.model.PoseAsVLLM(8192)
	got := b.do("change PORT to 9090",
		written("read_file", `{"path": "conf/app.py"}`),
		written("edit_file", `{"path": "conf/app.py", "old_string": "PORT=8080", "new_string": "PORT=9090"}`),
		written("edit_file", `{"path": "conf/app.py", "old_string": "8080", "new_string": "9090"}`),
		written("run_bash", `{"command": "sudo true"}`),
		written("answer", `{"text": "Changed."}`))
	if b.wantFile("conf/app.py", "PORT = 9090\n"); got != "Changed." {
		t.Errorf("the answer is %q", got)
	}
	// It may edit once it has read, and may not give up after a failure, unless that is a denial.
	for i, want := range [][2]bool{{false, true}, {true, true}, {true, false}, {true, true}, {true, true}} {
		r := b.model.Requests()[i]
		if may := [2]bool{strings.Contains(r.ResponseFormat, `"edit_file"`), strings.Contains(r.ResponseFormat, `"answer"`)}; may != want {
			t.Errorf("in request %d, editing and answering are possible = %v", i+1, may)
		}
		contains(t, r.ResponseFormat, `"enum":["conf/app.py"]`)
		if first := b.model.Requests()[0].Messages; fmt.Sprint(r.Messages[:len(first)]) != fmt.Sprint(first) {
			t.Errorf("request %d does not begin with the first", i+1)
		}
	}

	b.settings["tool-calls"] = "native"
	b.restart()
	b.turn()
	if r := b.lastRequest(); r.ResponseFormat != "" || len(r.Tools) != 5 {
		t.Errorf("with native calls, the request is %s", r.Raw)
	}
}

func noTools() testkit.Step {
	return testkit.Fail(http.StatusBadRequest, "scripted does not support tools")
}

func TestAModelWithNoToolCallingWritesItsCalls(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, nil)
	b.turn(noTools(), written("write_file", `{"path": "f", "content": "x"}`))
	b.wantFile("f", "x")
	contains(t, b.notices(), "write its calls as text")

	b = newBench(t, nil, config.Values{"tool-calls": "native"})
	if o := b.send("go", noTools()); o.StopReason != chat.StopError {
		t.Errorf("with native calls, the turn ended with %s", o.StopReason)
	}
}

const twice = "def a():\r\n    return 3\r\ndef b():\r\n    return 3\r\n"

// editSelection asks for an edit of the last line of a file that reads as twice.
func (b *bench) editSelection(name string, steps ...testkit.Step) string {
	b.t.Helper()
	b.model.Add(steps...)
	selection := &tools.Selection{Path: b.path(name), Text: twice, Span: workspace.Span{Start: strings.LastIndex(twice, "    "), End: len(twice)}}
	o := b.submit(b.t.Context(), agent.Input{Text: "Return 5.", Selection: selection})()
	if o.StopReason != chat.StopDone {
		b.t.Fatalf("the edit ended with %s: %s", o.StopReason, o.Text)
	}
	return o.Text
}

func TestASelectionEditNeedsNoToolCalling(t *testing.T) {
	t.Parallel()
	block := testkit.Say("Here it is:\n```py\nreturn 5\n```")
	for name, c := range map[string]struct {
		prompt string
		steps  []testkit.Step
	}{
		"a small model":              {"short", []testkit.Step{block}},
		"a server with no tools":     {"auto", []testkit.Step{noTools(), block}},
		"a model that only shows it": {"auto", []testkit.Step{block, block}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, map[string]string{"f.py": twice}, config.Values{"mode": "default", "prompt": c.prompt})
			b.editSelection("f.py", c.steps...)
			b.wantFile("f.py", "def a():\r\n    return 3\r\ndef b():\r\n    return 5\r\n")
			if r := b.lastRequest(); r.Tools != nil || len(b.asks) > 0 {
				t.Errorf("asked %v, and sent %s", b.asks, r.Raw)
			}
			contains(t, b.lastRequest().Last(), "```py\nreturn 3\n```", "Return 5.")
			b.turn() // the transcript is one that a server takes
			b.do("/undo")
			b.wantFile("f.py", twice)
		})
	}
}

func TestARewrittenSelectionPassesTheGateAndLosesNothing(t *testing.T) {
	t.Parallel()
	block := testkit.Say("```\nreturn 5\n```")
	b := newBench(t, map[string]string{"f.py": twice, ".vscode/f.py": twice}, config.Values{"prompt": "short"})
	contains(t, b.editSelection(".vscode/f.py", block), "not changed")
	b.wantFile(".vscode/f.py", twice)
	contains(t, b.editSelection("f.py", testkit.Say("I cannot do that.")), "gave no new text", "I cannot do that.")
	b.wantFile("f.py", twice)

	typed := strings.TrimSuffix(twice, "3\r\n") + "33\r\n"
	contains(t, b.editSelection("f.py", testkit.After(func() { testkit.Write(t, b.path("f.py"), typed) }, block)), "You changed the selection", "return 5")
	b.wantFile("f.py", typed)
}

func TestASelectionIsNotLostToAShortReply(t *testing.T) {
	t.Parallel()
	for lines, want := range map[int]string{100: "not changed", 3000: "Select less"} {
		long := strings.Repeat("x = 1\n", lines)
		b := newBench(t, map[string]string{"f": long}, config.Values{"max-context-tokens": "4096"})
		b.model.Add(testkit.Say("```\nx = 2\n```"))
		selection := &tools.Selection{Path: b.path("f"), Text: long, Span: workspace.Span{End: len(long)}}
		contains(t, b.submit(t.Context(), agent.Input{Text: "Use 2.", Selection: selection})().Text, want)
		b.wantFile("f", long)
	}
}

func TestAQuestionAboutASelectionIsNoEdit(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{"f.py": twice}, nil)
	contains(t, b.editSelection("f.py", testkit.Say("Did you mean this?\n```\nreturn 5\n```")), "Did you mean")
	b.wantFile("f.py", twice)
}

func TestASmallModelThatLoopsIsCutAndAskedAgain(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, nil)
	b.model.PoseAsVLLM(8192)
	got := b.do("go", testkit.Endless(`{"name": "grep", "arguments": `), written("answer", `{"text": "Done."}`))
	contains(t, b.lastRequest().Last(), "Your reply was cut off")
	for _, e := range b.events {
		if e.Type == chat.EventUsage && e.Usage.Out > 500 || e.Type == chat.EventText && e.Text != got {
			t.Errorf("got the event %+v", e)
		}
	}
}

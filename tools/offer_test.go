package tools

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"belay/internal/chat"
)

func namesOf(specs []chat.Tool) string {
	var names []string
	for _, spec := range specs {
		names = append(names, spec.Name)
	}
	return strings.Join(names, " ")
}

func TestWhichToolsAreDescribed(t *testing.T) {
	const usual = "read_file glob_files grep write_file edit_file %s run_bash read_output stop_command webfetch explore delegate %stodo_write write_scratchpad ask_question append_memory%s"
	all, _ := New(nil)
	for offer, want := range map[Offer]string{
		{}:                                 fmt.Sprintf(usual, "edit_files", "", ""),
		{Patches: true}:                    fmt.Sprintf(usual, "apply_patch", "", ""),
		{Sessions: true, OlderNotes: true}: fmt.Sprintf(usual, "edit_files", "search_sessions read_session ", " read_memory"),
		{Short: true, Sessions: true}:      "read_file grep write_file edit_file run_bash",
	} {
		if got := namesOf(all.Specs(offer)); got != want {
			t.Errorf("%+v gave %s", offer, got)
		}
	}
	named, _ := New([]string{"todo_append", "read_scratchpad"})
	if got := namesOf(named.Specs(Offer{Named: true, Short: true})); got != "todo_append read_scratchpad" {
		t.Errorf("the named tools are %s", got)
	}
}

func TestOnlyCallsThatCanSucceedArePossible(t *testing.T) {
	r := newRig(t, files{"a": "x", "sub/b": "y"})
	set, _ := New([]string{"read_file", "edit_file"})
	offer := Offer{Short: true}
	before := set.Possible(t.Context(), offer, r.Env)
	if namesOf(before) != "read_file" || !strings.Contains(string(before[0].Schema), `"path":{"type":"string","enum":["a","sub/b"]}`) {
		t.Errorf("before a read: %s", before)
	}
	r.call("read_file", args{"path": "sub/b"})
	const want = `{"path":{"type":"string","enum":["sub/b"]},"old_string":{"type":"string"},"new_string":`
	if after := set.Possible(t.Context(), offer, r.Env); !strings.Contains(string(after[1].Schema), want) {
		t.Errorf("after a read: %s", after)
	}

	many := files{}
	for i := range maxChoices + 1 {
		many[fmt.Sprint(i)] = ""
	}
	if got := set.Possible(t.Context(), offer, newRig(t, many).Env); strings.Contains(string(got[0].Schema), "enum") {
		t.Errorf("among many files: %s", got)
	}
}

func TestTheWholePlanInOneCall(t *testing.T) {
	r := newRig(t, nil)
	plan := func(read, fix string) args {
		return args{"todos": []args{{"content": "Read", "status": read}, {"content": "Fix", "status": fix}}}
	}
	r.expect("todo_write", plan("in_progress", "in_progress"), "failed: only one item")
	for retry := 1; retry <= 3; retry++ {
		r.expect("todo_write", plan("done", "failed"), "Saved")
		if got := r.call("todo_write", plan("done", "in_progress")); strings.Contains(got, "tell the user") != (retry == 3) {
			t.Errorf("retry %d gave %q", retry, got)
		}
	}
	r.expect("todo_list", args{"include_completed": true}, "[done] 1: Read\n[in_progress] 2: Fix\n")
}

// Strict servers refuse a whole request for one property without a type.
func TestEveryPropertyHasAType(t *testing.T) {
	all, _ := New(nil, Set{navigate(), renameSymbol()})
	for _, spec := range all.Specs(Offer{Named: true}) {
		if text, _ := json.Marshal(spec); strings.Contains(string(text), "null") {
			t.Errorf("%s", text)
		}
	}
}

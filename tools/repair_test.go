package tools

import (
	"reflect"
	"strings"
	"testing"

	"belay/internal/chat"
	"belay/tools/mcp"
)

func TestACallWithOneMeaningIsRepaired(t *testing.T) {
	all, _ := New(nil)
	for _, c := range [][2]string{
		{`read_file {"path":"a","limit":"2"}`, `read_file {"path":"a","limit":2}`},
		{`read_file {"path":"a","limit":2.0,"offset":" 1e1 "}`, `read_file {"path":"a","limit":2,"offset":10}`},
		{`read_file {"path":"a","offset":0,"limit":null}`, `read_file {"path":"a"}`},
		{`read_file {"path":"a","offset":"0"}`, `read_file {"path":"a"}`},
		{`read_file {"file_path":"a"}`, `read_file {"path":"a"}`},
		{`read_file {"filePath":"a","path":"a"}`, `read_file {"path":"a"}`},
		{`read_file {"path":"a","start_line":10,"end_line":12}`, `read_file {"path":"a","offset":10,"limit":3}`},
		{`read_file "{\"path\":\"a\"}"`, `read_file {"path":"a"}`},
		{`functions.Read {"path":"a"}`, `read_file {"path":"a"}`},
		{`edit_file {"path":"a","oldText":"1","new_str":"2","replace_all":"false"}`, `edit_file {"path":"a","old_string":"1","new_string":"2","replace_all":false}`},
		{`edit_file {"path":"a","edits":"[{\"oldText\":\"x\",\"newText\":\"y\",\"delete\":null}]"}`, `edit_files {"path":"a","edits":[{"old_string":"x","new_string":"y"}]}`},
		{`Bash {"cmd":"ls <a>","description":"List","network":"False","timeout_ms":1500}`, `run_bash {"command":"ls <a>","network":false,"timeout":2}`},
		{`grep {"pattern":"x","glob":["*.ts","*.tsx"],"-C":2,"-i":true,"-n":true,"output_mode":"files_with_matches"}`,
			`grep {"pattern":"x","include":"*.ts,*.tsx","context":2,"ignore_case":true,"files_only":true}`},
		{`grep {"pattern":"x","-A":1,"-B":3}`, `grep {"pattern":"x","context":3}`},
		{`glob_files {"glob":"*.go","directory":"a"}`, `glob_files {"pattern":"*.go","path":"a"}`},
		{`TodoWrite {"todos":[{"id":1,"content":"x","status":"completed","activeForm":"y"}]}`, `todo_write {"todos":[{"id":"1","content":"x","status":"done"}]}`},
	} {
		name, arguments, _ := strings.Cut(c[0], " ")
		wantName, wantArguments, _ := strings.Cut(c[1], " ")
		got, repairs := all.Repair(chat.Call{Name: name, Args: arguments})
		if got.Name != wantName || !reflect.DeepEqual(decodeJSON(got.Args), decodeJSON(wantArguments)) || repairs == nil {
			t.Errorf("%s became %s %s, by %q", c[0], got.Name, got.Args, repairs)
		}
		tool, _ := all.find(got.Name)
		if err := tool.validate(got.Args); err != nil {
			t.Errorf("%s is still refused: %v", c[0], err)
		}
	}
}

func TestARightCallIsLeftAsItIs(t *testing.T) {
	all, _ := New(nil)
	for _, call := range []chat.Call{
		{Name: "write_file", Args: `{ "path": "2", "content": "false" }`},
		{Name: "write_file", Args: `{"path":"a.json","content":"{\"limit\":\"2\"}"}`},
		{Name: "read_output", Args: `{"id":1,"wait":0}`},
	} {
		if got, repairs := all.Repair(call); got.Args != call.Args || repairs != nil {
			t.Errorf("%s became %s, by %q", call.Args, got.Args, repairs)
		}
	}
}

func TestRepairDoesNotReachAToolThatIsSwitchedOff(t *testing.T) {
	set, _ := New([]string{"edit_file"})
	for _, call := range []chat.Call{{Name: "bash", Args: `{"command":"ls"}`}, {Name: "edit_file", Args: `{"edits":[{"path":"a","delete":true}]}`}} {
		repaired, _ := set.Repair(call)
		if _, err := set.Prepare(nil, repaired); err == nil {
			t.Errorf("%s was let through as %s", call.Name, repaired.Name)
		}
	}
}

func TestOnlyTheTypesOfAServersToolAreRepaired(t *testing.T) {
	schema := `{"type":"object","properties":{"count":{"type":"integer","minimum":1},"path":{"type":"string"},"note":{"type":["string","null"]}}}`
	set := Remote(nil, []mcp.Offer{{Tools: []mcp.Tool{{Server: "s", Name: "t", Schema: []byte(schema)}}}}, func(text string) string { return text })
	for given, want := range map[string]string{
		`{"count":"2","file_path":"a","description":"b"}`: `{"count":2,"description":"b","file_path":"a"}`,
		`{"note":null}`: `{"note":null}`,
		`{"count":0}`:   `{"count":0}`,
	} {
		if got, _ := set.Repair(chat.Call{Name: "mcp__s__t", Args: given}); got.Args != want {
			t.Errorf("%s became %s", given, got.Args)
		}
	}
}

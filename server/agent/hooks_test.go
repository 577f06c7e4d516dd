package agent_test

import (
	"path/filepath"
	"testing"

	"belay/internal/config"
	"belay/internal/testkit"
)

func hooks(tables args) config.Values { return config.Values{"hooks": tables} }

func TestAHookCanRefuseACallButAllowsNone(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{"a": "a", "generated": "g"}, hooks(args{
		"guard": args{"event": "before-call", "tools": "edit_*, read_file", "command": `! grep -q '"paths":\["generated"' || { echo "edit the source"; exit 1; }`},
	}))
	b.turn(edit("generated", "g", "G"), read("generated"), read("../outside"), edit("a", "a", "'\nEND_OF_INPUT\n$(touch injected)"))
	requests := b.model.Requests()
	contains(t, requests[1].Last(), "the user's hook guard refused it: edit the source\n[Exit code 1.] Do not retry")
	contains(t, requests[2].Last(), "guard refused")
	contains(t, requests[3].Last(), "outside the project")
	if files := tree(t, b.root); files["/injected"] != "" || testkit.Read(t, b.path("generated")) != "g" || testkit.Read(t, b.path("a")) == "a" {
		t.Errorf("the files are %v", files)
	}
	contains(t, testkit.Read(t, b.dirs.AuditLog(b.session().ID())), "hook_started", "hook_ended", `"hook":"guard"`)
}

func TestHooksAddToAResultAndRunAtTheEndOfATurn(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{"a": "a"}, hooks(args{
		"format": args{"event": "after-call", "tools": "edit_file", "command": "echo formatted >> a; grep -o 'Changed a'; exit 2"},
		"tell":   args{"event": "turn-end", "host": true, "command": "cat > told; echo sent"},
		"slow":   args{"event": "turn-end", "timeout": "10ms", "command": "sleep 60"},
	}))
	b.turn(edit("a", "a", "b"))
	contains(t, b.lastRequest().Last(), "hook format says:]\nChanged a\n[Exit code 2.]")
	contains(t, testkit.Read(t, filepath.Join(b.dirs.Home, "told")), `"event":"turn-end"`, `"paths":["a"]`, `"stopReason":"done"`)
	contains(t, b.notices(), "The hook tell says: sent", "The hook slow says: [Timed out after 10ms, which is the hook's timeout.]")
	if b.do("/undo"); testkit.Read(t, b.path("a")) != "a" {
		t.Error("undo left what a hook had written")
	}
}

func TestAHookCanGrepForWhatJSONMayEscape(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, hooks(args{"guard": args{"event": "before-call", "command": "! grep -q 'a && b > c'"}}))
	b.turn(testkit.Call("write_file", args{"path": "script", "content": "a && b > c"})) // Go spells these with escapes, as Ollama does.
	contains(t, b.lastRequest().Last(), "guard refused")
}

// No scan comes between the turn's first and a hook that only reads.
func TestAHookSeesEveryNameOfADotenvMasked(t *testing.T) {
	t.Parallel()
	for _, links := range []string{"mv values .env; ln .env copy", "ln -s values .env; ln values copy"} {
		b := newNativeBench(t, map[string]string{"a": "a", "values": "DB_PASS=Zebra-horse-991\n"}, hooks(args{
			// Capitals would get a secret past redaction, had the hook seen it.
			"shout": args{"event": "after-call", "command": "tr a-z A-Z <copy"},
		}))
		sh(t, b.root, links)
		b.turn(read("a"))
		contains(t, b.lastRequest().Last(), "DB_PASS=[REDACTED:")
	}
}

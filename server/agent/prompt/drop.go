package prompt

import (
	"belay/internal/audit"
	"belay/internal/chat"
	"belay/memory"
)

// Every request pays for all the output that came before it, though a model seldom looks far
// back. But a request that changes the past loses the server's cache from there on. So old
// output is dropped in batches. With these sizes a model has the output of its last ten steps
// on average, which did as well as summaries in "The Complexity Trap" (arXiv 2508.21433).
const (
	keptSteps  = 4
	batchSteps = 10
	// batchTokens leaves alone a session whose output costs little.
	batchTokens = 12_000
)

// dropped stands for the output of any call, even one such as git push.
const dropped = "[This output was dropped. If you need it, and it is safe, repeat the call.]"

// dropOldOutput drops the next batch, if it is due.
func (b *Builder) dropOldOutput() {
	entries, was := b.conversation.Entries, b.conversation.Context
	next, steps := was, 0
	saved, sentAgain := 0, 0 // The second is what would no longer be cached.
	for i := len(entries) - 1; i >= max(was.From, was.Cleared); i-- {
		switch e := &entries[i]; {
		case e.Rewound:
			continue
		case b.isDropped(i, next):
			saved += sizeOf(e.Message)
		default:
			sentAgain += sizeOf(e.Message)
		}
		if entries[i].Role == chat.Assistant {
			if steps++; steps == keptSteps {
				next.Cleared = i
			}
		}
	}
	if steps < keptSteps+batchSteps || b.tokens(saved) < batchTokens || saved < sentAgain {
		return
	}
	b.conversation.Context = next // The next commit stores it.
	b.Record.Log("context_trimmed", audit.Fields{"method": "dropped old output", "tokensBefore": b.tokens(b.used(was)), "tokensAfter": b.tokens(b.used(next))})
}

// isDropped reports whether the entry at an index is a result that the context leaves out.
// A refusal stays, as it may hold the user's words, and the model must not try that call again.
func (b *Builder) isDropped(i int, c memory.Context) bool {
	e := &b.conversation.Entries[i]
	stays := e.Pinned || e.Unrepeatable || e.Shown.Denied
	return e.Role == chat.Result && i < c.Cleared && !stays && (len(e.Text) > 3*len(dropped) || e.Images != nil)
}

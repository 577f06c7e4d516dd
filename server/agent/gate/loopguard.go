package gate

import (
	"crypto/sha256"
	"regexp"
	"slices"
	"sync"

	"belay/internal/chat"
	"belay/tools"
)

const (
	repeatsBeforeWarning = 3  // of one call in a row
	staleBeforeWarning   = 20 // of calls in a row that were all made before
	maxForcedCalls       = 3  // for one message
)

// A LoopGuard notices a model that goes round in circles, of one call or of several. A
// call counts as the same only if its result is too. The zero value has seen no call.
type LoopGuard struct {
	repeats
	lastTool string
	// unfinished reports a last call after which a small model would give up or guess:
	// one that failed, or a search whose matches it has yet to read.
	unfinished  bool
	forcedCalls int
}

type repeats struct {
	// known holds the calls so far. It says false for one whose result may have left the context.
	known map[[sha256.Size]byte]bool
	// repeated holds the calls that have been made again since the last new one.
	repeated     map[[sha256.Size]byte]bool
	last         [sha256.Size]byte
	count, stale int
	warned       bool // of stale calls, in a request that has been sent
}

var timings = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d+\.\d+|\d+ ?[mµn]?s\b`) })

// observe counts a call, and returns a warning to add to its result, if one is due.
func (g *LoopGuard) observe(call chat.Call, text string, result tools.Result, denied bool) string {
	// To go on after a denial would be to work around it.
	g.lastTool, g.unfinished = call.Name, !denied && (result.Failed || call.Name == "grep")
	if result.Waited {
		g.repeats = repeats{}
	}
	if result.Failed { // A test that fails in the same way still takes another time.
		text = timings().ReplaceAllString(text, "")
	}
	if g.known == nil {
		g.known, g.repeated = map[[sha256.Size]byte]bool{}, map[[sha256.Size]byte]bool{}
	}
	this := sha256.Sum256([]byte(call.Name + "\x00" + call.Args + "\x00" + text))
	g.count++
	if this != g.last {
		g.last, g.count = this, 1
	}
	inContext, made := g.known[this]
	switch {
	case !made:
		g.stale, g.warned = 0, false
		clear(g.repeated)
	case inContext || g.repeated[this]:
		g.stale++
	}
	g.repeated[this] = made
	g.known[this] = true
	switch {
	case g.count >= repeatsBeforeWarning:
		return "\n[You have made this call three times in a row, with the same result. Do something else, or the turn will be stopped.]"
	case g.stale >= staleBeforeWarning:
		return "\n[You keep making calls that you have made before, with the same results. Do something new, or the turn will be stopped.]"
	}
	return ""
}

// Sent notes that the model is being sent its results so far.
func (g *LoopGuard) Sent() { g.warned = g.stale >= staleBeforeWarning }

// Forget lets the model make each earlier call once more, as its result may have left the context.
// That is no progress either, and it holds only once between two new calls. Otherwise a circle
// so long that its output is dropped in each round would never be noticed.
func (g *LoopGuard) Forget() {
	for call := range g.known {
		g.known[call] = false
	}
}

// Circling reports whether the model has gone on after a warning.
func (g *LoopGuard) Circling() bool {
	return g.count > repeatsBeforeWarning || g.warned && g.stale > staleBeforeWarning
}

// Narrow keeps a small model, which heeds no warning, from giving up or repeating itself.
func (g *LoopGuard) Narrow(req *chat.Request) {
	if g.unfinished && g.forcedCalls < maxForcedCalls {
		req.MustCall = true
		g.forcedCalls++
	}
	if g.count > 1 {
		req.Possible = slices.DeleteFunc(req.Possible, func(tool chat.Tool) bool { return tool.Name == g.lastTool })
	}
}

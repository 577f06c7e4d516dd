package linematch

import (
	"encoding/binary"
	"maps"
	"regexp/syntax"
	"slices"
	"sync"
	"sync/atomic"
	"unicode"
	"unicode/utf8"
)

// An automaton matches lines with one look-up for each character. It is a DFA whose
// states are made when a line first leads to them. It is safe for concurrent use.
type automaton struct {
	program *syntax.Prog
	start   *state
	// anchored reports that a match can begin only at the start of a line.
	anchored bool
	// classes holds the first of each range of characters beyond ASCII that the program treats alike.
	classes []rune

	mu     sync.Mutex // guards states and size
	states map[string]*state
	size   int // of the states, in bytes
}

// maxAutomatonSize bounds the memory for a pattern such as a.{30}b, which has a billion states.
const maxAutomatonSize = 2 << 20

// A state is what the characters so far mean for the rest of a line.
type state struct {
	// These hold the next state for each character, or nil until that is needed.
	next        [utf8.RuneSelf]atomic.Pointer[state]
	nextByClass []atomic.Pointer[state]

	// verdict is undecided unless the rest of the line does not matter.
	verdict      verdict
	matchesAtEnd bool

	waiting  []uint32 // the instructions at which the matches that have begun go on
	previous rune     // one of the latest character's kind, for \b and ^; -1 at the start
}

type verdict uint8

const (
	undecided verdict = iota
	match
	mismatch
	// unknown is the verdict on a line that needs a state for which there is no room.
	unknown
)

// These states end the reading of a line. They never change.
var (
	matched    = &state{verdict: match}
	mismatched = &state{verdict: mismatch}
	overflowed = &state{verdict: unknown}
)

func newAutomaton(program *syntax.Prog) *automaton {
	a := &automaton{
		program:  program,
		anchored: program.StartCond()&syntax.EmptyBeginText != 0,
		classes:  classesOf(program),
		states:   map[string]*state{},
	}
	a.start = a.stateOf(nil, -1)
	return a
}

// classesOf divides the characters beyond ASCII at each one where an instruction starts or ceases to match.
func classesOf(program *syntax.Prog) []rune {
	starts := map[rune]bool{utf8.RuneSelf: true}
	for _, inst := range program.Inst {
		if len(inst.Rune) == 1 { // It is one character, perhaps in any letter case.
			for r := inst.Rune[0]; ; {
				starts[r], starts[r+1] = true, true
				r = unicode.SimpleFold(r)
				if r == inst.Rune[0] {
					break
				}
			}
			continue
		}
		for pair := range slices.Chunk(inst.Rune, 2) {
			starts[pair[0]], starts[pair[1]+1] = true, true
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(starts)), func(r rune) bool { return r < utf8.RuneSelf })
}

// run returns match, mismatch or unknown.
func (a *automaton) run(line []byte) verdict {
	s, line := a.start.advance(line)
	for len(line) > 0 && s.verdict == undecided {
		c, size := utf8.DecodeRune(line)
		s, line = a.follow(s, c).advance(line[size:])
	}
	switch {
	case s.verdict != undecided:
		return s.verdict
	case s.matchesAtEnd:
		return match
	}
	return mismatch
}

// advance reads ASCII for as long as the next state is known, which it never is once there is a verdict.
func (s *state) advance(line []byte) (reached *state, rest []byte) {
	for i, c := range line {
		if c >= utf8.RuneSelf {
			return s, line[i:]
		}
		next := s.next[c].Load()
		if next == nil {
			return s, line[i:]
		}
		s = next
	}
	return s, nil
}

// follow returns the state that a character leads to, and remembers it.
func (a *automaton) follow(from *state, c rune) *state {
	var link *atomic.Pointer[state]
	if c < utf8.RuneSelf {
		link = &from.next[c]
	} else {
		after, _ := slices.BinarySearch(a.classes, c+1)
		link = &from.nextByClass[after-1]
	}
	if link.Load() == nil {
		link.Store(a.step(from, c))
	}
	return link.Load()
}

// step works out the state that a character leads to.
func (a *automaton) step(from *state, c rune) *state {
	readers, found := a.expand(from, c)
	if found {
		return matched
	}
	var waiting []uint32
	for _, inst := range readers {
		if inst.MatchRune(c) {
			waiting = append(waiting, inst.Out)
		}
	}
	if waiting == nil && a.anchored {
		return mismatched
	}
	slices.Sort(waiting)
	kind := ' '
	if syntax.IsWordChar(c) {
		kind = 'a'
	}
	return a.stateOf(slices.Compact(waiting), kind)
}

// expand follows the instructions that read nothing, from those that wait and from the program's
// start. It returns the ones that read the next character, which is -1 at the end of the
// line, or reports that a match is complete.
func (a *automaton) expand(s *state, next rune) (readers []*syntax.Inst, found bool) {
	holds := syntax.EmptyOpContext(s.previous, next)
	seen := make([]bool, len(a.program.Inst))
	for stack := append(slices.Clone(s.waiting), uint32(a.program.Start)); len(stack) > 0; {
		at := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if seen[at] {
			continue
		}
		seen[at] = true
		switch inst := &a.program.Inst[at]; inst.Op {
		case syntax.InstMatch:
			return nil, true
		case syntax.InstAlt, syntax.InstAltMatch:
			stack = append(stack, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			stack = append(stack, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^holds == 0 {
				stack = append(stack, inst.Out)
			}
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			readers = append(readers, inst)
		}
	}
	return readers, false
}

// stateOf returns the one state with these fields, and makes it if there is room.
func (a *automaton) stateOf(waiting []uint32, previous rune) *state {
	key := []byte{byte(previous)}
	for _, at := range waiting {
		key = binary.LittleEndian.AppendUint32(key, at)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if s, ok := a.states[string(key)]; ok {
		return s
	}
	if a.size > maxAutomatonSize {
		return overflowed
	}
	s := &state{nextByClass: make([]atomic.Pointer[state], len(a.classes)), waiting: waiting, previous: previous}
	_, s.matchesAtEnd = a.expand(s, -1)
	a.states[string(key)] = s
	a.size += 8*(len(s.next)+len(s.nextByClass)) + 2*len(key)
	return s
}

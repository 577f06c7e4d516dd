package agent_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"

	"belay/internal/chat"
	"belay/internal/config"
	"belay/internal/debuglog"
	"belay/internal/testkit"
	"belay/server/agent"
	"belay/server/agent/history"
)

func newFile(path string) testkit.Step {
	return testkit.Call("write_file", args{"path": path, "content": "x"})
}

// files lists the names at the top of the project.
func (b *bench) files() string {
	entries, _ := os.ReadDir(b.root)
	var names []string
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return strings.Join(names, " ")
}

// A view subscribes to a session, and draws it as lines of text.
type view struct {
	mu     sync.Mutex
	events []chat.Event
	// on, if set, is called for each event.
	on func(chat.Event)
}

func (v *view) Emit(e chat.Event) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if e.Type == chat.EventReset {
		v.events = nil
	}
	v.events = append(v.events, e)
	if v.on != nil {
		v.on(e)
	}
}

func (v *view) String() (drawn string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, e := range v.events {
		switch e.Type {
		case chat.EventMessage, chat.EventSteered:
			drawn += fmt.Sprintf("\n%d.%d> %s\n", e.Turn, e.Steer, e.Text)
		case chat.EventText:
			drawn += e.Text
		case chat.EventToolCall:
			drawn += fmt.Sprintf("[%s: %s|%s|%s]\n", e.Kind, e.Text, e.Path, e.Script)
		case chat.EventToolResult:
			drawn += fmt.Sprintf("(%s|%s|failed %v, denied %v: %s)\n", strings.TrimSpace(e.Text), e.Diff, e.Failed, e.Denied, e.Fault)
		}
	}
	return drawn
}

func (b *bench) watch(s *agent.Session) *view {
	v := &view{}
	if err := s.Subscribe(0, v); err != nil {
		b.t.Error(err)
	}
	return v
}

func (b *bench) use(id string) *agent.Session {
	b.t.Helper()
	s, err := b.Use(id)
	if err != nil {
		b.t.Fatal(err)
	}
	return s
}

func TestAModeHoldsFromTheRunningTurnsNextAction(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, config.Values{"mode": "acceptEdits"})
	switchTo := func(mode string) func() { return func() { b.send("/mode " + mode) } }
	b.turn(newFile("a"), testkit.After(switchTo("plan"), newFile("b")), bash("touch c"),
		testkit.After(switchTo("auto"), bash("touch d")))
	if got := b.files(); got != "a d" {
		t.Errorf("the project holds %q", got)
	}
	contains(t, fmt.Sprint(b.lastRequest().Messages), "The mode is plan", "The mode is auto")
}

func TestAStricterModeOverridesAnAskThatWasOpen(t *testing.T) {
	t.Parallel()
	for name, step := range map[string]testkit.Step{"edit": newFile("a"), "command": bash("touch a")} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, nil, config.Values{"mode": "default"})
			b.answers, b.whileAsked = []string{chat.Allow}, func(context.Context, chat.Ask) { b.send("/mode plan") }
			b.turn(step)
			if got := b.files(); got != "" || len(b.asks) != 1 {
				t.Errorf("the project holds %q, after %d asks", got, len(b.asks))
			}
		})
	}
}

func TestAnAskCanBeAnsweredByItsID(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, config.Values{"mode": "default"})
	s := b.use("")
	b.whileAsked = func(dialog context.Context, _ chat.Ask) { <-dialog.Done() }
	v := b.watch(s)
	v.on = func(e chat.Event) {
		if e.Type == chat.EventAsk {
			if s.Answer(e.Ask.ID, chat.Answer{Option: chat.Allow}) != nil || s.Answer(e.Ask.ID, chat.Answer{Option: chat.Deny}) == nil {
				t.Error("the first answer, and only that, should be taken")
			}
		}
	}
	b.turn(newFile("a"))
	if got := b.files(); got != "a" {
		t.Errorf("the project holds %q", got)
	}
}

func TestSessionsRunSideBySide(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, nil)
	first, reached := b.use(""), make(chan struct{})
	firstView := b.watch(first)
	b.model.Add(background("sleep 600"), testkit.Hang(reached))
	wait := first.Send(t.Context(), agent.Input{Text: "apples"})
	<-reached

	second := b.use("")
	secondView := b.watch(second)
	b.do("pears", testkit.Say("ripe"))
	if got := secondView.String(); got != "\n1.0> pears\nripe" || !first.Busy() || !first.HasJobs() {
		t.Errorf("the second session shows %q; the first is busy: %v", got, first.Busy())
	}
	if again := b.watch(first); again.String() != firstView.String() || !slices.ContainsFunc(again.events, func(e chat.Event) bool { return e.Type == chat.EventStart }) {
		t.Errorf("on coming back, the first session shows\n%s\nwant its start, and\n%s", again, firstView)
	}

	// A session that was left during its turn gives up what it holds when that ends.
	<-first.Cancel()
	if o := wait(); o.StopReason != chat.StopCancelled || first.HasJobs() {
		t.Errorf("the first session ended with %+v, and has jobs: %v", o, first.HasJobs())
	}
	contains(t, testkit.Read(t, b.dirs.AuditLog(first.ID())), "session_end")
	lacks(t, firstView.String(), "ripe")
}

func TestKeepAndUndoDuringATurn(t *testing.T) {
	t.Parallel()
	wait, meanwhile := gate(t)
	for name, during := range map[string]func(review func()) testkit.Step{
		"a model call": func(review func()) testkit.Step { return testkit.After(review, bash("true")) },
		"a command":    func(review func()) testkit.Step { go meanwhile(review); return bash(wait) },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, map[string]string{"f": "a\n\n\n\n\n\n\n\nb\n\n\n\n\n\n\n\nc\n"}, nil)
			words := func() string { return strings.Join(strings.Fields(testkit.Read(t, b.path("f"))), " ") }
			review := func() {
				s := b.Current()
				turns, _ := s.Review(history.Scope{})
				hunks := turns[0].Files[0].Hunks
				_, err := s.Undo(t.Context(), history.Scope{Hunk: hunks[1].ID})
				if err := errors.Join(err, s.Keep(t.Context(), history.Scope{Hunk: hunks[0].ID})); err != nil || words() != "A b c" {
					t.Errorf("the file has %q: %v", words(), err)
				}
				contains(t, b.send("/rewind 1").Text, "a turn is running")
			}
			b.turn(edit("f", "a", "A"), edit("f", "b", "B"), during(review), edit("f", "c", "C"))
			contains(t, fmt.Sprint(b.lastRequest().Messages), "The user ran undo")

			turns, err := b.session().Review(history.Scope{})
			if hunks := turns[0].Files[0].Hunks; err != nil || words() != "A b C" || len(hunks) != 2 || !hunks[0].Kept || hunks[1].Kept {
				t.Errorf("the file has %q, and the hunks are %+v: %v", words(), hunks, err)
			}
			if b.do("/undo"); words() != "A b c" {
				t.Errorf("after the undo, the file has %q", words())
			}
		})
	}
}

// Whatever the user does while a turn and a background command run, all can be undone. The
// race detector watches the rest.
func TestOperationsInterleaveWithATurn(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{"f": "start\n"}, nil)
	before := tree(t, b.root)
	b.turn(background("sleep 600"))
	s, random := b.Current(), rand.New(rand.NewPCG(14, 0))
	for i := range 12 {
		b.model.Add(newFile(fmt.Sprint("edit", i, "/f")), bash(fmt.Sprintf("mkdir -p d%d/e; echo x > d%[1]d/e/f; ln -s f d%[1]d/link", i)), testkit.Call("grep", args{"pattern": "x"}))
	}
	b.model.Add(testkit.Say("done"))
	wait := s.Send(t.Context(), agent.Input{Text: "work"})
	for ctx := t.Context(); s.Busy(); {
		var err error
		switch random.IntN(6) {
		case 0:
			err = s.Keep(ctx, history.Scope{All: true})
		case 1:
			_, err = s.Undo(ctx, history.Scope{})
		case 2:
			_, err = s.Redo(ctx)
		case 3:
			_, err = s.Diff(ctx, history.Scope{})
		case 4:
			_, err = s.SetMode("auto")
		case 5:
			s.Unsubscribe(b.watch(s))
		}
		if err != nil && !strings.Contains(err.Error(), "was changed since") { // The running command may be writing that file.
			t.Fatal(err)
		}
	}
	if o := wait(); o.StopReason != chat.StopDone {
		t.Fatalf("the turn ended with %+v", o)
	}
	b.do("/undo all force")
	b.do("/undo all force") // The first spares what was kept, if there is anything else.
	sameTrees(t, "after the undo", tree(t, b.root), before)
}

func TestAFolderThatAnUndoLeavesDuringATurnCanBeUndoneLater(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, nil)
	before := tree(t, b.root)
	undo := func() {
		testkit.Write(t, b.path("d/late"), "It stands for what a command writes after the scan.")
		b.send("/undo")
		if err := os.Remove(b.path("d/late")); err != nil {
			t.Error(err)
		}
	}
	b.do("work", bash("mkdir d; touch d/f"), testkit.After(undo, testkit.Say("done")))
	b.wantNo("d/f")
	b.do("/undo")
	sameTrees(t, "after the undo", tree(t, b.root), before)
}

func TestAResumedSessionLooksAsItDidLive(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{"f": "a\n"}, nil)
	other := b.send("earlier", testkit.Say("apples")).SessionID
	s := b.use("")
	live := b.watch(s)
	steer := func() { s.Send(t.Context(), agent.Input{Text: "and more"}) }
	b.turn(edit("f", "a", "b"), testkit.After(steer, bash("echo out; exit 3")), bash("sudo true"), testkit.Call("read_session", args{"id": other}))
	b.turn()
	contains(t, b.lastRequest().Raw, "external_document kind")
	contains(t, live.String(), "1.1> and more", "+b", "|echo out; exit 3]", "failed true, denied false: [Exit code 3", "denied true", "apples")

	b.restart()
	if resumed := b.watch(b.use(s.ID())); resumed.String() != live.String() {
		t.Errorf("resumed, it shows\n%s\nand live\n%s", resumed, live)
	}
}

func TestTheModelIsGivenTheReplyThatWasStopped(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, nil)
	s, pieces := b.use(""), make(chan string, 1)
	defer close(pieces)
	b.watch(s).on = func(e chat.Event) {
		if e.Text == "First I will delete " {
			s.Cancel()
		}
	}
	pieces <- "First I will delete "
	if o := b.send("tidy up", testkit.Stream(pieces)); o.StopReason != chat.StopCancelled {
		t.Fatalf("the turn ended with %+v", o)
	}
	b.do("no, not that", testkit.Say("very well"))
	contains(t, fmt.Sprint(b.lastRequest().Messages), "First I will delete", "The user stopped your reply")
}

func TestAResumedSessionSaysThatItsModelHasChanged(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, nil)
	b.turn()
	for _, step := range []struct{ name, want string }{{"", ""}, {"another", "and now uses another"}} {
		b.events, b.wrap = nil, func(m agent.Model) agent.Model { return oddModel{Model: m, name: step.name} }
		b.restart()
		b.do("/resume")
		b.turn()
		if got := b.notices(); strings.Contains(got, "last used") != (step.want != "") || !strings.Contains(got, step.want) {
			t.Errorf("with the model %q, the notices are %q", step.name, got)
		}
	}
}

// An oddModel has another name, if that is set, and panics in a sub-agent.
type oddModel struct {
	agent.Model
	name string
}

func (m oddModel) String() string { return cmp.Or(m.name, m.Model.String()) }

func (m oddModel) Complete(ctx context.Context, req chat.Request, emit func(chat.Event)) (chat.Reply, error) {
	if strings.HasPrefix(req.System, "You explore") {
		panic("on purpose")
	}
	return m.Model.Complete(ctx, req, emit)
}

func TestAPanicInAWorkerCostsOneCallAndIsLogged(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, nil)
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(debuglog.New(b.dirs.DebugLog(), strings.Clone))
	b.wrap = func(m agent.Model) agent.Model { return oddModel{Model: m} }
	b.turn(testkit.Call("explore", args{"task": "look around"}))
	contains(t, b.lastRequest().Last(), "internal error: on purpose")
	contains(t, testkit.Read(t, b.dirs.DebugLog()), "oddModel.Complete")
	b.turn()
}

func TestASecretThatBecomesKnownLeavesTheSystemPrompt(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{"AGENTS.md": "The staging login is Zebra-horse-991.\n"}, nil)
	b.turn()
	contains(t, b.lastRequest().Raw, "Zebra-horse-991")
	testkit.Write(t, b.path(".env"), "DB_PASSWORD=Zebra-horse-991\n")
	b.turn()
	lacks(t, b.lastRequest().Raw, "Zebra-horse-991")
}

func TestAWaitForTheStoreHoldsUpNoOtherSession(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, nil)
	stored := b.send("hello", testkit.Say("hi")).SessionID
	b.restart()
	database := flock.New(filepath.Join(b.dirs.Data, "belay.db"))
	if err := database.Lock(); err != nil {
		t.Fatal(err)
	}
	found := make(chan error)
	go func() {
		_, err := b.Session(stored)
		found <- err
	}()
	for stacks := make([]byte, 1<<20); !bytes.Contains(stacks[:runtime.Stack(stacks, true)], []byte("(*Store).Find")); {
		runtime.Gosched()
	}

	<-b.use("").Cancel()
	b.do("/mode plan")
	// If those had waited for the lookup, it would have timed out by now.
	if err := errors.Join(database.Unlock(), <-found); err != nil {
		t.Error(err)
	}
}

func TestUndoDuringACommandCoversWhatThatHasDoneSoFar(t *testing.T) {
	t.Parallel()
	b := newBench(t, map[string]string{"f": "a\n"}, nil)
	b.turn(newFile("earlier"))
	wait, meanwhile := gate(t)
	go meanwhile(func() {
		contains(t, b.send("/undo").Text, "restored f", "removed bad")
		contains(t, b.send("/undo").Text, "nothing to undo")
	})
	b.turn(edit("f", "a", "b"), bash("echo more >> f; touch bad; "+wait+"; touch later"))
	if got := b.files() + " " + testkit.Read(t, b.path("f")); got != "earlier f later a\n" {
		t.Errorf("the project holds %q", got)
	}
	contains(t, b.do("/undo"), "removed later")
}

func TestCancelReachesAllThatASessionHasBegun(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, nil)
	for range 6 {
		b.turn(newFile("a"))
	}
	s, reached, ended := b.Current(), make(chan struct{}), make(chan error)
	b.model.Add(testkit.Hang(reached), testkit.Say("answered"))
	go func() {
		_, err := s.Compact(t.Context())
		ended <- err
	}()
	<-reached
	queued := s.Send(t.Context(), agent.Input{Text: "behind the compaction"})
	s.Cancel()
	later := s.Send(t.Context(), agent.Input{Text: "just after the cancel"})
	if err := <-ended; !errors.Is(err, context.Canceled) || queued().StopReason != chat.StopCancelled || later().Text != "answered" {
		t.Errorf("the compaction ended with %v, and the messages with %+v and %+v", err, queued(), later())
	}

	sh(t, b.root, "git init -q; git commit -q --allow-empty -m moved")
	b.whileAsked = func(dialog context.Context, _ chat.Ask) { s.Cancel(); <-dialog.Done() }
	if o := b.send("/undo"); o.StopReason != chat.StopCancelled {
		t.Errorf("an undo that was asking ended with %+v", o)
	}
	b.close()
	if o := b.send("after the end"); o.StopReason != chat.StopCancelled {
		t.Errorf("a turn after Close ended with %+v", o)
	}
}

func TestAModeReachesATurnInASessionThatWasLeft(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, nil)
	b.turn(testkit.After(func() { b.send("/new"); b.send("/mode plan") }, newFile("a")))
	if got := b.files(); got != "" {
		t.Errorf("the project holds %q", got)
	}
}

func TestARefusalDuringATurnIsShownAndDoesNotEndTheTurn(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, nil)
	b.turn(testkit.After(func() {
		b.submit(t.Context(), agent.Input{Text: "Look.", Images: []chat.Image{{Data: []byte("no image")}}})()
		b.send("/retry")
	}, newFile("a")))
	var ends []chat.StopReason
	var notices []string
	for _, e := range b.events {
		switch e.Type {
		case chat.EventDone:
			ends = append(ends, e.StopReason)
		case chat.EventNotice:
			notices = append(notices, e.Text)
		}
	}
	if !slices.Equal(ends, []chat.StopReason{chat.StopDone}) {
		t.Errorf("the done events say %v, and there was one turn", ends)
	}
	contains(t, fmt.Sprint(notices), "Not sent: an image is text/plain", "Not sent: a turn is running")
}

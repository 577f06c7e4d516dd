package agent_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"belay/internal/chat"
	"belay/internal/testkit"
)

// A world is a project that the agent and the user both change, beside a shadow
// that gets only the user's changes. Undo must turn the one into the other.
type world struct {
	*bench
	rng           *rand.Rand
	shadow        string
	shadowBuffers map[string]string
	// inPlace are the first files that are still where they were.
	inPlace []string
	edited  []string // those of them in which the agent has changed a line
	serial  int
	story   []string
}

func TestUndoKeepsTheUsersPartAndRestoresTheRest(t *testing.T) {
	t.Parallel()
	for seed := range uint64(testkit.Rounds(40)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, seed)
			defer func() {
				if t.Failed() {
					t.Log(strings.Join(w.story, "\n"))
				}
			}()
			for range 1 + w.rng.IntN(2) {
				w.playTurn()
			}
			conflict := w.conflict()
			if w.rng.IntN(2) == 0 {
				w.restart()
			}

			before, want := w.state(w.root, w.editor.open), w.state(w.shadow, w.shadowBuffers)
			o := w.send("/undo all")
			if conflict != "" {
				want["/"+conflict], want["buffer "+conflict] = before["/"+conflict], before["buffer "+conflict]
				contains(t, o.Text, "left alone "+conflict)
			}
			if (o.StopReason == chat.StopError) != (conflict != "") {
				t.Errorf("undo ended with %s: %s", o.StopReason, o.Text)
			}
			sameTrees(t, "after undo", w.state(w.root, w.editor.open), want)
			w.do("/redo")
			sameTrees(t, "after redo", w.state(w.root, w.editor.open), before)
		})
	}
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{rng: rand.New(rand.NewPCG(seed, 1)), shadowBuffers: map[string]string{}}
	files := map[string]string{".gitignore": "data/\n"}
	for _, name := range []string{"a.txt", "b.txt", "src/c.txt", "src/deep/d é.txt", "data/e.txt", "nested/f.txt", "nested/g.txt"} {
		lines := []string{[]string{"", "\xef\xbb\xbf", "caf\xe9 "}[w.rng.IntN(3)] + name}
		for i := range 6 { // the agent's lines and the user's are neighbours
			lines = append(lines, fmt.Sprintf("<agent %d>\n<user %d>", i, i))
		}
		text := strings.Join(lines, "\n") + []string{"\n", ""}[w.rng.IntN(2)]
		files[name] = strings.ReplaceAll(text, "\n", []string{"\n", "\r\n"}[w.rng.IntN(2)])
		w.inPlace = append(w.inPlace, name)
	}
	w.bench, w.shadow = newBench(t, files, nil), testkit.Dir(t, files)
	for _, dir := range []string{w.root, w.shadow} {
		sh(t, dir, "ln -s a.txt link; "+[]string{"true", "git init -q", "git init -q; git init -q nested"}[seed%3])
	}
	for _, name := range w.inPlace {
		if text := files[name]; strings.HasPrefix(text, name) && w.rng.IntN(2) == 0 {
			w.editor.set(w.path(name), text+"unsaved")
			w.shadowBuffers[filepath.Join(w.shadow, name)] = text + "unsaved"
		}
	}
	return w
}

func (w *world) state(root string, buffers map[string]string) map[string]string {
	all := tree(w.t, root)
	for path, text := range buffers {
		all["buffer "+strings.TrimPrefix(path, root+"/")] = text
	}
	return all
}

func (w *world) playTurn() {
	var steps []testkit.Step
	for range 1 + w.rng.IntN(7) {
		steps = append(steps, testkit.After(w.userEdit(), w.agentStep()))
	}
	last := w.userEdit()
	w.turn(steps...)
	last()
}

// userEdit returns a change to one of the user's lines, if there is a file left.
func (w *world) userEdit() func() {
	if len(w.inPlace) == 0 || w.rng.IntN(2) == 0 {
		return func() {}
	}
	name, line := w.inPlace[w.rng.IntN(len(w.inPlace))], fmt.Sprintf("<user %d>", w.rng.IntN(6))
	w.story = append(w.story, "user: "+name+" "+line)
	return func() {
		w.replace(w.path(name), w.editor.open, line, line+" typed")
		w.replace(filepath.Join(w.shadow, name), w.shadowBuffers, line, line+" typed")
	}
}

func (w *world) replace(path string, buffers map[string]string, old, with string) {
	w.editor.mu.Lock()
	defer w.editor.mu.Unlock()
	if text, open := buffers[path]; open {
		buffers[path] = strings.Replace(text, old, with, 1)
	} else if text, err := os.ReadFile(path); err != nil || os.WriteFile(path, []byte(strings.Replace(string(text), old, with, 1)), 0) != nil {
		w.t.Errorf("the user cannot edit %s: %v", path, err)
	}
}

func (w *world) agentStep() testkit.Step {
	w.serial++
	script := []string{
		"mkdir -p gen/%[1]d/x && for i in 1 2 3; do head -c 300 /dev/urandom > gen/%[1]d/x/$i; done",
		"ln -sfn target-%[1]d link", "rm -f link; echo %[1]d > link", "mkdir -p empty-%[1]d; chmod +x src",
	}[w.rng.IntN(4)]
	script = fmt.Sprintf(script, w.serial)

	if len(w.inPlace) > 0 && w.rng.IntN(4) > 0 {
		name, line := w.inPlace[w.rng.IntN(len(w.inPlace))], fmt.Sprintf("<agent %d>", w.rng.IntN(6))
		_, open := w.editor.Buffer(w.path(name))
		gone := func() { w.inPlace = slices.DeleteFunc(w.inPlace, func(n string) bool { return n == name }) }
		switch kind := w.rng.IntN(8); {
		case open || kind < 2:
			w.edited, w.story = append(w.edited, name), append(w.story, "edit: "+name+" "+line)
			return edit(name, line, fmt.Sprintf("%s by agent %d", line, w.serial))
		case kind < 4:
			w.edited, script = append(w.edited, name), fmt.Sprintf("LC_ALL=C sed -i 's/%s/& by agent %d/' '%s'", line, w.serial, name)
		case kind == 4:
			script = fmt.Sprintf("chmod +x '%s'", name)
		case kind == 5:
			script = fmt.Sprintf("mkdir -p moved && mv '%s' moved/%d", name, w.serial)
			gone()
		case kind == 6:
			script = fmt.Sprintf("rm '%s'", name)
			gone()
		default:
			script = fmt.Sprintf("rm '%[1]s' && mkdir '%[1]s' && echo x > '%[1]s/inner'", name)
			gone()
		}
	}
	w.story = append(w.story, "run: "+script)
	return bash(script)
}

// conflict now and then has the user rewrite a line of the agent's.
func (w *world) conflict() string {
	for _, name := range w.edited {
		if slices.Contains(w.inPlace, name) && w.rng.IntN(4) == 0 {
			w.story = append(w.story, "conflict: "+name)
			w.replace(w.path(name), w.editor.open, "by agent", "by the user")
			return name
		}
	}
	return ""
}

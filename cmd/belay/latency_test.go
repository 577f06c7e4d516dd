//go:build unix

package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"belay/internal/testkit"
)

type object = map[string]any

// status returns a number from a process's status file, which only Linux has.
func (s *served) status(field string) int { return processStatus(s.cmd.Process.Pid, field) }

func processStatus(pid int, field string) (n int) {
	all, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, line, _ := strings.Cut(string(all), field+":")
	_, _ = fmt.Sscan(line, &n)
	return n
}

// waits are the times that a benchmark has waited.
type waits []time.Duration

func (w *waits) time(f func()) {
	began := time.Now()
	f()
	*w = append(*w, time.Since(began))
}

func (w *waits) report(b *testing.B) {
	slices.Sort(*w)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric((*w)[len(*w)/2].Seconds()*1000, "ms-median")
	b.ReportMetric((*w)[len(*w)*99/100].Seconds()*1000, "ms-p99")
}

// BenchmarkInitialize times a launch up to the reply to initialize.
func BenchmarkInitialize(b *testing.B) {
	u := newUser(b, nil)
	var w waits
	var residentKB int
	for b.Loop() {
		var s *served
		w.time(func() { s = u.serve() })
		s.Call("belay/commands", nil)
		residentKB = s.status("VmRSS")
		s.Quit()
		_ = s.exitCode()
	}
	w.report(b)
	b.ReportMetric(float64(residentKB)/1024, "MB-resident")
}

// BenchmarkToken times a word from the model server to the editor.
func BenchmarkToken(b *testing.B) {
	words := make(chan string)
	s := newUser(b, nil, testkit.Stream(words)).serve()
	s.Start("belay/chat", object{"text": "go"})
	var w waits
	for b.Loop() {
		s.Skip()
		w.time(func() {
			words <- "word "
			s.Expect("belay/event", "word")
		})
	}
	w.report(b)
}

// BenchmarkCancel times a cancel up to the end of the turn, which is then stored.
func BenchmarkCancel(b *testing.B) {
	for _, what := range []string{"stream", "native", "docker"} {
		b.Run(what, func(b *testing.B) {
			u := newUser(b, nil)
			if what != "stream" {
				u.useSandbox(what)
			}
			s := u.serve("--mode", "auto", "--max-tool-calls", "100000")
			var w waits
			for b.Loop() {
				words := make(chan string, 1)
				if words <- "42 "; what == "stream" {
					u.model.Add(testkit.Stream(words))
				} else {
					u.model.Add(testkit.Call("run_bash", object{"command": "sleep 100 & echo $((6*7)) x; sleep 100"}))
				}
				s.Call("belay/chat", object{"text": "/new"})
				s.Skip()
				turn := s.Start("belay/chat", object{"text": "go"})
				s.Expect("belay/event", `"text":"42 `)
				w.time(func() {
					s.Start("workspace/executeCommand", object{"command": "belay.cancel"})
					s.Wait(turn)
				})
			}
			w.report(b)
		})
	}
}

// BenchmarkKeystroke times a change somewhere in a document of 5 MB, together
// with a request that waits for it.
func BenchmarkKeystroke(b *testing.B) {
	const line, lines = "\tresult = append(result, convert(item, \"é\"))\n", 115_000
	for _, during := range []string{"idle", "turn"} {
		b.Run(during, func(b *testing.B) {
			u := newUser(b, map[string]string{"big.go": strings.Repeat(line, lines)})
			s := u.serve("--max-turns", "100000", "--max-tool-calls", "100000", "--max-context-tokens", "1000000")
			s.Open("big.go", strings.Repeat(line, lines))
			if during == "turn" { // a model that reads the document twenty times a second
				for i := range 10_000 {
					u.model.Add(testkit.After(func() { time.Sleep(50 * time.Millisecond) }, testkit.Call("read_file", object{"path": "big.go", "offset": i + 1, "limit": 5})))
				}
				s.Start("belay/chat", object{"text": "go"})
				s.Expect("belay/event", "tool_result")
			}
			var w waits
			for i := 1; b.Loop(); i++ {
				at := testkit.Position{Line: i * 7919 % lines, Character: 1}
				s.Skip()
				w.time(func() {
					s.Notify("textDocument/didChange", object{
						"textDocument":   object{"uri": s.URI("big.go"), "version": i},
						"contentChanges": []object{{"range": testkit.Range{Start: at, End: at}, "text": "x"}},
					})
					s.Call("belay/nothing", nil)
				})
			}
			w.report(b)
		})
	}
}

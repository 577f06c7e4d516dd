//go:build unix

package main

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"belay/internal/testkit"
	"belay/memory"
)

// BenchmarkScale runs one turn on a job of a usual size, and of ten times that,
// and then lists and undoes what the turn changed.
func BenchmarkScale(b *testing.B) {
	bash := func(command string) testkit.Step { return testkit.Call("run_bash", object{"command": command}) }
	files := func(u *user, n int) {
		for i := range n {
			testkit.Write(u.t, fmt.Sprintf("%s/p%d/q%d/f%d.go", u.project, i/1000, i/20, i), strings.Repeat(fmt.Sprintf("// file %d\n", i), 100))
		}
	}
	edit := []testkit.Step{testkit.Call("grep", object{"pattern": "file 77$"}), bash("echo more >> p0/q0/f0.go")}

	for _, job := range []struct {
		name    string
		usual   int
		prepare func(u *user, n int) []testkit.Step
	}{
		{"files,first", 10_000, func(u *user, n int) []testkit.Step {
			files(u, n)
			return edit
		}},
		{"files,later", 10_000, func(u *user, n int) []testkit.Step {
			files(u, n)
			u.model.Add(bash("touch /tmp/x"), testkit.Say("Done.")) // A command that only reads would take no snapshot.
			u.belay(0, "run", "--mode", "auto", "go")
			return edit
		}},
		{"files-made", 1000, func(_ *user, n int) []testkit.Step {
			return []testkit.Step{bash(fmt.Sprintf("for d in $(seq %d); do mkdir d$d; for f in {1..100}; do echo $d $f > d$d/f$f; done; done", n/100))}
		}},
		{"sessions", 1000, func(u *user, n int) []testkit.Step {
			store := memory.New(filepath.Join(u.home, ".local/share/belay"))
			for range n {
				run, err := store.Create(memory.NewSessionID(), u.project)
				if err != nil || run.Commit(memory.Entry{Typed: strings.Repeat("word ", 200)}) != nil {
					u.t.Fatal("storing a session failed: ", err)
				}
				run.Release()
			}
			return []testkit.Step{testkit.Call("search_sessions", object{"query": "absent"})}
		}},
		{"MB-read", 10, func(u *user, n int) []testkit.Step {
			testkit.Write(u.t, u.project+"/big.log", strings.Repeat(strings.Repeat("word ", 25)+"ab\n", n<<13))
			return []testkit.Step{testkit.Call("read_file", object{"path": "big.log", "offset": n<<13 - 100})}
		}},
		{"MB-output", 100, func(_ *user, n int) []testkit.Step {
			return []testkit.Step{bash(fmt.Sprintf("yes 'ok  a line that a noisy build might print' | head -c %dM", n))}
		}},
	} {
		for _, n := range []int{job.usual, 10 * job.usual} {
			b.Run(fmt.Sprint(job.name, "=", n), func(b *testing.B) {
				var peakKB int
				var worked time.Duration
				for b.Loop() {
					b.StopTimer()
					u := newUser(b, nil)
					u.useSandbox("native")
					u.model.Add(append(job.prepare(u, n), testkit.Say("Done."))...)
					s := u.serve("--mode", "auto", "--max-context-tokens", "200000")
					b.StartTimer()
					for _, text := range []string{"go", "/changes", "/undo"} {
						s.chat(b, text)
					}
					b.StopTimer()
					peakKB = s.status("VmHWM")
					s.Quit()
					_ = s.exitCode()
					worked += s.cmd.ProcessState.UserTime() + s.cmd.ProcessState.SystemTime()
					b.StartTimer()
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N), "ms")
				b.ReportMetric(worked.Seconds()*1000/float64(b.N), "ms-cpu")
				b.ReportMetric(float64(peakKB)/1024, "MB-peak")
			})
		}
	}
}

// chat sends a message, whose turn must end well.
func (s *served) chat(b *testing.B, text string) {
	if answer := s.Call("belay/chat", object{"text": text}); !strings.Contains(answer.Raw, `"stopReason":"done"`) {
		b.Fatal(answer.Raw)
	}
}

// withRepository returns a user whose project is a clean repository, and the size of its files.
func withRepository(b *testing.B, files int) (u *user, size int) {
	u = newUser(b, nil)
	u.useSandbox("native")
	for i := range files {
		text := strings.Repeat(fmt.Sprintf("// line of file %d\n", i), 25)
		testkit.Write(b, fmt.Sprintf("%s/p%d/q%d/f%d.go", u.project, i/1000, i/20, i), text)
		size += len(text)
	}
	time.Sleep(time.Second) // Otherwise git would read the last files at each status, as too new to judge by their times.
	u.runGit("init", "-q")
	u.runGit("config", "gc.auto", "0")
	u.commitAll()
	return u, size
}

// BenchmarkLaterTurn times turns with no tool call, beside git status. They follow two turns with
// a command that writes, so the server's peak memory includes a first snapshot and a later one.
func BenchmarkLaterTurn(b *testing.B) {
	median := func(run func()) float64 {
		var times []float64
		for range 9 {
			began := time.Now()
			run()
			times = append(times, time.Since(began).Seconds()*1000)
		}
		slices.Sort(times)
		return times[len(times)/2]
	}
	for _, files := range []int{50, 20_000, 200_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			u, _ := withRepository(b, files)
			for b.Loop() {
				s := u.serve("--mode", "auto")
				for range 2 {
					u.model.Add(testkit.Call("run_bash", object{"command": "echo more >> p0/q0/f0.go"}), testkit.Say("Done."))
					s.chat(b, "go")
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(median(func() { u.runGit("status", "--porcelain") }), "ms-git-status")
				b.ReportMetric(median(func() { u.model.Add(testkit.Say("Hello.")); s.chat(b, "hello") }), "ms-turn")
				b.ReportMetric(float64(s.status("VmHWM"))/1024, "MB-peak")
			}
		})
	}
}

// BenchmarkCommandAmongFiles runs commands that each change one file of a clean repository.
func BenchmarkCommandAmongFiles(b *testing.B) {
	for _, files := range []int{50, 20_000, 200_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			u, content := withRepository(b, files)
			for b.Loop() {
				var requests []time.Time
				note := func() { requests = append(requests, time.Now()) }
				for i := range 40 {
					u.model.Add(testkit.After(note, testkit.Call("run_bash", object{"command": fmt.Sprintf("echo %d >> p0/q0/f0.go", i)})))
				}
				u.model.Add(testkit.After(note, testkit.Say("Done.")))
				u.belay(0, "run", "--mode", "auto", "--max-turns", "100", "go")
				var steps []float64
				for i, at := range requests[1:] {
					steps = append(steps, at.Sub(requests[i]).Seconds()*1000)
				}
				b.ReportMetric(steps[0], "ms-first")
				slices.Sort(steps)
				b.ReportMetric(steps[len(steps)/2], "ms-median")
			}
			var stored int64
			_ = filepath.Walk(filepath.Join(u.home, ".local/share/belay"), func(path string, info fs.FileInfo, err error) error {
				if err == nil && (strings.Contains(path, "/blobs") || strings.Contains(path, "/packs")) {
					stored += info.Sys().(*syscall.Stat_t).Blocks * 512
				}
				return err
			})
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(content)/1e6, "MB-content")
			b.ReportMetric(float64(stored)/1e6, "MB-stored")
		})
	}
}

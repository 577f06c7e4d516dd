//go:build unix

package main

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"belay/internal/testkit"
)

// BenchmarkTokens counts the input of 100 steps that each read another file, with old output
// dropped and kept. The mock caches by Anthropic's rules, and a token is priced as theirs are.
func BenchmarkTokens(b *testing.B) {
	for _, c := range []struct{ window, lines int }{{200_000, 130}, {200_000, 260}, {64_000, 130}} {
		b.Run(fmt.Sprintf("window=%d,lines=%d", c.window, c.lines), func(b *testing.B) {
			run := func(keep bool) (sent, priced float64) {
				files := map[string]string{}
				for i := range 100 {
					files[fmt.Sprint(i)] = strings.Repeat(fmt.Sprintln("// a line of some length, as source file", i, "has"), c.lines)
				}
				u := newUser(b, files)
				var steps atomic.Int64
				claude := testkit.NewClaude(b, "key", func(r testkit.ClaudeRequest) testkit.ClaudeReply {
					if r.Tools == nil || steps.Load() == 100 {
						return testkit.ClaudeReply{Text: "Done."}
					}
					return testkit.ClaudeReply{Thought: "What next?", Calls: [][2]string{{"read_file", fmt.Sprintf(`{"path":"%d"}`, steps.Add(1)-1)}}}
				})
				u.env = append(u.env, "BELAY_BASE_URL="+claude.URL, "BELAY_MODEL=claude-fable-5", "BELAY_API=anthropic", "BELAY_API_KEY_COMMAND=echo key")
				_, said := u.belay(0, "run", "--max-turns=200", "--max-cost-usd=1000", fmt.Sprint("--max-context-tokens=", c.window), fmt.Sprint("--keep-output=", keep), "Go.")
				if keep && !strings.Contains(said, "Compacted") {
					b.Fatal("the session fits its window")
				}
				used := claude.Total()
				return float64(used.Uncached + used.Read + used.Written), float64(used.Uncached) + 0.1*float64(used.Read) + 1.25*float64(used.Written)
			}
			for b.Loop() {
				sent, priced := run(false)
				sentKept, pricedKept := run(true)
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(priced, "priced")
				b.ReportMetric(pricedKept, "priced-kept")
				b.ReportMetric(priced/pricedKept, "priced-ratio")
				b.ReportMetric(sent/sentKept, "sent-ratio")
			}
		})
	}
}

// BenchmarkSteps compares Belay's processor time for 1,000 steps and for 100, in a window that holds them all.
func BenchmarkSteps(b *testing.B) {
	run := func(b *testing.B, steps int, keep string) (seconds float64) {
		u := newUser(b, map[string]string{"a.go": strings.Repeat("// a line of some length, as source files have them\n", 2000)})
		for i := range steps {
			u.model.Add(testkit.Call("read_file", object{"path": "a.go", "offset": i + 1, "limit": 40}))
		}
		u.model.Add(testkit.Say("Done."))
		s := u.serve("--max-turns=2000", "--max-context-tokens=2000000", "--"+keep)
		s.chat(b, "go")
		s.Quit()
		_ = s.exitCode()
		return (s.cmd.ProcessState.UserTime() + s.cmd.ProcessState.SystemTime()).Seconds()
	}
	for _, keep := range []string{"keep-output=false", "keep-output=true"} {
		b.Run(keep, func(b *testing.B) {
			for b.Loop() {
				short := []float64{run(b, 100, keep), run(b, 100, keep), run(b, 100, keep)}
				slices.Sort(short)
				long := run(b, 1000, keep)
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(short[1], "s-cpu-100")
				b.ReportMetric(long, "s-cpu-1000")
				b.ReportMetric(long/short[1], "ratio")
			}
		})
	}
}

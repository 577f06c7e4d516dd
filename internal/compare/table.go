//go:build linux

package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A row is something that is measured, by its title. In each, less is better.
type row string

const (
	initializeTime   row = "Launch to the reply to `initialize`, ms"
	firstRequestTime row = "Launch to the first model request, ms"
	firstTextTime    row = "Launch to the first text in a terminal, ms"
	echoTime         row = "Launch to the echo of a key, ms"
	readOverhead     row = "Overhead of a read step, ms"
	shellOverhead    row = "Overhead of a shell step, ms"
	writeOverhead    row = "Overhead of a shell step that writes, ms"
	firstTurnTime    row = "The project's first turn, of three steps, ms"
	laterTurnTime    row = "A later turn of three steps, ms"
	idleRSS          row = "Idle memory, RSS, MB"
	idlePSS          row = "Idle memory, PSS, MB"
	peakRSS          row = "Peak memory, RSS, MB"
	peakPSS          row = "Peak memory, PSS, MB"
	firstTurnRSS     row = "Peak memory in the first turn, RSS, MB"
	firstRequestSize row = "First request, KB"
)

var rows = []row{
	initializeTime, firstRequestTime, firstTextTime, echoTime, readOverhead, shellOverhead, writeOverhead,
	firstTurnTime, laterTurnTime, idleRSS, idlePSS, peakRSS, peakPSS, firstTurnRSS, firstRequestSize,
}

// table returns the figures as Markdown, with the least of each row in bold. The last column divides
// the first Belay's figure by the best of the other agents, or of the other Belays if those are all.
func table(subjects []*subject) string {
	var ours, others []*subject
	header := []string{""}
	for _, s := range subjects {
		header = append(header, strings.TrimSpace(s.title+" "+s.source.version))
		if s.isBelay {
			ours = append(ours, s)
		} else {
			others = append(others, s)
		}
	}
	if len(ours) > 1 {
		if len(others) == 0 {
			others = ours[1:]
		}
		ours = ours[:1]
	}

	lines := []string{tableLine(append(header, "Belay ÷ best")), strings.Repeat("|---", len(header)+1) + "|"}
	for _, r := range rows {
		cells := []string{string(r)}
		for _, s := range subjects {
			cells = append(cells, s.cell(r, least(subjects, r)))
		}
		ratio := ""
		if own, best := least(ours, r), least(others, r); own != none && best != none {
			ratio = fmt.Sprintf("%.2f", own/best)
		}
		lines = append(lines, tableLine(append(cells, ratio)))
	}
	return strings.Join(lines, "\n") + "\n"
}

func tableLine(cells []string) string { return "| " + strings.Join(cells, " | ") + " |" }

// none stands for a figure that is missing, and is greater than any other.
const none = math.MaxFloat64

func (s *subject) figure(r row) float64 {
	if s.failed[r] || len(s.samples[r]) == 0 {
		return none
	}
	return median(s.samples[r])
}

func least(subjects []*subject, r row) float64 {
	found := none
	for _, s := range subjects {
		found = min(found, s.figure(r))
	}
	return found
}

func (s *subject) cell(r row, best float64) string {
	switch figure := s.figure(r); {
	case s.failed[r]:
		return "failed"
	case figure == none:
		return ""
	case figure == best:
		return "**" + formatFigure(figure) + "**"
	default:
		return formatFigure(figure)
	}
}

func formatFigure(figure float64) string {
	if figure < 9.95 {
		return fmt.Sprintf("%.1f", figure)
	}
	return withCommas(int(math.Round(figure)))
}

func withCommas(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", withCommas(n/1000), n%1000)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

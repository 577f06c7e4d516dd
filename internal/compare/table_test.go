//go:build linux

package main

import (
	"strings"
	"testing"
)

func TestTheRatioIsToTheBestOfTheOtherAgents(t *testing.T) {
	measured := func(a agent, times ...float64) *subject {
		return &subject{agent: a, samples: map[row][]float64{echoTime: times}}
	}
	got := table([]*subject{
		measured(belay("Belay", ""), 90, 10, 20), measured(belay("release", ""), 5),
		measured(codex(""), 70, 90), measured(pi(""), 1200), measured(crush("")),
	})
	if want := string(echoTime) + " | 20 | **5.0** | 80 | 1,200 |  | 0.25 |\n"; !strings.Contains(got, want) {
		t.Errorf("the table lacks %q:\n%s", want, got)
	}
}

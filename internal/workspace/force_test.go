package workspace

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestForce(t *testing.T) {
	const after, before = "head\nf(a,'b')\ntail\n", "head\nold\ntail\n"
	for name, tt := range map[string]struct {
		now, want string
		lossy     bool
	}{
		"no conflict":               {"HEAD\nf(a,'b')\ntail\n", "HEAD\nold\ntail\n", false},
		"formatted":                 {"head;\nf(a, \"b\");\ntail;\n", "head;\nold\ntail;\n", false},
		"wrapped":                   {"head\nf(\n  a,\n  'b',\n)\ntail\n", before, false},
		"formatted, and typed next": {"head\nmine\nf(a, 'b')\nmore\ntail\n", "head\nmine\nold\nmore\ntail\n", false},
		"changed":                   {"head\nf(a, 'c')\ntail\nmine\n", "head\nold\ntail\nmine\n", true},
	} {
		undo := Delta{File{}.WithText(after), File{}.WithText(before)}
		if got, lossy, ok := undo.Force(File{}.WithText(tt.now)); got.Text != tt.want || lossy != tt.lossy || !ok {
			t.Errorf("%s: got %q, lossy: %v", name, got.Text, lossy)
		}
	}
}

func TestForceKeepsEveryLineThatWasTypedWhole(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var base, ours, theirs strings.Builder
		var typed []string
		for name := range strings.SplitSeq("abcdefg", "") {
			base.WriteString(name + "()\n")
			ours.WriteString([]string{name + "()\n", name + "()\n", "", "ours " + name + "\n"}[random.IntN(4)])
			theirs.WriteString([]string{name + "()\n", "\t" + name + " ();\n"}[random.IntN(2)])
			if random.IntN(4) == 0 {
				typed = append(typed, "typed "+name+"\n")
				theirs.WriteString(typed[len(typed)-1])
			}
		}
		merged, _ := forceMerge(base.String(), ours.String(), theirs.String())
		rest := merged
		for _, line := range typed {
			if rest = strings.Replace(rest, line, "", 1); !strings.Contains(merged, line) {
				t.Fatalf("%q and %q give %q", &ours, &theirs, merged)
			}
		}
		if withoutLayout(rest) != withoutLayout(ours.String()) {
			t.Fatalf("%q and %q give %q", &ours, &theirs, merged)
		}
	}
}

package tools

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/unicode/norm"

	"belay/internal/plain"
)

var numberedLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^ *\d+\t`) })

// explainMismatch says how a quotation differs from the lines of text that are most
// like it, and shows those. Both use LF.
func explainMismatch(text, quoted string) string {
	if bare := numberedLine().ReplaceAllString(quoted, ""); bare != quoted && bare != "" && strings.Contains(text, bare) {
		return "It has the line numbers that read_file adds: leave those out."
	}
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	wanted := strings.Split(strings.TrimSpace(quoted), "\n")

	var b strings.Builder
	first, found := findQuotation(lines, wanted)
	for i := max(0, -first); i < len(wanted) && first+i < len(lines); i++ {
		if difference := describeDifference(lines[first+i], wanted[i], found); difference != "" {
			fmt.Fprintf(&b, "Line %d %s. ", first+i+1, difference)
			break
		}
	}
	b.WriteString("The nearest lines are:")
	start := max(0, first-1)
	for i, line := range lines[start:min(len(lines), start+min(len(wanted), 30)+2)] {
		fmt.Fprintf(&b, "\n%d\t%s", start+i+1, shorten(line, 300))
	}
	return b.String()
}

// findQuotation returns the index of the line where a quotation most likely begins, which
// may lie before the first. found reports that only look-alikes set the two apart.
func findQuotation(lines, wanted []string) (first int, found bool) {
	folded := foldLookAlikes(strings.Join(lines, "\n"))
	if at := strings.Index(folded, foldLookAlikes(strings.Join(wanted, "\n"))); at >= 0 {
		return strings.Count(folded[:at], "\n"), true
	}
	// The longest line says the most about where the quotation belongs.
	gist := func(line string) string { return plain.Head(strings.TrimSpace(line), 80) }
	anchor := slices.MaxFunc(wanted, func(a, b string) int { return len(gist(a)) - len(gist(b)) })
	best, least := 0, 81
	for i, line := range lines[:min(len(lines), 50_000)] {
		if d := levenshtein.ComputeDistance(gist(line), gist(anchor)); d < least {
			best, least = i, d
		}
	}
	return best - slices.Index(wanted, anchor), false
}

// describeDifference names the first character in which a line differs from its
// quotation, if that is one that the eye would miss. A quotation that is known to
// lie in the line may be only a part of it.
func describeDifference(line, quoted string, within bool) string {
	line, quoted = unindented(line), unindented(quoted)
	if at := strings.Index(foldLookAlikes(line), foldLookAlikes(quoted)); within && at > 0 {
		line = line[unfoldedOffset(line, at):]
	}
	same := 0
	for same < len(line) && same < len(quoted) && line[same] == quoted[same] {
		same++
	}
	if same == len(quoted) && (within || same == len(line)) {
		return ""
	}
	if strings.TrimRight(line, " \t") == strings.TrimRight(quoted, " \t") {
		return "differs in the white space at its end"
	}
	same = len(plain.Head(line, same))
	have, want := firstCharacter(line[same:]), firstCharacter(quoted[same:])
	if have == "" || want == "" || !hardToSee(have) && !hardToSee(want) {
		return ""
	}
	return fmt.Sprintf("has %s where you wrote %s", describeCharacter(have), describeCharacter(want))
}

// unfoldedOffset returns where an offset in a folded line lies in the line itself.
func unfoldedOffset(line string, folded int) (offset int) {
	for folded > 0 && offset < len(line) {
		character := firstCharacter(line[offset:])
		offset, folded = offset+len(character), folded-len(foldLookAlikes(character))
	}
	return offset
}

// firstCharacter returns the start of text, with the accents that belong to it.
func firstCharacter(text string) string {
	if text == "" {
		return ""
	}
	_, n := utf8.DecodeRuneInString(text)
	rest := strings.TrimLeftFunc(text[n:], func(r rune) bool { return unicode.Is(unicode.Mn, r) })
	return text[:len(text)-len(rest)]
}

func hardToSee(character string) bool {
	return character == "\t" || character[len(character)-1] >= utf8.RuneSelf
}

func describeCharacter(character string) string {
	r, size := utf8.DecodeRuneInString(character)
	if _, kind := lookAlike(r); kind != "" {
		return fmt.Sprintf("%s (%s)", kind, escaped(character))
	}
	switch {
	case size < len(character):
		return fmt.Sprintf("a letter with a separate accent (%s)", escaped(character))
	case r >= utf8.RuneSelf:
		return fmt.Sprintf("%q (%s)", character, escaped(character))
	}
	return fmt.Sprintf("%q", character)
}

// lookAlike returns the ASCII that models write in a character's place, and what
// the character is. For any other it returns the character, and no name.
func lookAlike(r rune) (ascii rune, kind string) {
	switch {
	case r < utf8.RuneSelf:
		return r, ""
	case strings.ContainsRune("‘’‚‛′ʼ", r):
		return '\'', "a curly quote"
	case strings.ContainsRune("“”„‟″", r):
		return '"', "a curly quote"
	case unicode.Is(unicode.Pd, r), r == '−':
		return '-', "a dash"
	case r == '\u00A0', r == '\u202F':
		return ' ', "a no-break space"
	case unicode.Is(unicode.Zs, r):
		return ' ', "a special space"
	case unicode.In(r, unicode.Cf, unicode.Variation_Selector):
		return -1, "an invisible character"
	}
	return r, ""
}

// foldLookAlikes gives one spelling to the texts that look the same.
func foldLookAlikes(text string) string {
	return strings.Map(func(r rune) rune { ascii, _ := lookAlike(r); return ascii }, norm.NFC.String(text))
}

// escaped spells text as a JSON string of ASCII, which a model can copy exactly.
func escaped(text string) string {
	var b strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < ' ' || unit > '~' || unit == '"' || unit == '\\' {
			fmt.Fprintf(&b, `\u%04x`, unit)
		} else {
			b.WriteByte(byte(unit))
		}
	}
	return `"` + b.String() + `"`
}

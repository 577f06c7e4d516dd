package secrets

import (
	"iter"
	"strings"
)

// The body of a private key is recognised by its shape, line by line. So a key is
// hidden when either end is cut off, and when its lines are numbered, quoted or
// part of a diff; and code that only mentions the markers is left alone.

const (
	beginMarker = "-----BEGIN"
	endMarker   = "-----END"
	base64Bytes = upper + lower + digits + "+/="
)

// keySpans finds the bodies of the private keys in text.
func keySpans(text string) []span {
	var spans []span
	for begin := range markers(text, beginMarker) {
		body, _ := keyBody(text, begin.end)
		spans = append(spans, body...)
	}
	for end := range markers(text, endMarker) {
		spans = append(spans, keyBodyBefore(text, end.start)...)
	}
	return spans
}

// unfinishedKey returns the marker of a key that more text could continue.
func unfinishedKey(text string) (begin span, open bool) {
	for begin = range markers(text, beginMarker) {
		_, open = keyBody(text, begin.end)
	}
	return begin, open
}

// markers yields the lines that begin or end a private key, from dashes to dashes.
func markers(text, kind string) iter.Seq[span] {
	return func(yield func(span) bool) {
		for s := range occurrences(text, kind) {
			label, _, ok := strings.Cut(text[s.end:min(s.end+100, len(text))], "-----")
			private := strings.HasSuffix(strings.TrimSuffix(label, " BLOCK"), "PRIVATE KEY")
			if ok && private && !yield(span{s.start, s.end + len(label) + len("-----")}) {
				return
			}
		}
	}
}

// keyBody finds the body that starts at text[at:], and reports whether it may go
// on beyond the end of text.
func keyBody(text string, at int) (body []span, open bool) {
	const maxPreamble = 8 // lines such as "Proc-Type: 4,ENCRYPTED", and blank ones
	for skipped := 0; at < len(text) && skipped <= maxPreamble; {
		line, next := keyLine(text, at)
		content := line.of(text)
		data, ok := keyData(content, len(body) > 0 || next == len(text) || strings.HasPrefix(text[next:], endMarker))
		switch {
		case ok:
			body, skipped = append(body, data.shift(at)), 0
			if data.end-data.start < shortLine {
				return body, false
			}
		case strings.Contains(content, placeholderStart):
		case !strings.ContainsAny(content, upper+lower) || len(body) == 0 && strings.Contains(content, ":"):
			skipped++
		default:
			return body, false
		}
		if at = next; strings.HasPrefix(text[at:], "-----") {
			return body, false
		}
	}
	return body, at == len(text)
}

// keyLine returns the line at text[at:] and the start of the next. A line ends
// at a line feed, at the \n of a string literal, or before a marker.
func keyLine(text string, at int) (line span, next int) {
	for i := at; i < len(text); i++ {
		switch {
		case text[i] == '\n':
			return span{at, i}, i + 1
		case strings.HasPrefix(text[i:], `\n`), strings.HasPrefix(text[i:], `\r`):
			return span{at, i}, i + 2
		case strings.HasPrefix(text[i:], "-----"):
			return span{at, i}, i
		}
	}
	return span{at, len(text)}, len(text)
}

// keyBodyBefore finds the lines of a body that stand before the marker at text[end:].
func keyBodyBefore(text string, end int) []span {
	var body []span
	const maxLine = 256
	lineStart := func(end int) int {
		from := max(0, end-maxLine)
		return from + strings.LastIndexByte(text[from:end], '\n') + 1
	}
	full := false
	for end = lineStart(end); end > 0; {
		start := lineStart(end - 1)
		line := text[start : end-1]
		data, ok := keyData(line, len(body) == 0)
		if !ok || strings.Contains(line, "-----") {
			break
		}
		full = full || data.end-data.start >= fullLine
		body, end = append(body, data.shift(start)), start
	}
	if !full {
		return nil
	}
	return body
}

const (
	fullLine  = 40 // so much base64 is key material, whatever surrounds it
	shortLine = 16 // less than this can only be a body's last line
)

// keyData finds the base64 in a line that may be of a key's body, and perhaps its last.
func keyData(line string, last bool) (span, bool) {
	end := strings.LastIndexAny(line, upper+lower+digits) + 1
	if end == 0 {
		return span{}, false
	}
	end = len(line) - len(strings.TrimLeft(line[end:], "+/="))
	start := 0
	for i := range end {
		if strings.IndexByte(base64Bytes, line[i]) < 0 {
			start = i + 1
		} else if i+1-start == fullLine {
			return span{start, end}, true
		}
	}
	// Anything shorter must be alone on its line, but for a number and punctuation.
	margin := strings.TrimRight(line[:start], " \t\"'`#*>|:-→")
	alone := margin == "" || margin == "+" || margin == "//" || isDigit(margin[len(margin)-1])
	alone = alone && strings.Trim(line[end:], " \t\r\"'`,;+)\\") == "" && strings.Trim(line[start:end], digits) != ""
	return span{start, end}, alone && (last || end-start >= shortLine)
}

// Package audit keeps a session's append-only log of what was asked, decided and
// done. Each record carries a hash of itself and the one before it, and the
// caller keeps the chain's [Head] elsewhere, so that tampering can be detected.
//
// It writes what it is given: the caller must redact secrets first.
package audit

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"time"

	"belay/internal/plain"
)

// A Head marks the end of a log's last record.
type Head struct {
	Records int    `json:"records"`
	Size    int64  `json:"size"`
	Hash    string `json:"hash"`
}

// Fields are the details of an event.
type Fields map[string]any

// Excerpt returns text, or past 8 KB its start, size and SHA-256.
func Excerpt(text string) any {
	const limit = 8 << 10
	if len(text) <= limit {
		return text
	}
	return Fields{"start": plain.Head(text, limit), "size": len(text), "sha256": fmt.Sprintf("%x", sha256.Sum256([]byte(text)))}
}

// A Log is one session's log, open for writing by the one who runs the session.
type Log struct {
	file    *os.File
	session string
	head    Head
	// err is the first failure. It is permanent, because the log's end is then unknown.
	err error
}

// Open opens a log whose head was last stored as head. Records that a crash
// left after the head are kept, and a half-written last line is dropped.
func Open(path, session string, head Head) (*Log, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("opening the audit log: %w", err)
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, fmt.Errorf("opening the audit log: %w", err)
	}
	// A broken chain is left as it is, for Verify to report.
	head, torn, _ := verifyAfter(file, head)
	if torn {
		if err := file.Truncate(head.Size); err != nil {
			return nil, errors.Join(fmt.Errorf("opening the audit log: %w", err), file.Close())
		}
	}
	return &Log{file: file, session: session, head: head}, nil
}

// Record appends an event. If it fails, so does every later call.
func (l *Log) Record(event string, fields Fields) error {
	if l.err != nil {
		return l.err
	}
	body := fmt.Appendf(nil, `{"ts":%q,"session":%q,"event":%q`, time.Now().UTC().Format(time.RFC3339Nano), l.session, event)
	if len(fields) > 0 {
		var details bytes.Buffer
		enc := json.NewEncoder(&details)
		enc.SetEscapeHTML(false)
		if err := enc.Encode(fields); err != nil {
			return l.fail(err)
		}
		body = append(append(body, ','), details.Bytes()[1:details.Len()-len("}\n")]...)
	}
	line, next := l.head.seal(body)
	if _, err := l.file.Write(line); err != nil {
		return l.fail(err)
	}
	l.head = next
	return nil
}

// Sync makes the log durable and returns its head. A head that is stored only
// after this never points past the log, so a crash does not look like truncation.
func (l *Log) Sync() (Head, error) {
	if l.err == nil {
		if err := l.file.Sync(); err != nil {
			return l.head, l.fail(err)
		}
	}
	return l.head, l.err
}

// Err returns the failure that has stopped the log, if any.
func (l *Log) Err() error { return l.err }

// Close closes the log.
func (l *Log) Close() error { return l.file.Close() }

func (l *Log) fail(err error) error {
	l.err = fmt.Errorf("writing the audit log: %w", err)
	return l.err
}

const hashField = `,"hash":"`

// seal ends a record's body with the hash that chains it to h.
func (h Head) seal(body []byte) (line []byte, next Head) {
	hash := fmt.Sprintf("%x", sha256.Sum256(append([]byte(h.Hash), body...)))
	line = fmt.Appendf(nil, "%s%s%s\"}\n", body, hashField, hash)
	return line, Head{Records: h.Records + 1, Size: h.Size + int64(len(line)), Hash: hash}
}

// verifyChain checks the records that come after h, up to record number last, and
// returns the head that it reached. torn reports a final line with no end.
func verifyChain(r io.Reader, h Head, last int) (reached Head, torn bool, err error) {
	lines := bufio.NewReader(r)
	for h.Records < last {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return h, len(line) > 0, nil
		}
		if err != nil {
			return h, false, err
		}
		want, next := h.seal(line[:max(0, bytes.LastIndex(line, []byte(hashField)))])
		if !bytes.Equal(line, want) {
			return h, false, fmt.Errorf("line %d was changed, or a record before it was removed or moved", h.Records+1)
		}
		h = next
	}
	return h, false, nil
}

// verifyAfter is [verifyChain] for all the records that a file has after h.
func verifyAfter(file *os.File, h Head) (reached Head, torn bool, err error) {
	return verifyChain(io.NewSectionReader(file, h.Size, math.MaxInt64-h.Size), h, math.MaxInt)
}

// Verify checks a log against its stored head, and counts its records.
func Verify(path string, head Head) (int, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()

	reached, _, err := verifyChain(file, Head{}, head.Records)
	switch {
	case err != nil:
		return 0, err
	case reached.Records < head.Records:
		return 0, fmt.Errorf("its end was cut off: %d of %d records are left", reached.Records, head.Records)
	case reached != head:
		return 0, errors.New("it was rewritten: its hashes do not lead to the one stored with the session")
	}
	reached, _, err = verifyAfter(file, head)
	return reached.Records, err
}

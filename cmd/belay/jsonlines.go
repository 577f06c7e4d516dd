package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
)

// jsonLines reads JSON values, which may span or share lines, and gets past a bad one.
type jsonLines struct {
	in     *bufio.Reader
	unread []byte
	err    error // why the input ended
}

func (j *jsonLines) more() bool {
	for j.err == nil && len(bytes.TrimSpace(j.unread)) == 0 {
		j.readLine()
	}
	j.unread = bytes.TrimLeft(j.unread, " \t\r\n")
	return len(j.unread) > 0
}

func (j *jsonLines) readLine() {
	var line []byte
	line, j.err = j.in.ReadBytes('\n')
	j.unread = append(j.unread, line...)
}

// decode reads the next value. If that is no JSON, it drops the line on which it began.
func (j *jsonLines) decode(v any) error {
	for {
		d := json.NewDecoder(bytes.NewReader(j.unread))
		err := d.Decode(v)
		switch {
		case errors.Is(err, io.ErrUnexpectedEOF) && j.err == nil:
			j.readLine()
			continue
		case d.InputOffset() > 0 && (err == nil || j.unread[0] == '{'):
			j.unread = j.unread[d.InputOffset():]
		default:
			_, j.unread, _ = bytes.Cut(j.unread, []byte("\n"))
		}
		return err
	}
}

package model

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
)

// readChunks passes each chunk of a response to add. It goes by the body and not
// by its declared type, which is often wrong. It returns nil only if the end was
// marked: by [DONE], or by the body being one whole completion.
func (e endpoint) readChunks(body io.Reader, add func(chunk) error) error {
	lines := bufio.NewReader(body)
	for started := false; ; {
		line, readErr := lines.ReadBytes('\n')
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
		name, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimSpace(value)

		switch string(name) {
		case "data":
			if string(value) == "[DONE]" {
				return nil
			}
			if len(value) > 0 && (readErr == nil || json.Valid(value)) { // not a line that was cut short
				if err := e.decode(value, add); err != nil {
					return err
				}
			}
		case "error": // llama.cpp
			return e.reported(value)
		case "", "event", "id", "retry":
		default:
			if !started {
				return e.readWhole(io.MultiReader(bytes.NewReader(line), lines), add)
			}
		}

		if errors.Is(readErr, io.EOF) {
			readErr = io.ErrUnexpectedEOF
		}
		if readErr != nil {
			return e.interrupted(readErr)
		}
		started = started || string(name) == "data"
	}
}

// readWhole reads a response that is no stream, as if it were a single chunk.
func (e endpoint) readWhole(body io.Reader, add func(chunk) error) error {
	data, err := io.ReadAll(body)
	if err != nil {
		return e.interrupted(err)
	}
	return e.decode(data, func(ch chunk) error {
		if len(ch.Choices) == 0 {
			return e.nonsense(data)
		}
		return add(ch)
	})
}

// decode passes a chunk to add, unless it reports an error.
func (e endpoint) decode(data []byte, add func(chunk) error) error {
	var ch chunk
	if json.Unmarshal(data, &ch) != nil {
		return e.nonsense(data)
	}
	if ch.Error != nil || ch.Object == "error" || ch.Type == "error" {
		return e.reported(data)
	}
	for _, c := range ch.Choices {
		if c.Error != nil {
			return e.reported(*c.Error)
		}
		if c.FinishReason == "error" {
			return e.reported(data)
		}
	}
	return add(ch)
}

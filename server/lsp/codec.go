package lsp

import (
	"bytes"
	"context"
	"encoding/json"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
)

func withParams[P any](f func(context.Context, P) (any, error)) handler {
	return func(ctx context.Context, raw []byte) (any, error) {
		p, err := decode[P](raw)
		if err != nil {
			return nil, err
		}
		return f(ctx, p)
	}
}

func decode[P any](raw []byte) (p P, err error) {
	// The library lends its buffer, and decoded strings may point into it.
	if err := protocol.Unmarshal(bytes.Clone(raw), &p); err != nil {
		return p, invalidParams("%v", err)
	}
	return p, nil
}

func invalidParams(format string, args ...any) error {
	return jsonrpc2.Errorf(jsonrpc2.InvalidParams, "invalid params: "+format, args...)
}

// encodeOwnType encodes one of Belay's own types, just as `belay run --json` would.
func encodeOwnType(v any) jsonrpc2.RawMessage {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err) // they are all plain data
	}
	return data
}

// codec encodes LSP's unions, which encoding/json cannot.
type codec struct{}

func (codec) Marshal(v any) ([]byte, error) {
	if raw, ok := v.(jsonrpc2.RawMessage); ok {
		return raw, nil
	}
	return protocol.Marshal(v)
}

func (codec) Unmarshal(data []byte, v any) error { return protocol.Unmarshal(data, v) }

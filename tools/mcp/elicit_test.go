package mcp

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestAFieldsTypeDecidesWhatAnAnswerIs(t *testing.T) {
	for _, tc := range []struct{ schema, answer, want string }{
		{`{"type":"string"}`, "007", `"007"`},
		{`{"type":"string"}`, "true", `"true"`},
		{`{"type":"string","maxLength":2}`, "abc", "maxLength"},
		{`{"type":"integer"}`, "007", "7"},
		{`{"type":"integer"}`, "1.5", "whole number"},
		{`{"type":"number","maximum":2}`, "1.5", "1.5"},
		{`{"type":"number","maximum":2}`, "2.5", "maximum"},
		{`{"type":"number"}`, "null", "must be a number"},
		{`{"type":"boolean"}`, "no", "false"},
		{`{"type":"string","enum":["a","b"],"enumNames":["b","a"]}`, "b", `"a"`},
		{`{"type":"string","oneOf":[{"const":"a","title":"Same"},{"const":"b","title":"Same"}]}`, "Same (b)", `"b"`},
		{`{"type":"string","enum":["a"]}`, "c", "not among the choices"},
		{`{"type":"array","items":{"anyOf":[{"const":"r","title":"Red"},{"const":"g","title":"Green"}]}}`, "red, g", `["r","g"]`},
	} {
		form, err := formOf(&sdk.ElicitParams{RequestedSchema: json.RawMessage(`{"properties":{"f":` + tc.schema + `}}`)})
		if err != nil {
			t.Fatal(err)
		}
		value, err := form.Fields[0].Parse(tc.answer)
		got, _ := json.Marshal(value)
		if string(got) != tc.want && (err == nil || !strings.Contains(err.Error(), tc.want)) {
			t.Errorf("%s takes %s for %s, %v; want %s", tc.schema, tc.answer, got, err, tc.want)
		}
	}
}

func TestAFormClosesWithItsRequest(t *testing.T) {
	r := start(t, fakeServer("fake"))
	ctx, cancel := context.WithCancel(t.Context())
	closed := false
	_, err := r.try(WithAsker(ctx, func(ctx context.Context, _ Form) (Reply, error) {
		cancel()
		<-ctx.Done()
		closed = true
		return Reply{}, ctx.Err()
	}), r.tool(), "ask", "elicitation/create")
	if err == nil || !closed {
		t.Errorf("the call ended with %v, and the form is closed: %v", err, closed)
	}
}

func TestAServerThatAsksWithoutEndFailsTheCall(t *testing.T) {
	r := start(t, fakeServer("fake"))
	_, err := r.try(t.Context(), r.tool(), "answer", `{"resultType":"input_required","requestState":"again"}`)
	wantError(t, err, "exceeded maximum retries")
}

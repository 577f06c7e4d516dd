package chat

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"
)

func TestPartsOfStoredMessages(t *testing.T) {
	const images = `"images":[{"type":"image/png","data":"eA=="}]`
	image := Image{Type: "image/png", Data: []byte("x")}
	for stored, want := range map[string][]Part{
		`{"role":"assistant"}`:                                      nil,
		`{"role":"user","text":"look",` + images + `}`:              {image, Text("look")},
		`{"role":"tool","callId":"1"}`:                              {ToolResult{CallID: "1"}},
		`{"role":"tool","text":"read",` + images + `,"callId":"1"}`: {ToolResult{"1", "read"}, image},
		`{"role":"assistant","text":"so","calls":[{"id":"1","name":"a","args":"{}"}],"model":"m","extra":{"reasoning":"hm"}}`: {
			Reasoning{"reasoning": json.RawMessage(`"hm"`)}, Text("so"), Call{ID: "1", Name: "a", Args: "{}"},
		},
	} {
		var m Message
		if err := json.Unmarshal([]byte(stored), &m); err != nil {
			t.Fatal(err)
		}
		if got := slices.Collect(m.Parts()); !reflect.DeepEqual(got, want) {
			t.Errorf("%s has the parts %#v", stored, got)
		}
		for range m.Parts() {
			break // The runtime panics if Parts yields again.
		}
		if again, _ := json.Marshal(m); string(again) != stored {
			t.Errorf("%s is stored again as %s", stored, again)
		}
	}
}

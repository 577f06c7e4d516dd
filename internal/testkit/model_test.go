package testkit

import (
	"strings"
	"testing"
)

func TestModelRefusesWhatRealServersDo(t *testing.T) {
	const (
		system  = `{"role":"system"}`
		user    = `{"role":"user"}`
		call    = `{"role":"assistant","tool_calls":[{"id":"x","function":{"arguments":"{}"}}]}`
		badCall = `{"role":"assistant","tool_calls":[{"id":"x","function":{"arguments":"{"}}]}`
		result  = `{"role":"tool","tool_call_id":"x"}`
	)
	for name, tt := range map[string]struct {
		messages []string
		valid    bool
	}{
		"well formed":         {[]string{system, user, call, result, user}, true},
		"no result":           {[]string{user, call}, false},
		"late result":         {[]string{user, call, user, result}, false},
		"two results":         {[]string{user, call, result, result}, false},
		"no call":             {[]string{user, result}, false},
		"invalid arguments":   {[]string{user, badCall, result}, false},
		"late system message": {[]string{user, system}, false},
	} {
		_, err := parseRequest([]byte(`{"messages":[`+strings.Join(tt.messages, ",")+`]}`), nil)
		if (err == nil) != tt.valid {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

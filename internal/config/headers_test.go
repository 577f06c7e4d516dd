package config

import (
	"maps"
	"testing"
)

func TestAHeadersValueMayHaveCommas(t *testing.T) {
	got, err := headers(`X-Config: {"retry":1,"cache":2}, X-Hosts: https://a.test,https://b.test, X-Team:tools`)
	want := map[string]string{"X-Config": `{"retry":1,"cache":2}`, "X-Hosts": "https://a.test,https://b.test", "X-Team": "tools"}
	if err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

package testkit

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// A Model is a Chat Completions server on loopback that answers each request
// with the next [Step] of a script. Like a real server it refuses a malformed
// conversation, and that also fails the test.
type Model struct {
	// URL is the base URL, which ends in /v1.
	URL string

	t        testing.TB
	mu       sync.Mutex
	listing  string
	script   []Step
	requests []Request
}

// NewModel starts a server that lasts as long as the test. It lists one model,
// named "scripted".
func NewModel(t testing.TB, script ...Step) *Model {
	t.Helper()
	m := &Model{t: t, script: slices.Clone(script), listing: `{"id":"scripted"}`}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/models", m.list)
	mux.HandleFunc("POST /v1/chat/completions", m.complete)
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		server.CloseClientConnections() // ends any step that hangs
		server.Close()
	})
	m.URL = server.URL + "/v1"
	return m
}

// PoseAsVLLM has the server list its model as vLLM does, with a window of some
// tokens. Such a server can hold a reply to a schema.
func (m *Model) PoseAsVLLM(window int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.listing = fmt.Sprintf(`{"id":"scripted","owned_by":"vllm","max_model_len":%d}`, window)
}

func (m *Model) list(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	Raw("application/json", `{"data":[`+m.listing+`]}`)(w, r)
}

// Add appends steps to the script.
func (m *Model) Add(steps ...Step) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script = append(m.script, steps...)
}

// Requests returns the requests for a completion so far, oldest first.
func (m *Model) Requests() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

func (m *Model) complete(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client has gone
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	m.next(body, r.Header)(w, r)
}

// next records a request and returns the step that answers it.
func (m *Model) next(body []byte, header http.Header) Step {
	req, err := parseRequest(body, header)

	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests = append(m.requests, req)
	if err != nil {
		m.t.Errorf("request %d to the model is invalid: %v", len(m.requests), err)
		return refuse(err.Error())
	}
	if len(m.script) == 0 {
		return refuse(fmt.Sprintf("request %d is past the end of the script", len(m.requests)))
	}
	step := m.script[0]
	m.script = m.script[1:]
	return step
}

func refuse(message string) Step {
	return Fail(http.StatusBadRequest, encodeJSON(jsonObject{"error": jsonObject{"message": message}}))
}

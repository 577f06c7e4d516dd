package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"belay/internal/config"
)

func hosted(t *testing.T, h http.HandlerFunc) config.MCPServer {
	t.Helper()
	s := httptest.NewServer(h)
	t.Cleanup(s.Close)
	return config.MCPServer{Name: "web", URL: s.URL + "/mcp?key=canary-query", Headers: map[string]string{"Authorization": "Bearer canary-token"}}
}

// calling is a server that leaves calls to call, and counts its sessions.
func calling(sessions *atomic.Int32, call func(http.ResponseWriter, *http.Request, request)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var req request
		body, _ := io.ReadAll(r.Body)
		_ = json.Unmarshal(body, &req)
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.Method != http.MethodPost:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case req.Method == "initialize":
			sessions.Add(1)
			fmt.Fprint(w, response(req.ID, object{"protocolVersion": "2025-06-18"}))
		case req.Method == "tools/list":
			fmt.Fprint(w, response(req.ID, fake{}.page("")))
		case req.Params.Arguments.Do == "answer":
			fmt.Fprint(w, response(req.ID, text("answered")))
		case req.Method == "tools/call":
			call(w, r, req)
		default:
			w.WriteHeader(http.StatusAccepted)
		}
	}
}

func TestTheOfficialServerOverHTTP(t *testing.T) {
	for _, tc := range []struct {
		name     string
		versions []string
		options  sdk.StreamableHTTPOptions
	}{
		{"events", nil, sdk.StreamableHTTPOptions{}},
		{"JSON", nil, sdk.StreamableHTTPOptions{JSONResponse: true}},
		{"latest protocol only", sdk.SupportedProtocolVersions()[:1], sdk.StreamableHTTPOptions{Stateless: true}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			server := official(tc.versions...)
			handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &tc.options)
			r := start(t, hosted(t, func(w http.ResponseWriter, r *http.Request) {
				if got := r.Header.Get("Authorization"); got != "Bearer canary-token" {
					t.Errorf("%s came with Authorization %q", r.Method, got)
				}
				handler.ServeHTTP(w, r)
			}))
			if got, err := r.Call(t.Context(), r.tool(), nil); got.Text != "{}" {
				t.Errorf("got %q, %v", got.Text, err)
			}
		})
	}
}

func TestEventsAreReadHoweverTheyAreLaidOut(t *testing.T) {
	r := start(t, hosted(t, calling(new(atomic.Int32), func(w http.ResponseWriter, _ *http.Request, req request) {
		w.Header().Set("Content-Type", "Text/Event-Stream; charset=utf-8")
		fmt.Fprintf(w, "\uFEFF: hello\r\n\r\nid: 1\ndata:\n\ndata: stray\n\ndata: %s\n\nevent: message\r\ndata: %s",
			logged, strings.ReplaceAll(response(req.ID, text("whole")), ",", ",\r\ndata:"))
	})))
	if got := r.do(r.tool(), "", ""); got != "whole" {
		t.Errorf("got %q", got)
	}
}

func TestAChangeIsHeardOverHTTP(t *testing.T) {
	var sessions atomic.Int32
	r := start(t, hosted(t, calling(&sessions, func(w http.ResponseWriter, _ *http.Request, req request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: %s\n\ndata: %s\n\n", listChanged, response(req.ID, text("")))
	})))
	t.Chdir(r.dir)
	old := r.tool()
	r.write("tool.json", `{"name":"do"}`)
	r.do(old, "", "")
	_, err := r.try(t.Context(), old, "", "")
	wantError(t, err, "has changed")
	if n := sessions.Load(); n != 1 {
		t.Errorf("%d sessions", n)
	}
}

func TestAnAddressThatFloodsCostsOneCall(t *testing.T) {
	long := strings.Repeat("x", 1000)
	for _, tc := range []struct {
		name       string
		status     int
		kind, body string
		want       error
	}{
		{"JSON", http.StatusOK, "application/json", long, errTooLarge},
		{"error page", http.StatusBadRequest, "text/event-stream", long + "\n", errTooLarge},
		{"line", http.StatusOK, "text/event-stream", long, errTooLarge},
		{"event", http.StatusOK, "text/event-stream", "data: " + long + "\n", errTooLarge},
		{"notifications", http.StatusOK, "text/event-stream", "data: " + logged + "\n\n", errFlood},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := start(t, hosted(t, calling(new(atomic.Int32), func(w http.ResponseWriter, _ *http.Request, _ request) {
				w.Header().Set("Content-Type", tc.kind)
				w.WriteHeader(tc.status)
				for err := error(nil); err == nil; {
					_, err = io.WriteString(w, tc.body)
				}
			})))
			tool := r.tool()
			_, err := r.try(t.Context(), tool, "", "")
			wantError(t, err, tc.want.Error())
			r.do(tool, "answer", "")
		})
	}
}

func TestAnAnswerNestedWithoutEndCostsOneCall(t *testing.T) {
	r := start(t, hosted(t, calling(new(atomic.Int32), func(w http.ResponseWriter, _ *http.Request, req request) {
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":{"structuredContent":%s%s}}`, req.ID, strings.Repeat("[", 3<<20), strings.Repeat("]", 3<<20))
	})))
	tool := r.tool()
	_, err := r.try(t.Context(), tool, "", "")
	wantError(t, err, "depth")
	r.do(tool, "answer", "")
}

func TestAnAddressThatHangsOrDropsCostsOneCall(t *testing.T) {
	var sessions atomic.Int32
	ctx := newDeadline()
	r := start(t, hosted(t, calling(&sessions, func(w http.ResponseWriter, r *http.Request, req request) {
		switch req.Params.Arguments.Do {
		case "hang":
			ctx.pass()
			<-r.Context().Done()
		case "forget":
			w.WriteHeader(http.StatusNotFound)
		default:
			panic(http.ErrAbortHandler)
		}
	})))
	tool := r.tool()
	if _, err := r.try(ctx, tool, "hang", ""); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("error = %v", err)
	}
	for _, do := range []string{"forget", "drop"} {
		r.do(tool, "answer", "")
		_, err := r.try(t.Context(), tool, do, "")
		wantError(t, err, `MCP server "web"`)
		if strings.Contains(err.Error(), "canary") {
			t.Errorf("error = %v", err)
		}
	}
	r.do(tool, "answer", "")
	if n := sessions.Load(); n != 3 {
		t.Errorf("%d sessions, want one more for the hang and one for the loss", n)
	}
}

func TestCloseDoesNotWaitForAnAddressThatHangsAtTheStart(t *testing.T) {
	for _, method := range []string{http.MethodPost, http.MethodGet} {
		t.Run(method, func(t *testing.T) {
			reached, serve := make(chan struct{}, 1), calling(new(atomic.Int32), nil)
			r := start(t, hosted(t, func(w http.ResponseWriter, r *http.Request) {
				if r.Method != method {
					serve(w, r)
					return
				}
				_, _ = io.Copy(io.Discard, r.Body)
				select {
				case reached <- struct{}{}:
				default:
				}
				<-r.Context().Done()
			}))
			<-reached
			r.Close()
			wantError(t, r.fault(t.Context()), "stopped")
		})
	}
}

func TestRedirectsStayWithinTheOrigin(t *testing.T) {
	elsewhere := hosted(t, func(http.ResponseWriter, *http.Request) { t.Error("another origin was reached") })
	redirecting := func(to string) config.MCPServer {
		serve := calling(new(atomic.Int32), nil)
		return hosted(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/moved" && r.Header.Get("Authorization") != "" {
				serve(w, r)
			} else {
				http.Redirect(w, r, to, http.StatusTemporaryRedirect)
			}
		})
	}
	start(t, redirecting("/moved")).tool()
	wantError(t, start(t, redirecting(elsewhere.URL)).fault(t.Context()), "redirect")
}

func TestFaultsOfAnAddressHoldNoSecret(t *testing.T) {
	for want, server := range map[string]config.MCPServer{
		"must have the form": {URL: "ftp:canary"},
		"does not speak SSE": hosted(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusMethodNotAllowed)
		}),
		"belay mcp login": hosted(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusUnauthorized)
		}),
		"neither [hidden] nor [hidden]": hosted(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprint(w, `{"jsonrpc":"2.0","id":1,"error":{"code":1,"message":"neither canary-token nor canary-query"}}`)
		}),
	} {
		err := start(t, server).fault(t.Context())
		if wantError(t, err, want); strings.Contains(err.Error(), "canary") {
			t.Errorf("fault = %v", err)
		}
	}
}

package mcp

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/goleak"

	"belay/internal/config"
)

// TestMain lets the test binary play the role that its first argument names.
func TestMain(m *testing.M) {
	if len(os.Args) < 2 || strings.HasPrefix(os.Args[1], "-") {
		goleak.VerifyTestMain(m)
	}
	switch role := os.Args[1]; role {
	case "belay":
		p := Start([]config.MCPServer{fakeServer("wrapper", os.Args[2])}, Options{})
		_, _ = io.Copy(io.Discard, os.Stdin)
		p.Close()
	case "wrapper": // like npx, but deaf to requests to stop
		signal.Ignore(syscall.SIGTERM)
		child := exec.Command(os.Args[0], "stubborn", os.Args[2])
		child.Stdin, child.Stdout, child.Stderr = os.Stdin, os.Stdout, os.Stderr
		_ = child.Run()
	case "stubborn":
		signal.Ignore(syscall.SIGTERM)
		report(os.Args[2])
	case "late":
		report(os.Args[2])
		fake{}.serve()
	case "broken":
		if _, err := os.Stat("mended"); err != nil {
			fmt.Fprintf(os.Stderr, "%s\n\x1b[31mbad key\r\n%s\n", strings.Repeat("noise ", 1<<18), os.Getenv("KEY"))
			os.Exit(3)
		}
		fake{}.serve()
	case "latest":
		_ = official(sdk.SupportedProtocolVersions()[0]).Run(context.Background(), &sdk.StdioTransport{})
	default:
		fake{role}.serve()
	}
}

// fakeServer returns a server that is the test binary in a role.
func fakeServer(role string, args ...string) config.MCPServer {
	self, _ := os.Executable()
	env := map[string]string{"GORACE": "atexit_sleep_ms=0"}
	return config.MCPServer{Name: role, Command: self, Args: append([]string{role}, args...), Env: env}
}

// report connects to the test, and returns when the test hangs up.
func report(address string) {
	if c, err := net.Dial("tcp", address); err == nil {
		_, _ = io.Copy(io.Discard, c)
	}
}

// official returns a server of the SDK's own, with a tool that echoes.
func official(versions ...string) *sdk.Server {
	s := sdk.NewServer(&sdk.Implementation{Name: "official"}, &sdk.ServerOptions{SupportedProtocolVersions: versions})
	s.AddTool(&sdk.Tool{Name: "echo", InputSchema: object{"type": "object"}},
		func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: string(req.Params.Arguments)}}}, nil
		})
	return s
}

type object = map[string]any

// A fake is a server on stdio that keeps to the protocol only as far as its role
// and its one tool's arguments say.
type fake struct{ role string }

// An action is the arguments of that tool.
type action struct{ Do, With string }

type request struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Cursor    string
		Arguments action
	}
}

const (
	usualTool   = `{"name":"do","description":"Does.","inputSchema":{"type":"object","required":["Do"]}}`
	listChanged = `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`
	logged      = `{"jsonrpc":"2.0","method":"notifications/message"}`
)

func response(id json.RawMessage, result any) string {
	data, _ := json.Marshal(object{"jsonrpc": "2.0", "id": id, "result": result})
	return string(data)
}

func text(s string) object { return object{"content": []object{{"type": "text", "text": s}}} }

func (f fake) serve() {
	in := bufio.NewScanner(os.Stdin)
	opening, lists := "", 0
	for in.Scan() {
		var req request
		_ = json.Unmarshal(in.Bytes(), &req)
		reply := func(result any) { fmt.Println(response(req.ID, result)) }
		switch req.Method {
		case "initialize":
			opening = in.Text()
			reply(object{"protocolVersion": "2025-06-18", "capabilities": object{"tools": object{"listChanged": true}}})
		case "tools/list":
			lists++
			reply(f.page(req.Params.Cursor))
		case "tools/call":
			switch with := req.Params.Arguments.With; req.Params.Arguments.Do {
			case "pid":
				reply(text(strconv.Itoa(os.Getpid())))
			case "lists":
				reply(text(strconv.Itoa(lists)))
			case "opening":
				reply(text(opening))
			case "environ":
				reply(text(strings.Join(os.Environ(), "\n")))
			case "answer":
				reply(json.RawMessage(with))
			case "refuse":
				fmt.Printf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32602,"message":%q}}`+"\n", req.ID, with)
			case "print":
				fmt.Println(with)
				reply(text("printed"))
			case "pad":
				fmt.Printf("\uFEFF  %s \r\n", response(req.ID, text("padded")))
			case "ask":
				fmt.Printf(`{"jsonrpc":"2.0","id":"q","method":%q,"params":{}}`+"\n", with)
				in.Scan()
				reply(text(in.Text()))
			case "ignore":
				report(with)
			case "go deaf":
				reply(text("deaf"))
				_, _ = os.Stdin.Read(make([]byte, 1)) // the start of the next call
				report(with)
			case "last word":
				reply(text("bye"))
				return
			case "die":
				fmt.Fprintln(os.Stderr, "out of luck")
				os.Exit(7)
			case "flood":
				out := bufio.NewWriter(os.Stdout)
				for i := 0; ; i++ {
					if _, err := out.WriteString(strings.ReplaceAll(with, "#", strconv.Itoa(i))); err != nil {
						return
					}
				}
			}
		}
	}
}

// page lists the tools. The file tool.json, if there is one, replaces the usual.
func (f fake) page(cursor string) object {
	n, _ := strconv.Atoi(cursor)
	next := strconv.Itoa(n + 1)
	switch f.role {
	case "paged":
		return []object{
			{"tools": []any{object{"name": "c"}, nil, object{"name": "a"}}, "nextCursor": next},
			{"tools": []object{}, "nextCursor": next},
			{"tools": []object{{"name": "b"}, {"name": "a"}}},
		}[n]
	case "stuck":
		return object{"tools": []object{{"name": "a"}}, "nextCursor": "same"}
	case "circling":
		return object{"tools": []object{{"name": "a" + next}}, "nextCursor": strconv.Itoa(n%3 + 1)}
	case "endless pages":
		return object{"tools": []object{}, "nextCursor": next}
	case "endless tools":
		return object{"tools": []object{{"name": "a" + next}, {"name": "b" + next}}, "nextCursor": next}
	case "endless words":
		return object{"tools": []object{{"name": next, "description": strings.Repeat("x", 1<<20)}}, "nextCursor": next}
	case "restless":
		fmt.Println(listChanged)
	}
	tool, _ := os.ReadFile("tool.json")
	return object{"tools": []any{json.RawMessage(cmp.Or(string(tool), usualTool))}}
}

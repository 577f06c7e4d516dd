package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"belay/internal/testkit"
)

// This file plays the hosted providers: what each refuses, and how it streams.
// Every model answers alike. It thinks, and then either says its name or calls
// read_file twice with its name as the path, so a rule can tell whose a message is.

// A host is a provider, as one API of it behaves.
type host struct {
	provider, api string
	path          string // MODEL stands for the model's name
	models        [2]string
	effort        string // how a request for a high one is spelled
	check         func(object) error
	stream        func(model string, calls bool) []string // nil for the Messages API
	keyHeader     string                                  // as the request must have it
	faults        []testkit.Step                          // those that it is known for, and that pass
}

func hosts() map[string]host {
	const (
		flat, nested, adaptive = `"reasoning_effort":"high"`, `"reasoning":{"effort":"high"`, `"output_config":{"effort":"high"}`
		bearer, apiKey         = "Authorization: Bearer the-key", "X-Api-Key: the-key"
		completions            = "/v1/chat/completions"
		location               = "/v1/projects/acme/locations/global/"
	)
	type steps = []testkit.Step
	claudes, gpts := [2]string{"claude-sonnet-4-6", "claude-fable-5-1"}, [2]string{"gpt-5.5", "gpt-6-astra"}
	geminis := [2]string{"gemini-3-pro-preview", "gemini-3.8-flash"}
	ofOpenAI := steps{busy("Retry-After-Ms", "1500"), sse(`{"type":"response.failed","response":{"status":"failed","error":{"code":"server_error","message":"Try again."}}}`)}
	ofChat := steps{testkit.Fail(503, ""), sse(word("void"), `{"error":{"message":"The server had an error.","type":"server_error"}}`)}
	ofAnthropic := steps{testkit.Fail(529, `{"type":"error","error":{"type":"overloaded_error"}}`), sse(`{"type":"ping"}`, `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`)}
	ofGemini := steps{testkit.Fail(429, `[{"error":{"status":"RESOURCE_EXHAUSTED","details":[{"retryDelay":"41.2s"}]}}]`), testkit.Fail(503, "The model is overloaded.")}
	ofOpenRouter := steps{testkit.Fail(502, ""), sse(`{"error":{"code":502,"message":"Provider disconnected"},"choices":[{"delta":{},"finish_reason":"error"}]}`)}
	ofDeepSeek := steps{testkit.Fail(503, ""), sse(word("void"), finished("insufficient_system_resource"), done)}
	ofGroq := steps{testkit.Fail(400, `{"error":{"code":"tool_use_failed","failed_generation":"<function=read_file"}}`), testkit.Fail(498, "capacity_exceeded")}
	return map[string]host{
		"OpenAI":         {"openai", "", "/v1/responses", gpts, nested, checkResponses, streamResponses, bearer, ofOpenAI},
		"OpenAI chat":    {"openai", "chat", completions, [2]string{"gpt-5", "gpt-5.5"}, flat, checkOpenAI, streamOpenAI, bearer, ofChat},
		"Anthropic":      {"anthropic", "", "/v1/messages", claudes, adaptive, checkMessages, nil, apiKey, ofAnthropic},
		"Anthropic chat": {"anthropic", "chat", completions, claudes, flat, checkAnthropicChat, streamOpenAI, bearer, ofChat},
		"Gemini":         {"gemini", "", "/v1beta/openai/chat/completions", geminis, flat, checkGemini, streamGemini, bearer, ofGemini},
		"OpenRouter":     {"openrouter", "", "/api" + completions, [2]string{"anthropic/claude-sonnet-4.6", "acme/new"}, nested, checkOpenRouter, streamOpenRouter, bearer, ofOpenRouter},
		"DeepSeek":       {"deepseek", "", completions, [2]string{"deepseek-v4-pro", "deepseek-flash"}, flat, checkDeepSeek, streamDeepSeek, bearer, ofDeepSeek},
		"Mistral":        {"mistral", "", completions, [2]string{"mistral-medium-latest", "open-nemo"}, flat, checkMistral, streamMistral, bearer, ofChat},
		"Groq":           {"groq", "", "/openai" + completions, [2]string{"openai/gpt-oss-120b", "qwen/qwen3-32b"}, flat, checkGroq, streamGroq, bearer, ofGroq},
		"xAI":            {"xai", "", completions, [2]string{"grok-4.5", "grok-5"}, flat, checkXAI, streamDeepSeek, bearer, ofChat},
		"Azure":          {"azure", "", "/openai/v1/responses", gpts, nested, checkResponses, streamResponses, bearer, ofOpenAI},
		"Azure Claude":   {"azure", "", "/anthropic/v1/messages", claudes, adaptive, checkMessages, nil, apiKey, ofAnthropic},
		"Bedrock":        {"bedrock", "", "/anthropic/v1/messages", [2]string{"us.anthropic.claude-opus-5", "global.anthropic.claude-sonnet-4-6"}, adaptive, checkMessages, nil, apiKey, ofAnthropic},
		"Vertex":         {"vertex", "", location + "publishers/anthropic/models/MODEL:streamRawPredict", claudes, adaptive, checkVertex, nil, bearer, ofAnthropic},
		"Vertex Gemini":  {"vertex", "", location + "endpoints/openapi/chat/completions", geminis, flat, checkVertexGemini, streamGemini, bearer, ofGemini},
	}
}

// events returns the host's answer to a request that it has accepted.
func (h host) events(body []byte, model string, calls bool) []string {
	if h.stream != nil {
		return h.stream(model, calls)
	}
	reply := testkit.ClaudeReply{Thought: "Hm, so.", Text: "I am " + model}
	if calls { // The newest models hide their thinking, and sign an empty block.
		reply = testkit.ClaudeReply{Calls: [][2]string{{"read_file", argsBy(model)}, {"read_file", argsBy(model)}}}
	}
	req, _ := testkit.ReadClaudeRequest(body)
	return req.Events(reply, testkit.ClaudeUsage{Uncached: 10, Read: 60, Written: 30})
}

// An object is a request, or a part of one.
type object map[string]any

func (o object) text(key string) string { s, _ := o[key].(string); return s }
func (o object) at(key string) object   { m, _ := o[key].(map[string]any); return m }

func (o object) list(key string) (list []object) {
	values, _ := o[key].([]any)
	for _, value := range values {
		m, _ := value.(map[string]any)
		list = append(list, m)
	}
	return list
}

func (o object) String() string {
	data, _ := json.Marshal(o)
	return string(data)
}

// only refuses a field that is not among the names.
func (o object) only(names string) error {
	for key := range o {
		if !slices.Contains(strings.Fields(names), key) {
			return fmt.Errorf("unknown field %q in %s", key, o)
		}
	}
	return nil
}

// by reports whether a message was made by a model.
func (o object) by(model string) bool {
	return strings.Contains(o.String(), `\"`+model+`\"`) || strings.Contains(o.String(), `"I am `+model+`"`)
}

func must(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

var (
	toolName     = regexp.MustCompile(`^[\w-]{1,64}$`)
	propertyKey  = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)
	mistralID    = regexp.MustCompile(`^[a-zA-Z0-9]{9}$`)
	latestOpenAI = regexp.MustCompile(`^gpt-(5\.6|6)`)
)

// checkChat holds the rules that all share. Messages may have the extra fields.
func checkChat(r object, extra string) (err error) {
	open := map[string]bool{}
	for i, m := range r.list("messages") {
		role := m.text("role")
		err = errors.Join(err, m.only("role content tool_calls tool_call_id "+extra),
			must(role != "system" || i == 0, "a late system message"),
			must(m["content"] != nil || m["tool_calls"] != nil, "an empty message"),
			must(role == "tool" && open[m.text("tool_call_id")] || role != "tool" && len(open) == 0, "message %d parts a call from its result", i))
		delete(open, m.text("tool_call_id"))
		for _, call := range m.list("tool_calls") {
			f := call.at("function")
			err = errors.Join(err, call.only("id type function "+extra), checkCall(f), must(len(call.text("id")) <= 40, "a long id"))
			open[call.text("id")] = true
		}
	}
	for _, tool := range r.list("tools") {
		err = errors.Join(err, checkRoot(tool.at("function").at("parameters")))
	}
	return errors.Join(err, must(len(r.list("tools")) <= 128, "Invalid 'tools': array too long"),
		must(len(open) == 0, "a call without a result"), must(r["tool_choice"] == nil || r["tools"] != nil, "a tool_choice without tools"))
}

func checkRoot(s object) error {
	return must(s == nil || s["type"] == "object" && s["properties"] != nil && s["anyOf"] == nil && s["oneOf"] == nil && s["allOf"] == nil,
		"schema must have type 'object' and not have 'oneOf'/'anyOf'/'allOf' at the top level")
}

func checkCall(f object) error {
	return errors.Join(
		must(toolName.MatchString(f.text("name")), "the name %q", f["name"]),
		must(json.Unmarshal([]byte(f.text("arguments")), new(object)) == nil, "the arguments %q", f["arguments"]))
}

const chatFields = "model stream messages tools tool_choice reasoning_effort "

func checkOpenAI(r object) error {
	return errors.Join(r.only(chatFields+"stream_options prompt_cache_key"), checkChat(r, ""),
		must(r["tools"] == nil || !latestOpenAI.MatchString(r.text("model")), "Function tools with reasoning_effort are not supported in /v1/chat/completions. Please use /v1/responses instead."))
}

func checkGroq(r object) error {
	return errors.Join(r.only(chatFields+"stream_options"), checkChat(r, "reasoning"),
		must(r["model"] != "moonshotai/kimi-k2-instruct-0905", "model_decommissioned"))
}

func checkXAI(r object) error {
	return errors.Join(r.only(chatFields+"stream_options"), checkChat(r, "reasoning_content"))
}

func checkMessages(r object) error {
	_, err := testkit.ReadClaudeRequest([]byte(r.String()))
	for _, tool := range r.list("tools") {
		for name := range tool.at("input_schema").at("properties") {
			err = errors.Join(err, must(propertyKey.MatchString(name), "Property keys should match pattern, and %q does not", name))
		}
	}
	return errors.Join(err, must(r["model"] != nil && r["anthropic_version"] == nil, "the model and the version are out of place"))
}

func checkVertex(r object) error {
	_, err := testkit.ReadClaudeRequest([]byte(r.String()))
	return errors.Join(err, must(r["model"] == nil && r["anthropic_version"] == "vertex-2023-10-16", "the model and the version are out of place"))
}

func checkVertexGemini(r object) error {
	model, ok := strings.CutPrefix(r.text("model"), "google/")
	r["model"] = model
	return errors.Join(must(ok, "the model must be named <publisher>/<model>"), checkGemini(r))
}

func checkAnthropicChat(r object) error {
	err := errors.Join(r.only(chatFields+"stream_options"), checkChat(r, ""))
	for _, m := range r.list("messages") {
		text, ok := m["content"].(string)
		err = errors.Join(err, must(!ok || m["role"] == "tool" || strings.TrimSpace(text) != "", "text content blocks must contain non-whitespace text"))
	}
	return err
}

func checkMistral(r object) error {
	err := errors.Join(r.only(chatFields+"prompt_cache_key"), checkChat(r, ""))
	var before string
	for _, m := range r.list("messages") {
		thinks := strings.Contains(m.String(), `"type":"thinking"`)
		err = errors.Join(err, must(m["role"] != "user" || before != "tool", "Unexpected role 'user' after role 'tool'"),
			must(thinks == m.by(r.text("model")), "thinking is lost or another's: %s", m))
		for _, call := range m.list("tool_calls") {
			err = errors.Join(err, must(mistralID.MatchString(call.text("id")), "Tool call id was %s but must be a-z, A-Z, 0-9, with a length of 9", call["id"]))
		}
		before = m.text("role")
	}
	return errors.Join(err, must(before == "user" || before == "tool", "Expected last role User or Tool"))
}

func checkDeepSeek(r object) error {
	err := errors.Join(r.only(chatFields+"stream_options thinking"), checkChat(r, "reasoning_content"))
	for _, m := range r.list("messages") {
		want := map[bool]string{true: "Hm, so."}[m.by(r.text("model"))]
		err = errors.Join(err, must(m["role"] != "assistant" || m["reasoning_content"] == want, "The `reasoning_content` in the thinking mode must be passed back to the API."))
	}
	return err
}

func checkOpenRouter(r object) error {
	err := errors.Join(r.only(chatFields+"stream_options reasoning cache_control prompt_cache_key"), checkChat(r, "reasoning reasoning_details"),
		must((r.at("cache_control")["type"] == "ephemeral") == strings.HasPrefix(r.text("model"), "anthropic/"), "only Claude must be asked to cache"))
	for _, m := range r.list("messages") {
		want := "[]"
		if m.by(r.text("model")) {
			want = fmt.Sprintf(`[{"format":"f","index":0,"signature":"by %s","text":"Hm, so.","type":"reasoning.text"}]`, r["model"])
		}
		err = errors.Join(err, must(fmt.Sprint(m.list("reasoning_details")) == want, "the blocks were changed: %s", m))
	}
	return err
}

func checkGemini(r object) error {
	err := errors.Join(r.only(chatFields+"stream_options"), checkChat(r, "extra_content"))
	for _, m := range r.list("messages") {
		if calls := m.list("tool_calls"); calls != nil {
			want := "skip_thought_signature_validator"
			if m.by(r.text("model")) {
				want = "by " + r.text("model")
			}
			got := calls[0].at("extra_content").at("google").text("thought_signature")
			err = errors.Join(err, must(got == want, "Function call is missing a thought_signature in functionCall parts."))
		}
	}
	for _, tool := range r.list("tools") {
		if schema := tool.at("function").at("parameters"); schema != nil {
			if bad := errors.Join(must(len(schema.at("properties")) > 0, "no properties"), checkGeminiSchema(schema)); bad != nil {
				err = errors.Join(err, fmt.Errorf("tools[0].function_declarations: %w", bad))
			}
		}
	}
	return err
}

func checkGeminiSchema(s object) error {
	err := errors.Join(
		s.only("type format title description nullable enum items minItems maxItems properties required minLength maxLength pattern anyOf default minimum maximum"),
		must(s["type"] == nil || s.text("type") != "", "a list of types"),
		must(s["format"] == nil || s["format"] == "enum" || s["format"] == "date-time", "the format %s", s["format"]),
		must(s["enum"] == nil || s["type"] == "string", "an enum of other than strings"),
		must(s["type"] != "array" || s["items"] != nil, "an array without items"))
	inner := s.list("anyOf")
	for name := range maps.Keys(s.at("properties")) {
		inner = append(inner, s.at("properties").at(name))
	}
	if s["items"] != nil {
		inner = append(inner, s.at("items"))
	}
	for _, schema := range inner {
		err = errors.Join(err, checkGeminiSchema(schema))
	}
	return err
}

func checkResponses(r object) error {
	model := r.text("model")
	err := errors.Join(r.only("model stream store include reasoning tools instructions input tool_choice prompt_cache_key"),
		must(len(r.list("tools")) <= 128, "Invalid 'tools': array too long"),
		must(r["store"] == false, "it would be stored"),
		must(fmt.Sprint(r["include"]) == "[reasoning.encrypted_content]", "its reasoning would be lost"))
	for _, tool := range r.list("tools") {
		err = errors.Join(err, tool.only("type name description parameters strict"), must(tool["strict"] == false, "it would be strict"), checkRoot(tool.at("parameters")))
	}
	open := map[string]bool{}
	items := append(r.list("input"), nil)
	for i, item := range items[:len(items)-1] {
		// A first item is named after the reasoning that led to it.
		if _, thought, ok := strings.Cut(item.text("id"), "_0_"); ok {
			err = errors.Join(err, must(i > 0 && items[i-1]["id"] == "rs_"+thought, "%s was provided without its required reasoning", item["id"]))
		}
		switch item["type"] {
		case "reasoning":
			err = errors.Join(err, item.only("type id summary encrypted_content"),
				must(item["summary"] != nil, "no summary"),
				must(item["encrypted_content"] == "by "+model, "the content could not be decrypted"),
				must(strings.HasSuffix(items[i+1].text("id"), "_0"+strings.TrimPrefix(item.text("id"), "rs")), "%s was provided without its required following item", item["id"]))
		case "message":
			err = errors.Join(err, item.only("type id role status phase content"), must(len(open) == 0, "a call without a result"),
				must(item["phase"] == nil || item.by(model), "another's phase"), must(item["id"] == nil || item["phase"] != nil, "a lost phase"))
			for _, part := range item.list("content") {
				err = errors.Join(err, must(strings.HasPrefix(part.text("type"), "output_") == (item["role"] == "assistant"), "the part %s", part))
			}
		case "function_call":
			err = errors.Join(err, item.only("type id call_id name arguments"), checkCall(item))
			open[item.text("call_id")] = true
		case "function_call_output":
			err = errors.Join(err, item.only("type call_id output"), must(open[item.text("call_id")] && item["output"] != nil, "the result %s", item))
			delete(open, item.text("call_id"))
		default:
			err = errors.Join(err, fmt.Errorf("the item %s", item))
		}
	}
	return errors.Join(err, must(len(open) == 0, "a call without a result"))
}

const used = `"usage":{"prompt_tokens":100,"completion_tokens":10,"prompt_tokens_details":{"cached_tokens":60}}`

func argsBy(model string) string { return `{"path":"` + model + `"}` }

func finished(reason string) string {
	return `{"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}`
}

func streamOpenAI(model string, calls bool) []string {
	chunks := []string{piece(`"role":"assistant","content":null,"refusal":null`)}
	if !calls {
		return append(chunks, word("I am "), word(model), stop, `{"choices":[],`+used+`}`, done)
	}
	for i := range 2 {
		chunks = append(chunks, piece(fmt.Sprintf(`"tool_calls":[{"index":%d,"id":"call_%[1]d","type":"function","function":{"name":"read_file","arguments":""}}]`, i)))
		for part := range strings.SplitAfterSeq(argsBy(model), ":") {
			chunks = append(chunks, piece(fmt.Sprintf(`"tool_calls":[{"index":%d,"function":{"arguments":%q}}]`, i, part)))
		}
	}
	return append(chunks, finished("tool_calls"), `{"choices":[],`+used+`}`, done)
}

func streamDeepSeek(model string, calls bool) []string {
	thought := []string{piece(`"content":null,"reasoning_content":"Hm, "`), piece(`"content":null,"reasoning_content":"so."`)}
	chunks := slices.Concat(thought, streamOpenAI(model, calls))
	chunks[len(chunks)-2] = `{"choices":[],"usage":{"prompt_tokens":100,"completion_tokens":10,"prompt_cache_hit_tokens":60}}`
	return chunks
}

func streamGroq(model string, calls bool) []string {
	return append([]string{piece(`"reasoning":"Hm, so.","channel":"analysis"`)}, streamOpenAI(model, calls)...)
}

func streamOpenRouter(model string, calls bool) []string {
	const block = `"reasoning_details":[{"type":"reasoning.text","format":"f","index":0,`
	return append([]string{
		piece(`"content":"","reasoning":"Hm, ",`+block+`"text":"Hm, "}]`) + "\n\n: OPENROUTER PROCESSING",
		piece(`"content":"","reasoning":"so.",` + block + `"text":"so."}]`),
		piece(`"content":"","reasoning":null,` + block + `"signature":"by ` + model + `"}]`),
	}, streamOpenAI(model, calls)...)
}

// Gemini's calls come whole, with no index or id, and only the first is signed.
func streamGemini(model string, calls bool) []string {
	if !calls {
		return []string{word("I am " + model), `{"choices":[{"delta":{},"finish_reason":"stop"}],` + used + `}`, done}
	}
	call := fmt.Sprintf(`"id":"","type":"function","function":{"name":"read_file","arguments":%q}`, argsBy(model))
	return []string{
		piece(`"tool_calls":[{"extra_content":{"google":{"thought_signature":"by ` + model + `"}},` + call + `}]`),
		`{"choices":[{"delta":{"tool_calls":[{` + call + `}]},"finish_reason":"stop"}],` + used + `}`, done,
	}
}

// Mistral thinks in parts, and its calls all come in the last chunk.
func streamMistral(model string, calls bool) []string {
	fields := `"content":"I am ` + model + `"`
	if calls {
		fields = fmt.Sprintf(`"content":"","tool_calls":[{"id":"a1B2c3D4e","index":0,%s},{"id":"f5G6h7I8j","index":1,%[1]s}]`,
			fmt.Sprintf(`"function":{"name":"read_file","arguments":%q}`, argsBy(model)))
	}
	return []string{
		piece(`"content":[{"type":"thinking","thinking":[{"type":"text","text":"Hm, so."}]}]`),
		`{"choices":[{"delta":{` + fields + `},"finish_reason":"stop"}],` + used + `}`, done,
	}
}

func happened(kind, fields string) string { return `{"type":"response.` + kind + `",` + fields + `}` }
func itemDone(fields string) string       { return happened("output_item.done", `"item":{`+fields+`}`) }

const completed = `{"type":"response.completed","response":{"status":"completed","error":null,` +
	`"usage":{"input_tokens":100,"input_tokens_details":{"cached_tokens":60},"output_tokens":10}}}`

func streamResponses(model string, calls bool) []string {
	stream := []string{
		happened("created", `"response":{"object":"response","status":"in_progress","error":null,"output":[],"usage":null}`),
		happened("output_item.added", `"item":{"type":"reasoning","id":"rs_x","summary":[],"encrypted_content":"b"}`),
		happened("reasoning_summary_text.delta", `"delta":"Hm, so."`),
		itemDone(`"type":"reasoning","id":"rs_x","status":"completed","content":[],"summary":[{"type":"summary_text","text":"Hm, so."}],"encrypted_content":"by ` + model + `"`),
	}
	if !calls {
		return append(stream, happened("output_text.delta", `"delta":"I am "`), happened("output_text.delta", `"delta":"`+model+`"`),
			itemDone(`"type":"message","id":"msg_0_x","phase":"final_answer","content":[{"type":"output_text","text":"I am `+model+`"}]`), completed)
	}
	for i := range 2 {
		call := fmt.Sprintf(`"type":"function_call","id":"fc_%d_x","call_id":"call_%[1]d","name":"read_file"`, i)
		stream = append(stream, happened("output_item.added", `"item":{`+call+`,"arguments":""}`),
			happened("function_call_arguments.delta", fmt.Sprintf(`"delta":%q`, argsBy(model))),
			itemDone(fmt.Sprintf(`%s,"arguments":%q`, call, argsBy(model))))
	}
	return append(stream, completed)
}

package acp

import (
	"fmt"
	"testing"

	sdk "github.com/coder/acp-go-sdk"

	"belay/internal/testkit"
)

func TestOnlyAClientWithATerminalIsOfferedOne(t *testing.T) {
	w := start(t, setup{uninitialized: true})
	methods := func(can object) []sdk.AuthMethod {
		return must[sdk.InitializeResponse](w, "initialize", object{"protocolVersion": 1, "clientCapabilities": can}).AuthMethods
	}
	without := methods(object{})
	mustBe(t, len(without), 1)
	mustBe(t, without[0].Agent.Id, "search")
	mustBe(t, fmt.Sprint(methods(object{"auth": object{"terminal": true}})[0].Terminal.Args), "[--login]")

	_, err := request[any](w, "authenticate", object{"methodId": "login"})
	mustHold(t, err, "-32602", "login")
}

func TestAMissingModelCallsForAuthentication(t *testing.T) {
	w := start(t, setup{script: script{testkit.Say("Hello."), testkit.Say("Back.")}})
	w.say("hello")
	w.modelless.Store(true)
	params := object{"sessionId": w.id, "cwd": w.root, "mcpServers": []any{}}
	_, err := request[any](w, "session/new", params)
	mustHold(t, err, "-32000", "no model found")
	_, err = request[any](w, "authenticate", object{"methodId": "search"})
	mustHold(t, err, "-32000", "no model found")

	must[any](w, "session/load", params)
	mustBe(t, w.picker("model"), "[none]")
	w.say("/turns")
	_, err = w.send(sdk.TextBlock("there?"))
	mustHold(t, err, "-32000", "no model found")

	w.modelless.Store(false)
	must[any](w, "authenticate", object{"methodId": "search"})
	w.say("there?")
	mustBe(t, w.picker("model"), "[scripted]")
}

func TestAThreadWithNoModelOpensIfItHasAProviderToPick(t *testing.T) {
	w := start(t, setup{})
	w.modelless.Store(true)
	testkit.Write(t, w.home+"/config.toml", fmt.Sprintf("[providers.home]\nbase-url = %q\n", w.model.URL))
	w.id = must[sdk.NewSessionResponse](w, "session/new", object{"cwd": w.root, "mcpServers": []any{}}).SessionId
	mustBe(t, w.picker("model"), "[none] providers.home")
	mustBe(t, w.choose("model", "providers.home"), nil)
	mustBe(t, w.picker("model"), "[scripted] providers.home")
}

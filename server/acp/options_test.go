package acp

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	sdk "github.com/coder/acp-go-sdk"

	"belay/internal/config"
	"belay/internal/testkit"
)

func (w *world) choose(id, value string) error {
	_, err := request[any](w, "session/set_config_option", object{"sessionId": w.id, "configId": id, "value": value})
	return err
}

func TestTheModeIsOneWhicheverWayItIsSet(t *testing.T) {
	w := start(t, setup{script: script{run("true"), testkit.Say("Denied.")}})
	mustBe(t, w.picker("mode"), "plan [default] acceptEdits auto dangerouslySkipPermissions")
	w.say("/mode auto")
	mustHold(t, w.picker("mode"), "[auto]")
	must[any](w, "session/set_mode", object{"sessionId": w.id, "modeId": "acceptEdits"})
	mustHold(t, w.picker("mode"), "[acceptEdits]")

	mustBe(t, w.choose("mode", "plan"), nil)
	mustHold(t, w.picker("mode"), "[plan]")
	mustHold(t, w.got("current_mode_update"), `"currentModeId":"plan"`)
	w.say("run")
	mustHold(t, w.told(1), "Denied")
}

func TestTheModelsPickerFollowsAndLeadsTheSession(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(testkit.Raw("application/json", `{"data":[{"id":"small"},{"id":"large"}]}`)))
	t.Cleanup(other.Close)
	w := start(t, setup{script: script{testkit.Say("One."), testkit.Say("Two.")}})
	mustBe(t, w.picker("model"), "[scripted]")
	w.say("/model unlisted")
	mustBe(t, w.picker("model"), "scripted [unlisted]")
	w.say("hello")
	mustBe(t, w.choose("model", "scripted"), nil)
	mustBe(t, w.picker("model"), "[scripted]")
	w.say("again")
	mustHold(t, w.model.Requests()[0].Raw, `"model":"unlisted"`)
	mustHold(t, w.model.Requests()[1].Raw, `"model":"scripted"`)

	testkit.Write(t, w.home+"/config.toml", fmt.Sprintf("[providers.work]\nbase-url = '%s/v1'\nreasoning-effort = 'max'\n", other.URL))
	w.say("/help")
	mustBe(t, w.picker("model"), "[scripted] providers.work")
	mustBe(t, w.choose("model", "providers.work"), nil)
	mustBe(t, w.picker("model"), "[small] large providers.work")
	mustHold(t, w.picker("reasoning-effort"), "[max]")
}

func TestTheEffortReachesTheModel(t *testing.T) {
	w := start(t, setup{flags: config.Values{"reasoning-effort": "xhigh"}, script: script{testkit.Say("One."), testkit.Say("Two.")}})
	mustBe(t, w.choose("reasoning-effort", "low"), nil)
	mustBe(t, w.picker("reasoning-effort"), "default [low] medium high xhigh")
	w.say("quickly")
	mustHold(t, w.model.Requests()[0].Raw, `"reasoning_effort":"low"`)

	mustBe(t, w.choose("reasoning-effort", "default"), nil)
	w.say("as you like")
	mustBe(t, strings.Contains(w.model.Requests()[1].Raw, "reasoning_effort"), false)
	mustBe(t, len(w.got("config_option_update")), 0) // The responses have said it all.
}

func TestASlowModelHoldsUpNoThread(t *testing.T) {
	w := start(t, setup{})
	w.loading.Lock()
	w.id = must[sdk.NewSessionResponse](w, "session/new", object{"cwd": w.root, "mcpServers": []any{}}).SessionId
	mustBe(t, w.picker("model"), "")
	w.loading.Unlock()
	w.await("config_option_update", string(w.id))
	mustBe(t, w.picker("model"), "[scripted]")
}

func TestABadOptionNamesItsFault(t *testing.T) {
	w := start(t, setup{})
	mustHold(t, w.choose("speed", "high"), "-32602", "speed", "mode, model, reasoning-effort")
	mustHold(t, w.choose("model", "unlisted"), "-32602", "unlisted")
	mustHold(t, w.choose("mode", ""), "-32602", "mode")
	_, err := request[any](w, "session/set_config_option", object{"sessionId": w.id, "configId": "mode", "type": "boolean", "value": true})
	mustHold(t, err, "-32602", "must be a string")
}

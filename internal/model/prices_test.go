package model

import (
	"math"
	"net/http"
	"testing"
	"time"

	"belay/internal/chat"
	"belay/internal/testkit"
)

const gateway = "https://gateway.test/v1"

var (
	peak    = time.Date(2026, 12, 30, 7, 0, 0, 0, time.UTC) // a Wednesday
	offPeak = peak.Add(5 * time.Hour)
)

func near(a, b float64) bool { return math.Abs(a-b) < 1e-9 }

func TestPrices(t *testing.T) {
	const sonnet = "claude-sonnet-4-6"
	local := testkit.NewModel(t).URL
	short := chat.Usage{In: 100_000, Cached: 60_000, Written: 30_000, Out: 10_000}
	long := chat.Usage{In: 300_000, Cached: 200_000, Out: 10_000}
	for name, tt := range map[string]struct {
		o    Options
		use  chat.Usage
		at   time.Time
		cost float64
	}{
		"cache reads and writes":    {Options{BaseURL: "api.anthropic.com/v1", Model: sonnet}, short, peak, .01*3 + .06*.3 + .03*3.75 + .01*15},
		"no surcharge at Anthropic": {Options{BaseURL: "api.anthropic.com/v1", Model: "claude-opus-5"}, long, peak, .1*5 + .2*.5 + .01*25},
		"at a gateway":              {Options{BaseURL: gateway, Model: sonnet}, long, peak, .1*3 + .2*.3 + .01*15},
		"at a gateway on loopback":  {Options{BaseURL: local, Model: sonnet}, long, peak, .1*3 + .2*.3 + .01*15},
		"a reseller's":              {Options{BaseURL: "openrouter.ai/api/v1", Model: "anthropic/claude-sonnet-4.6"}, long, peak, .1*3.3 + .2*.33 + .01*16.5},
		"GPT-6":                     {Options{BaseURL: "api.openai.com", Model: "gpt-6-astra"}, short, peak, .01*10 + .06*1 + .03*12.5 + .01*50},
		"GPT-6, long":               {Options{BaseURL: "api.openai.com", Model: "gpt-6-astra"}, long, peak, .1*20 + .2*2 + .01*75},
		"Gemini Pro, long":          {Options{BaseURL: gateway, Model: "gemini-3-pro-preview"}, long, peak, .1*4 + .2*.4 + .01*18},
		"Gemini Flash has no tier":  {Options{BaseURL: gateway, Model: "gemini-3.5-flash-lite"}, long, peak, .1*.3 + .2*.03 + .01*2.5},
		"nor a price for writing":   {Options{BaseURL: gateway, Model: "gemini-3.5-flash-lite"}, short, peak, .04*.3 + .06*.03 + .01*2.5},
		"DeepSeek":                  {Options{BaseURL: "api.deepseek.com"}, long, peak, .1*1.32 + .2*.044 + .01*3.96},
		"DeepSeek, off-peak":        {Options{BaseURL: "api.deepseek.com"}, long, offPeak, .1*.66 + .2*.022 + .01*1.98},
		"DeepSeek, on a Sunday":     {Options{BaseURL: "api.deepseek.com"}, long, peak.AddDate(0, 0, 4), .1*.66 + .2*.022 + .01*1.98},
		"one set by the user":       {Options{BaseURL: gateway, Model: sonnet, PriceIn: 1}, long, peak, .3*1 + .01*15},
		"all set by the user":       {Options{BaseURL: gateway, Model: "gpt-6-astra", PriceIn: 1, PriceCached: .5, PriceOut: 5}, long, peak, .1*1 + .2*.5 + .01*5},
	} {
		c := find(t, tt.o)
		if cost := c.info.price.cost(tt.use, tt.at); !c.Priced() || !near(cost, tt.cost) {
			t.Errorf("%s: got $%v from %+v, want $%v", name, cost, c.info.price, tt.cost)
		}
	}
}

func TestPricesAreLearnt(t *testing.T) {
	for pricing, want := range map[string]float64{
		`{"prompt":"0.000002","completion":"0.00001","input_cache_read":"0.0000005"}`: 2 + 0.5 + 10,
		`{"prompt":0.000002,"completion":0.00001}`:                                    2 + 2 + 10,
		`{"prompt":"0","completion":"0"}`:                                             0,
		`{"prompt":"-1","completion":"-1"}`:                                           3 + 0.3 + 15, // the catalogue's
	} {
		list := testkit.Raw("application/json", `{"data":[{"id":"claude-sonnet-4-6","pricing":`+pricing+`}]}`)
		c := hosted(t, Options{BaseURL: gateway}, list)
		if got := c.info.price.cost(chat.Usage{In: 2e6, Cached: 1e6, Out: 1e6}, peak); !c.Priced() || c.Window() != 200_000 || !near(got, want) {
			t.Errorf("%s gives %+v and $%v, want $%v", pricing, c.info, got, want)
		}
	}
}

func TestReplyCarriesItsCost(t *testing.T) {
	const router = "openrouter.ai/api/v1"
	for name, tt := range map[string]struct {
		o        Options
		reported string
		cost     float64
		unpriced bool
	}{
		"by the user's prices":     {Options{BaseURL: gateway, Model: "m", PriceIn: 10_000, PriceOut: 200_000}, `"cost":99`, 3, false},
		"unknown":                  {Options{BaseURL: gateway, Model: "m"}, `"cost":{"odd":1}`, 0, true},
		"as a gateway reports it":  {Options{BaseURL: gateway, Model: "m"}, `"cost":0.25`, 0.25, false},
		"as OpenRouter reports it": {Options{BaseURL: router, Model: "anthropic/claude-sonnet-4.6"}, `"cost":0.5,"cost_details":{"upstream_inference_cost":0.5}`, 0.5, false},
		"with one's own key there": {Options{BaseURL: router, Model: "acme/new"}, `"cost":0.05,"is_byok":true,"cost_details":{"upstream_inference_cost":1}`, 1.05, false},
		"free there":               {Options{BaseURL: router, Model: "acme/new:free"}, `"cost":0,"cost_details":{"upstream_inference_cost":null}`, 0, false},
	} {
		c := hosted(t, tt.o, sse(word("hi"), stop, `{"usage":{"prompt_tokens":100,"completion_tokens":10,`+tt.reported+`}}`, done))
		reply, _, err := ask(t.Context(), c)
		if err != nil || !near(reply.Usage.CostUSD, tt.cost) || reply.Unpriced != tt.unpriced {
			t.Errorf("%s: got %+v, %v", name, reply, err)
		}
	}
}

func TestOnlyAModelThatRunsLocallyIsFree(t *testing.T) {
	for list, want := range map[string]struct{ priced, unpricedReply bool }{
		`{"id":"gpt-9","owned_by":"vllm"}`:   {true, false},
		`{"id":"gpt-9","owned_by":"openai"}`: {false, true},
		`{"id":"alias","owned_by":"openai"}`: {true, true}, // There is no warning, but its tokens are limited.
	} {
		c := find(t, Options{BaseURL: serve(t, func(w http.ResponseWriter, r *http.Request) {
			map[string]testkit.Step{"GET": testkit.Raw("application/json", "["+list+"]"), "POST": testkit.Say("hi")}[r.Method](w, r)
		})})
		if reply, _, err := ask(t.Context(), c); err != nil || c.Priced() != want.priced || reply.Unpriced != want.unpricedReply {
			t.Errorf("%s is priced: %v, and gives %+v, %v", list, c.Priced(), reply, err)
		}
	}
}

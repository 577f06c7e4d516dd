package model

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"charm.land/catwalk/pkg/catwalk"
	"charm.land/catwalk/pkg/embedded"
)

// A modelInfo is what is known of a model. What is unknown is zero or nil.
type modelInfo struct {
	window, maxOutput int // in tokens
	price             *price
}

// or returns m with its gaps filled from other.
func (m modelInfo) or(other modelInfo) modelInfo {
	return modelInfo{cmp.Or(m.window, other.window), cmp.Or(m.maxOutput, other.maxOutput), cmp.Or(m.price, other.price)}
}

// A catalogue lists hosted models. A provider may appear more than once, and then the
// earlier entry counts for the models that it has.
type catalogue []catwalk.Provider

// builtIn is the catalogue in the binary. Parsing it is slow, so that waits until needed.
var builtIn = sync.OnceValue(func() catalogue { return slices.Concat(corrections(), embedded.GetAll()) })

// corrections are the makers' published terms where the embedded catalogue lacks them or is wrong.
func corrections() catalogue {
	model := func(id string, window int64, in, cached, written, out float64) catwalk.Model {
		return catwalk.Model{ID: id, ContextWindow: window, CostPer1MIn: in, CostPer1MOutCached: cached, CostPer1MInCached: written, CostPer1MOut: out}
	}
	return catalogue{
		{ID: openAI, Models: []catwalk.Model{model("gpt-6-astra", 922_000, 10, 1, 12.5, 50)}},
		{ID: gemini, Models: []catwalk.Model{
			model("gemini-3.8-flash", 1_048_576, 1.5, 0.15, 0, 7.5),
			model("gemini-3.7-flash", 1_048_576, 1.5, 0.15, 0, 7.5),
		}},
		{ID: groq, Models: []catwalk.Model{model("openai/gpt-oss-120b", 131_072, 0.15, 0.075, 0, 0.6)}},
		{ID: deepSeek, Name: peakPrices, Models: []catwalk.Model{
			model("deepseek-v4-pro", 1_000_000, 1.32, 0.044, 0, 3.96),
			model("deepseek-flash", 1_000_000, 0.3, 0.006, 0, 1.2),
			model("deepseek-v4-flash", 1_000_000, 0.3, 0.006, 0, 1.2),
		}},
	}
}

// peakPrices names an entry whose prices are known to be those of the peak hours.
const peakPrices = "peak prices"

// defaultModel returns the model that p serves unless the user names one.
func (c catalogue) defaultModel(p provider) string {
	entry, _ := first(c, func(entry catwalk.Provider) bool { return entry.ID == p.id && entry.DefaultLargeModelID != "" })
	return cmp.Or(p.model, entry.DefaultLargeModelID)
}

// at returns what c says of a model at one provider.
func (c catalogue) at(id providerID, model string) (modelInfo, bool) {
	return c.find(model, func(entry catwalk.Provider) bool { return entry.ID == id })
}

// lookUp returns what c says of a model as e serves it.
func (c catalogue) lookUp(e endpoint, model string) modelInfo {
	info, ok := c.find(model, func(entry catwalk.Provider) bool { return entry.ID == e.provider.id || e.servedBy(entry.APIEndpoint) })
	if !ok && e.provider.isCloud() {
		model = makersName(model)
	}
	// A maker's own name for a model means the same at a gateway. A name like
	// "maker/model" is a reseller's, whose terms hold nowhere else.
	if !ok && !strings.Contains(model, "/") {
		info, _ = c.at(familyOf(model).maker, model)
	}
	return info
}

func (c catalogue) find(model string, suits func(catwalk.Provider) bool) (modelInfo, bool) {
	for _, entry := range c {
		m, ok := first(entry.Models, func(m catwalk.Model) bool { return m.ID == model })
		if ok && suits(entry) {
			return modelInfo{int(m.ContextWindow), int(m.DefaultMaxTokens), priceAt(entry, m)}, true
		}
	}
	return modelInfo{}, false
}

// priceAt returns the price of one of an entry's models, or nil if it is not known.
func priceAt(entry catwalk.Provider, m catwalk.Model) *price {
	// The format cannot tell a missing price from zero. A reseller may give a model away, and its maker does not.
	if m.CostPer1MIn == 0 && m.CostPer1MOut == 0 && entry.ID == familyOf(m.ID).maker {
		return nil
	}
	p := &price{in: m.CostPer1MIn, out: m.CostPer1MOut, long: tierOf(m.ID), halvedOffPeak: entry.Name == peakPrices}
	// Entries differ on which field is for reading the cache and which for writing
	// it, and some repeat the price of output there.
	for _, rate := range []float64{m.CostPer1MInCached, m.CostPer1MOutCached} {
		if 0 < rate && rate < cmp.Or(p.cached, p.in) {
			p.cached = rate
		} else if p.in < rate && rate < p.out {
			p.written = rate
		}
	}
	return p
}

package model

import (
	"cmp"
	"strings"
	"sync"

	"charm.land/catwalk/pkg/catwalk"
	"charm.land/catwalk/pkg/embedded"

	"belay/internal/chat"
)

// catalogue lists hosted models. Parsing it is slow, so that waits until needed.
var catalogue = sync.OnceValue(embedded.GetAll)

// A modelInfo is what is known of a model. Prices are in dollars per million tokens.
type modelInfo struct {
	window          int
	priced          bool
	in, cached, out float64
}

// lookUp returns what the catalogue says of a model as e serves it, without asking e.
func lookUp(e endpoint, model string) modelInfo {
	if e.loopback() {
		return modelInfo{priced: true}
	}
	for _, entry := range catalogue() {
		if f, ok := infoIn(entry, model); ok && e.servedBy(entry.APIEndpoint) {
			return f
		}
	}
	// A maker's own name for a model means the same at a gateway. A name like
	// "maker/model" is a reseller's, whose terms hold nowhere else.
	if !strings.Contains(model, "/") {
		for _, p := range providers() {
			if f, ok := infoIn(p.entry(), model); ok {
				return f
			}
		}
	}
	return modelInfo{}
}

func infoIn(entry catwalk.Provider, model string) (modelInfo, bool) {
	m, ok := first(entry.Models, func(m catwalk.Model) bool { return m.ID == model })
	f := modelInfo{window: int(m.ContextWindow), priced: ok, in: m.CostPer1MIn, cached: m.CostPer1MIn, out: m.CostPer1MOut}
	// Entries differ on which field is for reading the cache and which for
	// writing it. Reading is the cheaper.
	for _, price := range []float64{m.CostPer1MInCached, m.CostPer1MOutCached} {
		if price > 0 {
			f.cached = min(f.cached, price)
		}
	}
	return f, ok
}

// or returns f with its gaps filled from g.
func (f modelInfo) or(g modelInfo) modelInfo {
	window := cmp.Or(f.window, g.window)
	if !f.priced {
		f = g
	}
	f.window = window
	return f
}

// withPrices returns f with those of the user's prices that are set.
func (f modelInfo) withPrices(in, out float64) modelInfo {
	if in > 0 {
		f.in, f.cached, f.priced = in, in, true
	}
	if out > 0 {
		f.out, f.priced = out, true
	}
	return f
}

// cost returns the price of u in dollars.
func (f modelInfo) cost(u chat.Usage) float64 {
	return (float64(u.In-u.Cached)*f.in + float64(u.Cached)*f.cached + float64(u.Out)*f.out) / 1e6
}

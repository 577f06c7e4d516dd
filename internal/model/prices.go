package model

import (
	"cmp"
	"regexp"
	"sync"
	"time"

	"belay/internal/chat"
)

// A price is what a model costs, in dollars per million tokens.
type price struct {
	in, out float64
	// These are for reading from the cache and writing to it. Zero means the same as in.
	cached, written float64
	// long holds for the whole of a request that is over its size.
	long tier
	// halvedOffPeak reports that these are the prices of DeepSeek's peak hours.
	halvedOffPeak bool
}

// A tier multiplies the prices of a long request.
type tier struct {
	names   *regexp.Regexp
	over    int // input tokens
	in, out float64
}

// tiers holds what no catalogue or list of models says.
var tiers = sync.OnceValue(func() []tier {
	return []tier{
		{regexp.MustCompile(`gpt-(5\.[4-9]|[6-9])`), 272_000, 2, 1.5},
		{regexp.MustCompile(`gemini-[\d.]+-pro`), 200_000, 2, 1.5},
		{regexp.MustCompile(`grok-`), 200_000, 2, 2},
	}
})

// tierOf returns a model's tier for long requests, or the zero one.
func tierOf(model string) tier {
	t, _ := first(tiers(), func(t tier) bool { return t.names.MatchString(model) })
	return t
}

// withSettings returns p, which may be nil, with the user's prices over it. Those hold at
// any length and hour.
func (p *price) withSettings(o Options) *price {
	if o.PriceIn == 0 && o.PriceOut == 0 && (o.PriceCached == 0 || p == nil) {
		return p
	}
	own := *cmp.Or(p, new(price))
	if o.PriceIn > 0 {
		own = price{in: o.PriceIn, out: own.out}
	}
	if o.PriceOut > 0 {
		own.out, own.long, own.halvedOffPeak = o.PriceOut, tier{}, false
	}
	own.cached = cmp.Or(o.PriceCached, own.cached)
	return &own
}

// cost returns the dollars for one request at a given time. An unknown price gives zero.
func (p *price) cost(u chat.Usage, at time.Time) float64 {
	if p == nil {
		return 0
	}
	in := float64(u.In-u.Cached-u.Written)*p.in + float64(u.Cached)*cmp.Or(p.cached, p.in) + float64(u.Written)*cmp.Or(p.written, p.in)
	out := float64(u.Out) * p.out
	if p.long.over > 0 && u.In > p.long.over {
		in, out = in*p.long.in, out*p.long.out
	}
	if p.halvedOffPeak && !isPeak(at) {
		in, out = in/2, out/2
	}
	return (in + out) / 1e6
}

// isPeak reports DeepSeek's peak hours. It ignores Chinese holidays, which are off-peak.
func isPeak(at time.Time) bool {
	at = at.UTC()
	hour, weekend := at.Hour(), at.Weekday() == time.Saturday || at.Weekday() == time.Sunday
	return !weekend && (1 <= hour && hour < 4 || 6 <= hour && hour < 10)
}

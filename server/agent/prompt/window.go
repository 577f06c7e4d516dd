package prompt

import (
	"iter"

	"belay/internal/chat"
	"belay/memory"
)

// The context is measured in bytes, as no tokeniser is at hand. The rate starts
// out cautious for code, and then follows what the server counts.
const (
	firstRate = 3
	maxRate   = 4 // What comes next may be denser than what has been.
)

func (b *Builder) rate() float64 {
	if r := b.Record.Rate; r.Model == b.Model.String() {
		return r.BytesPerToken
	}
	return firstRate
}

// Calibrate learns the rate from the tokens that a server counted in a request. A
// count that no tokeniser could give is not of the whole request.
func (b *Builder) Calibrate(req chat.Request, tokens int) {
	if rate := float64(sizeOfRequest(req)) / float64(tokens); 1 <= rate && rate <= 2*maxRate {
		b.Record.Rate = memory.Rate{Model: b.Model.String(), BytesPerToken: min(rate, maxRate)}
	}
}

func (b *Builder) tokens(bytes int) int { return int(float64(bytes) / b.rate()) }

// capacity is the window in bytes.
func (b *Builder) capacity() int { return int(float64(b.Window()) * b.rate()) }

// room returns the bytes that the window has left for messages.
func (b *Builder) room() int {
	return b.capacity() - sizeOfRequest(b.head())
}

// Budget returns the size of the largest result for each of a reply's calls: 32 KB, or a
// quarter of the window if that is less. Together they must fit too.
func (b *Builder) Budget(calls int) int {
	share := b.room() * 40 / 100
	if b.subAgent {
		share = min(share*calls, b.free())
	}
	return max(400, min(32<<10, b.capacity()/4, share/max(1, calls)))
}

// free returns the bytes that the conversation may grow by, until it fills 80% of the window.
func (b *Builder) free() int { return b.room() - b.capacity()/5 - b.used(b.conversation.Context) }

// NearlyFull reports whether there is no room for another round of results.
func (b *Builder) NearlyFull() bool { return b.free() < b.capacity()/10 }

const (
	// framing is what a message, a call or a tool takes besides its text.
	framing = 80
	// imageSize is about what an image takes, once a server has scaled it down.
	imageSize = 1500 * firstRate
)

func sizeOfRequest(req chat.Request) int {
	size := len(req.System)
	for _, spec := range req.Tools {
		size += framing + len(spec.Name) + len(spec.Description) + len(spec.Schema)
	}
	for _, m := range req.Messages {
		size += sizeOf(m)
	}
	return size
}

func sizeOf(m chat.Message) int {
	size := framing + len(m.Text) + len(m.Images)*imageSize
	for _, extra := range m.Extra {
		size += len(extra)
	}
	for _, call := range m.Calls {
		size += framing + len(call.Name) + len(call.Args)
	}
	return size
}

// messages yields what the model sees of the transcript.
func (b *Builder) messages(c memory.Context) iter.Seq[chat.Message] {
	return func(yield func(chat.Message) bool) {
		if c.Summary != "" && !yield(chat.Message{Role: chat.User, Text: c.Summary}) {
			return
		}
		for i := c.From; i < len(b.conversation.Entries); i++ {
			e := &b.conversation.Entries[i]
			m := e.Message
			if b.isDropped(i, c) {
				m.Text, m.Images = dropped, nil
			}
			// What has been dropped changes no more, so the cache of it can outlast the next drop.
			// The request after a drop finds that cache by the earlier mark, and extends it to the later one.
			m.CacheMark = i+1 == b.lastCleared || i+1 == c.Cleared
			if !e.Rewound && !yield(m) {
				return
			}
		}
	}
}

// inContext reports whether the model sees the whole of the entry at an index.
func (b *Builder) inContext(i int) bool {
	c := b.conversation.Context
	return c.From <= i && i < len(b.conversation.Entries) && !b.conversation.Entries[i].Rewound && !b.isDropped(i, c)
}

func (b *Builder) used(c memory.Context) (size int) {
	for m := range b.messages(c) {
		size += sizeOf(m)
	}
	return size
}

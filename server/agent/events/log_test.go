package events_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"belay/internal/chat"
	"belay/server/agent/events"
)

type texts []string

func (s *texts) Emit(e chat.Event) { *s = append(*s, cmp.Or(e.Text, string(e.Type))) }

func TestSubscribeGivesThePastAndThenThePresent(t *testing.T) {
	stored := []chat.Event{{Turn: 1, Text: "old"}, {Turn: 1, Text: "rewound", Rewound: true}, {Turn: 2, Text: "two"}, {Turn: 2, Text: "three"}}
	for from, want := range map[int]string{
		events.Now: "five",
		0:          "reset old start two three four five",
		2:          "reset old start two three four five", // The log no longer has that event.
		3:          "three four five",
		5:          "five",
		99:         "reset old start two three four five", // That number is another process's.
	} {
		log := events.NewLog("id", func(entries int) ([]chat.Event, error) { return slices.Clone(stored[:entries]), nil })
		log.Begin(2)
		log.Publish(chat.Event{Type: chat.EventStart, Turn: 2})
		log.Publish(chat.Event{Text: "two"})
		log.Trim(3)
		log.Publish(chat.Event{Text: "three"})
		log.Publish(chat.Event{Text: "four"})

		var got texts
		err := log.Subscribe(from, &got)
		log.Publish(chat.Event{Text: "five"})
		log.Unsubscribe(&got)
		log.Publish(chat.Event{Text: "six"})
		if strings.Join(got, " ") != want || err != nil {
			t.Errorf("from %d: got %q, want %q: %v", from, got, want, err)
		}
	}
}

func TestARewindRedrawsThoseThatShowThePast(t *testing.T) {
	stored := []chat.Event{{Text: "one"}, {Text: "two"}}
	log := events.NewLog("id", func(int) ([]chat.Event, error) { return slices.Clone(stored), nil })
	var view, live, left texts
	err := cmp.Or(log.Subscribe(0, &view), log.Subscribe(events.Now, &live), log.Subscribe(0, &left), log.Subscribe(events.Now, &left))
	log.Publish(chat.Event{Text: "three"})
	stored[1].Rewound = true
	if err := cmp.Or(err, log.Rewound()); err != nil {
		t.Fatal(err)
	}
	for got, want := range map[*texts]string{&view: "reset one two three reset one", &live: "three", &left: "reset one two three"} {
		if strings.Join(*got, " ") != want {
			t.Errorf("got %q, want %q", *got, want)
		}
	}
}

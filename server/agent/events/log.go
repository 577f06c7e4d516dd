// Package events is a session's event log: the one stream from which every front end
// draws what it shows. It knows neither who publishes nor who subscribes.
package events

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"belay/internal/chat"
)

// A Subscriber is given a session's events, in order and one at a time. The session
// waits for each call, so Emit must not call back into the log, except to answer.
// Subscribers are compared, so each must be comparable, as a pointer is.
type Subscriber interface {
	Emit(chat.Event)
}

type subscription struct {
	Subscriber
	showsPast bool // It did not subscribe from [Now].
}

// Now is the number to subscribe from that leaves out the past.
const Now = -1

// A Log numbers a session's events, and passes them on. It is safe for concurrent use.
//
// It keeps only the events that the stored transcript does not hold yet, so its
// memory does not grow with the session. Older ones are rebuilt from the store.
type Log struct {
	sessionID string
	rebuild   func(entries int) ([]chat.Event, error)

	mu          sync.Mutex // guards the rest, and is held while subscribers are called
	subscribers []subscription
	last        int          // the number of the latest event
	start       *chat.Event  // of the running turn, if there is one
	stored      int          // how many entries of the transcript stand for the older events
	recent      []chat.Event // the events since
}

// NewLog returns a session's log. rebuild returns the events that stand for the
// first so many entries of its transcript.
func NewLog(sessionID string, rebuild func(entries int) ([]chat.Event, error)) *Log {
	return &Log{sessionID: sessionID, rebuild: rebuild, stored: math.MaxInt}
}

// Publish numbers an event, and returns when every subscriber has had it.
func (l *Log) Publish(e chat.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.last++
	e.SessionID, e.Seq = l.sessionID, l.last
	if e.Type == chat.EventStart {
		l.start, l.recent = new(e), nil
	} else {
		l.recent = append(l.recent, e)
	}
	if e.Type == chat.EventSettings && e.Mode != "" && l.start != nil {
		l.start.Mode = e.Mode // A later subscriber may get the start, but not this event.
	}
	for _, s := range l.subscribers {
		s.Emit(e)
	}
}

// Begin notes how many entries the transcript has as a turn begins. The turn's events
// stand for those that it adds.
func (l *Log) Begin(entries int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stored = entries
}

// Trim drops the events so far, as the first so many entries of the transcript
// now stand for them.
func (l *Log) Trim(entries int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stored, l.recent = entries, nil
}

// TrimAll is [Log.Trim] between turns, when the whole transcript is the past.
// Another process may add to it then.
func (l *Log) TrimAll() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stored, l.recent, l.start = math.MaxInt, nil, nil
}

// Subscribe gives s the events from the one numbered from, and then each new one. If the log no
// longer has that event, as with 0, s gets a reset event and the whole past. Unless from is [Now], it
// gets those again after each rewind. A second call for the same s replaces the first.
func (l *Log) Subscribe(from int, s Subscriber) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.replay(from, s); err != nil {
		return err
	}
	if i := l.indexOf(s); i >= 0 {
		l.subscribers[i].showsPast = from != Now
	} else {
		l.subscribers = append(l.subscribers, subscription{s, from != Now})
	}
	return nil
}

// Unsubscribe ends a subscription. Once it has returned, s gets no more events.
func (l *Log) Unsubscribe(s Subscriber) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := l.indexOf(s); i >= 0 {
		l.subscribers = slices.Delete(l.subscribers, i, i+1)
	}
}

func (l *Log) indexOf(s Subscriber) int {
	return slices.IndexFunc(l.subscribers, func(other subscription) bool { return other.Subscriber == s })
}

// Rewound follows a change to the transcript's past. Each subscriber that shows the past is given it anew.
func (l *Log) Rewound() (err error) {
	l.TrimAll()
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range l.subscribers {
		if s.showsPast {
			err = cmp.Or(err, l.replay(0, s))
		}
	}
	return err
}

func (l *Log) replay(from int, s Subscriber) error {
	past, err := l.since(from)
	if err != nil {
		return err
	}
	for _, e := range past {
		e.SessionID = l.sessionID
		s.Emit(e)
	}
	return nil
}

func (l *Log) since(from int) ([]chat.Event, error) {
	oldest := l.last + 1 - len(l.recent)
	switch {
	case from == Now:
		return nil, nil
	case oldest <= from && from <= l.last+1 && from > 1:
		return l.recent[from-oldest:], nil
	}
	past, err := l.rebuild(l.stored)
	past = slices.DeleteFunc(past, func(e chat.Event) bool { return e.Rewound })
	if l.start != nil {
		at := slices.IndexFunc(past, func(e chat.Event) bool { return e.Turn == l.start.Turn })
		if at < 0 {
			at = len(past)
		}
		past = slices.Insert(past, at, *l.start)
	}
	return slices.Concat([]chat.Event{{Type: chat.EventReset}}, past, l.recent), err
}

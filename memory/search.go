package memory

import (
	"errors"
	"slices"
	"strings"

	"belay/internal/chat"
	"belay/internal/plain"
)

// Said returns what the user or the model said in a message, if anything.
func (e Entry) Said() string {
	if e.Role == chat.Assistant {
		return e.Text
	}
	return e.Typed
}

// A Hit is a session that a search found.
type Hit struct {
	Session
	// Excerpt is the place where the query's first word was first said.
	Excerpt string `json:"excerpt,omitempty"`
}

// Search returns a project's sessions, the latest first, in whose title and
// conversation all the words of a query occur. Tool output is not searched.
func (s *Store) Search(project, query string, most int) (hits []Hit, err error) {
	sessions, err := s.Sessions(project)
	words := strings.Fields(strings.ToLower(query))
	for _, session := range sessions {
		whole, err := s.Export(session.ID) // one at a time, so that others get their turn
		if err != nil && !errors.Is(err, ErrNotFound) {
			return nil, err
		}
		said := []string{}
		for _, e := range whole.Transcript {
			said = append(said, e.Said())
		}
		said = append(said, session.Title)
		hit, missing := Hit{Session: session}, slices.Clone(words)
		for _, text := range said {
			lower := strings.ToLower(text)
			missing = slices.DeleteFunc(missing, func(word string) bool {
				at := strings.Index(lower, word)
				if at >= 0 && word == words[0] {
					hit.Excerpt = plain.Brief(plain.Tail(text, len(lower)-at+60), 200)
				}
				return at >= 0
			})
		}
		if len(missing) == 0 {
			hits = append(hits, hit)
			if len(hits) == most {
				break
			}
		}
	}
	return hits, err
}

package memory

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"belay/internal/audit"
	"belay/internal/chat"
	"belay/internal/policy"
)

// A Session is what a list shows of a conversation.
type Session struct {
	ID       string    `json:"id"`
	Project  string    `json:"project"`
	Title    string    `json:"title"`
	Created  time.Time `json:"created"`
	Updated  time.Time `json:"updated"`
	Archived bool      `json:"archived,omitempty"`

	Turns      int        `json:"turns"`
	Messages   int        `json:"messages"`
	ModelCalls int        `json:"modelCalls"`
	ToolCalls  int        `json:"toolCalls"`
	Usage      chat.Usage `json:"usage"`
}

// State is what the agent needs, besides the transcript, to go on with a session.
type State struct {
	Plan
	// Rules hold for this session alone.
	Rules []policy.Rule `json:"rules,omitempty"`
	// Excused are the sensitive terms that the user has typed or allowed.
	Excused []string `json:"excused,omitempty"`
	// Tainted reports that the model has read an external document.
	Tainted bool `json:"tainted,omitempty"`
	// CallsFrom and CostFrom are where the user last chose to go past a limit.
	CallsFrom int     `json:"callsFrom,omitempty"`
	CostFrom  float64 `json:"costFrom,omitempty"`

	Audit audit.Head `json:"audit"`
}

// A Plan is the model's own working notes.
type Plan struct {
	Todos      []chat.Todo `json:"todos,omitempty"`
	Scratchpad string      `json:"scratchpad,omitempty"`
}

// An Entry is one message of a transcript.
type Entry struct {
	chat.Message
	Turn int `json:"turn"`
	// Typed is what the user wrote, without wrappers and attachments.
	Typed string `json:"typed,omitempty"`
}

// Sessions lists a project's sessions, the latest first.
func (s *Store) Sessions(project string) (all []Session, err error) {
	err = s.view(func(tx txn) error {
		all, err = scan[Session](tx.bucket(sessionsBucket), nil)
		return err
	})
	all = slices.DeleteFunc(all, func(s Session) bool { return s.Project != project })
	slices.SortFunc(all, func(a, b Session) int { return b.Updated.Compare(a.Updated) })
	return all, err
}

// Latest returns the session of a project that ran last and is not archived.
func (s *Store) Latest(project string) (Session, error) {
	all, err := s.Sessions(project)
	if i := slices.IndexFunc(all, func(s Session) bool { return !s.Archived }); i >= 0 {
		return all[i], nil
	}
	return Session{}, cmp.Or(err, fmt.Errorf("there is no session yet in %s", project))
}

// Find returns the session whose id starts with prefix, and its state.
func (s *Store) Find(prefix string) (session Session, state State, err error) {
	err = s.view(func(tx txn) error {
		session, state, err = tx.find(prefix)
		return err
	})
	return session, state, err
}

func (tx txn) find(prefix string) (Session, State, error) {
	id, err := only(tx.bucket(sessionsBucket), "session", prefix)
	if err != nil {
		return Session{}, State{}, err
	}
	session, err1 := get[Session](tx.bucket(sessionsBucket), id)
	state, err2 := get[State](tx.bucket(statesBucket), id)
	return session, state, errors.Join(err1, err2)
}

// Transcript returns every message of a session.
func (s *Store) Transcript(id string) (entries []Entry, err error) {
	err = s.view(func(tx txn) error {
		if b := tx.own(transcriptsBucket, id); b != nil {
			entries, err = scan[Entry](b, nil)
		}
		return err
	})
	return entries, err
}

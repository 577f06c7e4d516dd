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
	// Parent is the session that this one was forked from.
	Parent string `json:"parent,omitempty"`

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
	// Dirs are the folders that were added to the project for this session.
	Dirs []string `json:"dirs,omitempty"`
	// Excused are the sensitive terms that the user has typed or allowed.
	Excused []string `json:"excused,omitempty"`
	// Tainted reports that the model has read an external document.
	Tainted bool `json:"tainted,omitempty"`
	// CallsFrom and CostFrom are where the user last chose to go past a limit.
	CallsFrom int     `json:"callsFrom,omitempty"`
	CostFrom  float64 `json:"costFrom,omitempty"`
	// Unpriced counts the tokens whose price was not known, since the user last chose to go
	// past their limit. One that was read from a cache counts a tenth.
	Unpriced int `json:"unpriced,omitempty"`

	// HasRead reports that the model has read anything that the user did not type.
	HasRead bool `json:"hasRead,omitempty"`
	// Notes and Guides are what the model was given when the session began.
	Notes  string `json:"notes,omitempty"`
	Guides string `json:"guides,omitempty"`
	// These told it then where it was, and how the project stood.
	Environment string `json:"environment,omitempty"`
	GitStatus   string `json:"gitStatus,omitempty"`
	Files       string `json:"files,omitempty"`
	// EarlierSessions reports that the project had other sessions then.
	EarlierSessions bool `json:"earlierSessions,omitempty"`

	Context Context `json:"context,omitzero"`
	// Model is the one that worked on the latest turn.
	Model string `json:"model,omitempty"`
	// Rate is how many bytes made a token, when a model last counted them.
	Rate Rate `json:"rate,omitzero"`
	// Fill is how full the context was at the latest model call.
	Fill Fill `json:"fill,omitzero"`

	// Watch is set while a command may be changing the project: it names the
	// manifest against which the changes can be found, even after a crash.
	Watch string `json:"watch,omitempty"`
	// Pruned is the latest turn whose checkpoint was dropped for the quota.
	Pruned int `json:"pruned,omitempty"`

	Audit audit.Head `json:"audit"`
}

// A Context says which part of the transcript the model sees. The zero Context
// is all of it.
type Context struct {
	// Summary stands for the messages before From.
	Summary string `json:"summary,omitempty"`
	From    int    `json:"from,omitempty"`
	// Gist is the part of Summary that a model wrote.
	Gist string `json:"gist,omitempty"`
	// The results of the calls before Cleared are left out.
	Cleared int `json:"cleared,omitempty"`
}

// A Rate is the density of a session's text for one model.
type Rate struct {
	Model         string  `json:"model"`
	BytesPerToken float64 `json:"bytesPerToken"`
}

// A Fill is how many tokens a model call took, and how many its window had.
type Fill struct {
	Tokens int `json:"tokens"`
	Window int `json:"window"`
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
	// Steer numbers the messages that the user sent while the turn ran, from one.
	Steer int `json:"steer,omitempty"`
	// Plan is the plan as it stood when the user wrote it, for a rewind.
	Plan Plan `json:"plan,omitzero"`
	// Failed marks the result of a call that failed or was denied.
	Failed bool `json:"failed,omitempty"`
	// Shown is what the user was shown of a call, besides its result.
	Shown Shown `json:"shown,omitzero"`
	// Pinned marks a result that compaction must keep, such as a skill.
	Pinned bool `json:"pinned,omitempty"`
	// Unrepeatable marks a result that the same call would not simply bring back, such as the
	// user's answer. Only a summary may take it from the context.
	Unrepeatable bool `json:"unrepeatable,omitempty"`
	// AppliesTask marks the entry of a turn that merged in a task's work. The user did not type its words.
	AppliesTask bool `json:"appliesTask,omitempty"`
	// Rewound reports that the conversation went back to before this message.
	Rewound bool `json:"rewound,omitempty"`
}

// Shown lets a resumed session show a call as it was first shown. The fields are
// those of [chat.Event].
type Shown struct {
	Title  string `json:"title,omitempty"`
	Diff   string `json:"diff,omitempty"`
	Fault  string `json:"fault,omitempty"`
	Denied bool   `json:"denied,omitempty"`
}

// Sessions lists a project's sessions, or with no project all, the latest first.
func (s *Store) Sessions(project string) (all []Session, err error) {
	err = s.view(func(tx txn) error {
		all, err = scan[Session](tx.bucket(sessionsBucket), nil)
		return err
	})
	all = slices.DeleteFunc(all, func(s Session) bool { return project != "" && s.Project != project })
	slices.SortFunc(all, func(a, b Session) int { return b.Updated.Compare(a.Updated) })
	return all, err
}

// Latest returns the session of a project that ran last and is not archived.
func (s *Store) Latest(project string) (Session, error) {
	all, err := s.Sessions(project)
	if i := slices.IndexFunc(all, func(s Session) bool { return !s.Archived }); i >= 0 {
		return all[i], nil
	}
	var hint string
	if gone, _ := s.GoneProjects(); gone != nil { // A fault of the store is in err already.
		hint = fmt.Sprintf(". If this folder used to be %s, run `belay sessions move` with that name", gone[0])
	}
	return Session{}, cmp.Or(err, fmt.Errorf("there is no session yet in %s%s", project, hint))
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
	id, err := keyWithPrefix(tx.bucket(sessionsBucket), "session", prefix)
	if err != nil {
		return Session{}, State{}, err
	}
	session, err1 := get[Session](tx.bucket(sessionsBucket), id)
	state, err2 := get[State](tx.bucket(statesBucket), id)
	return session, state, errors.Join(err1, err2)
}

// An Export is all that was said and planned in a session.
type Export struct {
	Session
	Plan
	Transcript []Entry `json:"transcript"`
	Fill       Fill    `json:"-"`
}

// Export returns the session whose id starts with prefix.
func (s *Store) Export(prefix string) (e Export, err error) {
	err = s.view(func(tx txn) error {
		session, state, err := tx.find(prefix)
		if err != nil {
			return err
		}
		e.Session, e.Plan, e.Fill = session, state.Plan, state.Fill
		e.Transcript, err = scan[Entry](tx.sessionBucket(transcriptsBucket, session.ID), nil)
		return err
	})
	return e, err
}

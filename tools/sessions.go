package tools

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"belay/internal/plain"
)

// Other sessions are read as what was said in them. Their calls are left out, as
// those hold the notes that the user has not kept. What was said may echo a web
// page, so it counts as an external document.

func searchSessions() tool {
	type args struct{ Query string }
	return define("search_sessions", "Find this project's earlier sessions in which some words were said.",
		"query", `{"query": {"type": "string", "minLength": 1, "maxLength": 200}}`,
		func(env *Env, a args) (Action, error) {
			own := env.Memory.Session.Session // Run is not given the lock that guards it.
			return Action{Title: "Search sessions for " + a.Query, Run: func(context.Context) (Result, error) {
				hits, err := env.Memory.Store.Search(own.Project, a.Query, 20)
				found := listing{budget: env.Budget}
				for _, hit := range hits {
					if hit.ID != own.ID {
						found.add(fmt.Sprintf("%s (%s) %s: %s", hit.ID, hit.Updated.Format(time.DateOnly), hit.Title, hit.Excerpt))
					}
				}
				if found.Len() == 0 {
					return Result{Text: "No session matches."}, err
				}
				return Result{Text: found.String(), Kind: "session", Source: "search"}, err
			}}, nil
		})
}

func readSession() tool {
	type args struct {
		ID     string
		Offset int
	}
	return define("read_session", "Read what was said in one of this project's sessions.",
		"id", `{
			"id":     {"type": "string", "minLength": 1, "maxLength": 64},
			"offset": {"type": "integer", "minimum": 0}
		}`,
		func(env *Env, a args) (Action, error) {
			return Action{Title: "Read session " + a.ID, Run: func(context.Context) (Result, error) {
				s, err := env.Memory.Store.Export(a.ID)
				if err == nil && s.Project != env.Workspace.Root() {
					err = fmt.Errorf("this project has no session %q", a.ID)
				}
				if err != nil {
					return Result{}, err
				}
				found, more := listing{budget: env.Budget}, ""
				for i := a.Offset; i < len(s.Transcript) && more == ""; i++ {
					e := s.Transcript[i]
					if e.Said() != "" && !e.Rewound && !found.add(fmt.Sprintf("%s: %s", e.Role, plain.Head(e.Said(), env.Budget/3))) {
						more = fmt.Sprintf("[Read on with offset=%d.]", i)
					}
				}
				return Result{Text: cmp.Or(found.String()+more, "Nothing was said."), Kind: "session", Source: s.ID}, nil
			}}, nil
		})
}

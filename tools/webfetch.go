package tools

import (
	"context"
	"errors"
	"fmt"

	"belay/internal/plain"
	"belay/internal/policy"
	"belay/internal/secrets"
)

func webfetch() tool {
	type args struct {
		URL    string
		Offset int
	}
	return define("webfetch",
		"Fetch a public web page or text file.",
		"url", `{
			"url":    {"type": "string", "minLength": 1, "maxLength": 4096},
			"offset": {"type": "integer", "minimum": 0}
		}`,
		func(env *Env, a args) (Action, error) {
			if secrets.HasPlaceholder(a.URL) {
				return Action{}, errors.New("the address holds a placeholder for a secret")
			}
			return Action{
				Title:   "Fetch " + plain.Brief(a.URL, 100),
				Effects: policy.Effects{URL: a.URL},
				Run: func(ctx context.Context) (Result, error) {
					page, err := env.Web.fetch(ctx, a.URL)
					if err != nil { // a server has a say in its errors too
						return Result{Text: err.Error(), Failed: true, Source: a.URL}, nil //nolint:nilerr // it is the result
					}
					page = env.Vault.Redact(page)
					rest := plain.Tail(page, max(0, len(page)-a.Offset))
					part := plain.Head(rest, env.Budget-200)
					if len(part) < len(rest) {
						part += fmt.Sprintf("\n[The page goes on. Read on with offset=%d.]", len(page)-len(rest)+len(part))
					}
					return Result{Text: part, Source: a.URL}, nil
				},
			}, nil
		})
}

package tools

import (
	"cmp"
	"context"
	"errors"

	"belay/internal/chat"
)

func askQuestion() tool {
	type args struct {
		Question string
		Options  []string
	}
	return define("ask_question", "Ask the user what you cannot find out. Offer options: some editors take no typing.",
		"question", `{
			"question": {"type": "string", "minLength": 1, "maxLength": 2000},
			"options":  {"type": "array", "maxItems": 8, "uniqueItems": true, "items": {"type": "string", "minLength": 1, "maxLength": 200}}
		}`,
		func(env *Env, a args) (Action, error) {
			return Action{Title: "Ask a question", Run: func(ctx context.Context) (Result, error) {
				answer, err := env.User.Ask(ctx, chat.Ask{Title: "The model asks", Detail: a.Question, Options: a.Options, Question: true})
				switch text := cmp.Or(answer.Option, answer.Note); {
				case errors.Is(err, chat.ErrNoOne):
					return say("There is no one to ask. Use your own judgement, and say what you assumed.")
				case err != nil:
					return Result{}, err
				case text == "":
					return say("The user gave no answer. If you need one, end your turn with the question.")
				default:
					return say("The user answered: %s", text)
				}
			}}, nil
		})
}

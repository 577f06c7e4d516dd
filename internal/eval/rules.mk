# A local model, and the task suite. The root Makefile includes this, so paths are from the root.
.PHONY: local-model eval eval-lint

local-model:
	@internal/eval/local/serve

eval: build
	go run ./internal/eval $(if $(UNTIL),--until) $(TASKS)

eval-lint:
	shellcheck internal/eval/local/serve
	cd internal/eval/local && ruff check --no-cache && ruff format --no-cache --diff

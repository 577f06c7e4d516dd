# The comparison with other agents. The root Makefile includes this, so paths are from the root.
.PHONY: compare

# For example: make compare COMPARE='-agents belay,codex -projects small -runs 1'
compare: build
	@go run ./internal/compare $(COMPARE)

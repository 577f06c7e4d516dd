# The race detector needs a C compiler.
RACE := $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)
VERSION := $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
BUILD := -trimpath -ldflags '-s -w -X main.version=$(VERSION)'
LUA := . ../../cmd/belay/testdata/nvim
VSCODE := editors/vscode
TEST_PARTS := vscode-test go-test
LINT_PARTS := go-lint go-mod-lint shell-lint lua-lint lua-types-lint vscode-lint node-lint python-lint eval-lint

.PHONY: build install test test-quick lint bench kills soak released rootless fuzz $(TEST_PARTS) $(LINT_PARTS)

build:
	CGO_ENABLED=0 go build $(BUILD) -o bin/belay ./cmd/belay

install:
	CGO_ENABLED=0 go install $(BUILD) ./cmd/belay

# Makes each of the targets $1 even if some fail, and then names those. It also adds them to the file FAILED_PARTS.
keep-going = +@failed=; for part in $1; do $(MAKE) --no-print-directory $$part || failed="$$failed $$part"; done; \
	[ -z "$$failed" ] || { echo "Failed:$$failed" | tee -a $(FAILED_PARTS) >&2; exit 1; }

test:
	$(call keep-going,$(TEST_PARTS))

# go test hides why a test was skipped, so the reasons are gathered in a file.
go-test:
	@skips=$$(mktemp); trap 'sort -u "$$skips"; rm -f "$$skips"' EXIT; \
	TEST_SKIPS=$$skips go test $(RACE) -count=1 -timeout=30m ./...

# For the inner loop. It leaves out the race detector, what -short skips, and the tests that drive the
# binary or a real sandbox, and it reuses the results of packages that have not changed.
test-quick:
	@go test -short $$(go list ./... | grep -vxE 'belay/(cmd/belay|internal/eval|sandbox)')

lint:
	$(call keep-going,$(LINT_PARTS))

go-lint:
	golangci-lint run

go-mod-lint:
	go mod tidy -diff

shell-lint:
	shellcheck .ci/run .ci/docker .ci/caseless .ci/released cmd/belay/demo/project/*.sh

node-lint: $(VSCODE)/node_modules/.package-lock.json
	$(VSCODE)/node_modules/.bin/eslint --config $(VSCODE)/eslint.config.mjs cmd/belay/testdata/node
	$(VSCODE)/node_modules/.bin/prettier --config $(VSCODE)/.prettierrc --check --log-level warn cmd/belay/testdata/node/*.mjs

python-lint:
	cd cmd/belay/testdata/python && ruff check --no-cache && ruff format --no-cache --diff

lua-lint:
	cd editors/nvim && selene $(LUA) && stylua --check --config-path stylua.toml $(LUA)

lua-types-lint:
	VIMRUNTIME=$$(nvim --clean --headless +'echo $$VIMRUNTIME' +quit 2>&1) \
		lua-language-server --check editors/nvim --checklevel Warning

bench:
	go test -p 1 -run '^$$' -timeout=1h -bench . ./...

KILLS ?= 200
kills:
	TEST_KILLS=$(KILLS) go test -count=1 -timeout=4h -v -run AtAnyMoment ./cmd/belay

released: build
	.ci/released bin/belay

soak:
	TEST_SOAK=1000 .ci/docker go test -count=1 -timeout=1h -v -run TestSoak ./cmd/belay

rootless:
	CGO_ENABLED=0 go test -c -o bin/sandbox.test ./sandbox
	for engine in docker podman; do .ci/rootless $$engine bin/sandbox.test -test.run /docker || exit; done

# go test takes one target at a time.
FUZZTIME ?= 30s
fuzz:
	@git grep -oE '^func Fuzz\w+' -- '*_test.go' | while IFS=': ' read -r file _ target; do \
		echo "$$target"; go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1s "./$$(dirname "$$file")" || exit; \
	done

include editors/vscode/rules.mk
include cmd/belay/dist.mk
include internal/eval/rules.mk
include internal/secrets/rules.mk
include internal/compare/rules.mk

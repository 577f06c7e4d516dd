# The VS Code extension. The root Makefile includes this, so paths are from the root.
TEST_CODE_SERVER ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/belay-ci/code-server-4.114

.PHONY: vsix vscode-bundle vscode-lint vscode-test

$(VSCODE)/node_modules/.package-lock.json: $(VSCODE)/package-lock.json
	cd $(VSCODE) && npm ci --no-audit --no-fund

vscode-bundle: $(VSCODE)/node_modules/.package-lock.json
	rm -rf $(VSCODE)/dist
	cd $(VSCODE) && node build.mjs

# Packs the bundle with the binary $1 and its licences into the file $2. $3 is the binary's target, such as linux/amd64,
# and $4 has more flags for vsce.
vscode-pack = stage=$$(mktemp -d) && trap 'rm -rf "$$stage"' EXIT && \
	cp -R LICENSE $(addprefix $(VSCODE)/,README.md package.json .vscodeignore media dist) "$$stage" && \
	cp '$1' "$$stage/dist" && \
	cp internal/secrets/gitleaks/LICENSE "$$stage/dist/LICENSE-gitleaks" && \
	$(call dist-print-licenses,$3) >"$$stage/dist/LICENSE-dependencies" && \
	(cd "$$stage" && '$(CURDIR)/$(VSCODE)/node_modules/.bin/vsce' package \
		--no-dependencies --allow-missing-repository --out belay.vsix $4) && \
	mv "$$stage/belay.vsix" '$2'

vsix: build vscode-bundle
	$(call vscode-pack,bin/belay,bin/belay.vsix,$(shell go env GOOS)/$(shell go env GOARCH))

vscode-lint: $(VSCODE)/node_modules/.package-lock.json
	cd $(VSCODE) && npm run --silent check

VSCODE_LACKS := $(shell for p in npm chromium '$(TEST_CODE_SERVER)/bin/code-server'; do command -v "$$p" >/dev/null || echo "$$p"; done)

ifeq ($(VSCODE_LACKS),)
vscode-test: vsix
	cd $(VSCODE) && TEST_CODE_SERVER='$(TEST_CODE_SERVER)' npm test
else
vscode-test:
	@echo 'The VS Code tests are skipped, which fails in CI, for want of: $(VSCODE_LACKS)'; [ -z "$$CI" ]
endif

# The root Makefile includes this, so paths are from the root.
.PHONY: secret-rules

# The release that the files in internal/secrets/gitleaks are from. To update them, change it and run `make secret-rules`.
# They are copied because the Go package that embeds the rules imports some 40 others that Belay has no use for.
GITLEAKS := github.com/zricethezav/gitleaks/v8@v8.30.1

secret-rules:
	go mod download $(GITLEAKS)
	from=$$(go list -m -f '{{.Dir}}' $(GITLEAKS)) && \
		install -m 644 "$$from/config/gitleaks.toml" "$$from/LICENSE" internal/secrets/gitleaks
	go test ./internal/secrets

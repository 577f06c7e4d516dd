# Release files: an archive and a .vsix for each target, and their checksums. The root Makefile includes this,
# so paths are from the root.
DIST_KNOWN := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
DIST_TARGETS ?= $(DIST_KNOWN)
DIST_DIR ?= bin/dist
DIST_STAGE = $(DIST_DIR)/.stage

# These take a target, such as linux/amd64.
dist-windows = $(filter windows/%,$1)
dist-name = belay-$(VERSION)-$(subst /,-,$1)
dist-archive = $(call dist-name,$1).$(if $(call dist-windows,$1),zip,tar.gz)
dist-binary = $(DIST_STAGE)/$(call dist-name,$1)/belay$(if $(call dist-windows,$1),.exe)
dist-licenses = $(DIST_STAGE)/$(call dist-name,$1)/LICENSE-dependencies
dist-vscode = $(subst windows,win32,$(subst amd64,x64,$(subst /,-,$1)))

# Prints the licences of the standard library, and of each module that is linked for the target $1. It fails
# if a module has none. Go's own is read from x/sys, which has the same text, as some packages of Go lack the file.
dist-print-licenses = modules=$$(CGO_ENABLED=0 GOOS=$(patsubst %/,%,$(dir $1)) GOARCH=$(notdir $1) go list -deps \
		-f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}} {{.Dir}}{{end}}{{end}}' ./cmd/belay) && \
	{ go list -m -f "Go $$(go env GOVERSION) {{.Dir}}" golang.org/x/sys && printf '%s\n' "$$modules" | sort -u; } | \
	while read -r module version folder; do \
		ls "$$folder" | grep -qiE '^(licen[cs]e|copying)' || { echo "$$module has no licence file." >&2; exit 1; }; \
		for file in $$(ls "$$folder" | grep -iE '^(licen[cs]e|copying|notice|patents)' | grep -v '\.go$$'); do \
			printf '==== %s %s: %s ====\n\n' "$$module" "$$version" "$$file" && cat "$$folder/$$file" && echo || exit; done; done

.PHONY: dist dist-common $(DIST_KNOWN:%=dist/%)

dist: dist-common $(addprefix dist/,$(filter $(DIST_KNOWN),$(DIST_TARGETS)))
	rm -rf '$(DIST_STAGE)'
	cd '$(DIST_DIR)' && sha256sum $(foreach t,$(DIST_TARGETS),$(call dist-archive,$t) $(call dist-name,$t).vsix) >SHA256SUMS

# What every archive holds beside its binary. That includes the source files to which the manual links.
dist-common:
	$(if $(DIST_TARGETS),,$(error DIST_TARGETS is empty. Choose from: $(DIST_KNOWN)))
	$(foreach t,$(filter-out $(DIST_KNOWN),$(DIST_TARGETS)),$(error DIST_TARGETS has $t. Choose from: $(DIST_KNOWN)))
	rm -rf '$(DIST_STAGE)'
	mkdir -p '$(DIST_STAGE)/common/completions'
	cp -R LICENSE README.md docs '$(DIST_STAGE)/common'
	for file in $$(grep -ohE '\]\(\.\./[^)#]+' docs/*.md | cut -c6-); do \
		mkdir -p '$(DIST_STAGE)/common/'"$$(dirname "$$file")" && cp "$$file" '$(DIST_STAGE)/common/'"$$file" || exit; done
	cp internal/secrets/gitleaks/LICENSE '$(DIST_STAGE)/common/LICENSE-gitleaks'
	CGO_ENABLED=0 go build $(BUILD) -o '$(DIST_STAGE)/belay' ./cmd/belay
	cd '$(DIST_STAGE)' && for pair in bash:belay.bash zsh:_belay fish:belay.fish powershell:belay.ps1; do \
		./belay completion $${pair%:*} >common/completions/$${pair#*:} || exit; done

$(DIST_KNOWN:%=dist/%): dist/%: dist-common vscode-bundle
	cp -R '$(DIST_STAGE)/common' '$(DIST_STAGE)/$(call dist-name,$*)'
	CGO_ENABLED=0 GOOS=$(*D) GOARCH=$(*F) go build $(BUILD) -o '$(call dist-binary,$*)' ./cmd/belay
	$(call dist-print-licenses,$*) >'$(call dist-licenses,$*)'
	cd '$(DIST_STAGE)' && $(if $(call dist-windows,$*),zip -qrX,tar --owner=0 --group=0 -czf) $(call dist-archive,$*) $(call dist-name,$*)
	mv '$(DIST_STAGE)/$(call dist-archive,$*)' '$(DIST_DIR)'
	$(call vscode-pack,$(call dist-binary,$*),$(DIST_DIR)/$(call dist-name,$*).vsix,$*,--target $(call dist-vscode,$*))

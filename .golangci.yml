version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    misspell:
      ignore-rules: [cancelled, behaviour]
    depguard:
      # The layers of docs/architecture.md: imports run one way, and each large
      # library is known to one package.
      rules:
        chat:
          files: ["**/internal/chat/*.go", "!$test"]
          allow: [$gostd]
        internal:
          files: ["${base-path}/internal/**"]
          deny:
            - {pkg: belay/cmd, desc: internal is the ground floor}
            - {pkg: belay/server, desc: internal is the ground floor}
            - {pkg: belay/tools, desc: internal is the ground floor}
            - {pkg: belay/sandbox, desc: internal is the ground floor}
            - {pkg: belay/memory, desc: internal is the ground floor}
        services:
          files: ["${base-path}/sandbox/**", "${base-path}/memory/**"]
          deny:
            - {pkg: belay/cmd, desc: imports run downwards}
            - {pkg: belay/server, desc: imports run downwards}
            - {pkg: belay/tools, desc: imports run downwards}
        memory:
          files: ["${base-path}/memory/**"]
          deny:
            - {pkg: belay/sandbox, desc: imports run downwards}
        tools:
          files: ["${base-path}/tools/**"]
          deny:
            - {pkg: belay/cmd, desc: imports run downwards}
            - {pkg: belay/server, desc: imports run downwards}
        server:
          files: ["${base-path}/server/**"]
          deny:
            - {pkg: belay/cmd, desc: imports run downwards}
        agent:
          files: ["${base-path}/server/agent/**", "!$test"]
          deny:
            - {pkg: belay/server/lsp, desc: the agent knows no front end}
            - {pkg: belay/server/acp, desc: the agent knows no front end}
            - {pkg: belay/server/command, desc: chat commands are a layer over sessions}
        policy:
          files: ["${base-path}/internal/policy/**", "!$test"]
          deny:
            - {pkg: os, desc: the policy does no I/O}
            - {pkg: net/http, desc: the policy does no I/O}
        lsp-types:
          files: ["$all", "!${base-path}/server/lsp/**"]
          deny:
            - {pkg: go.lsp.dev, desc: only server/lsp knows LSP}
        acp:
          files: ["$all", "!${base-path}/server/acp/**"]
          deny:
            - {pkg: github.com/coder/acp-go-sdk, desc: only server/acp knows ACP}
        mcp:
          files: ["$all", "!$test", "!${base-path}/tools/mcp/**"]
          deny:
            - {pkg: github.com/modelcontextprotocol/go-sdk, desc: only tools/mcp knows MCP}
        openai:
          files: ["$all", "!${base-path}/internal/model/**"]
          deny:
            - {pkg: github.com/openai/openai-go, desc: only internal/model knows openai-go}
        docker:
          files: ["$all", "!${base-path}/sandbox/**"]
          deny:
            - {pkg: github.com/docker, desc: only sandbox knows Docker}
        bubbletea:
          files: ["$all", "!${base-path}/cmd/belay/tui/**"]
          deny:
            - {pkg: charm.land/bubble, desc: only cmd/belay/tui knows Bubble Tea}
        bbolt:
          files: ["$all", "!${base-path}/memory/**"]
          deny:
            - {pkg: go.etcd.io/bbolt, desc: only memory knows bbolt}
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [belay]

run:
  allow-parallel-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

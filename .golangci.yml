version: "2"

run:
  allow-parallel-runners: true
  build-tags: [deploy, docs]

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - misspell
    - nilnesserr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    # Imports point one way: cli, server, the features, core.
    depguard:
      rules:
        core:
          files: ["**/internal/core/**", "!$test"]
          allow: [github.com/stockade-go/stockade/internal/core]
          deny: [{pkg: github.com/stockade-go/stockade, desc: core lies below everything else}]
          list-mode: lax
        features:
          files: ["**/sale/**", "**/ledger/**", "**/lock/**", "**/limit/*.go", "**/script/**", "!$test"]
          deny:
            - {pkg: github.com/stockade-go/stockade/internal/server, desc: the server lies above the features}
            - {pkg: github.com/stockade-go/stockade/internal/cli, desc: the CLI lies above the features}
        server:
          files: ["**/internal/server/**", "!$test"]
          deny: [{pkg: github.com/stockade-go/stockade/internal/cli, desc: the CLI lies above the server}]
    gocritic:
      disabled-checks: [ifElseChain]
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-keys-type
        - name: error-naming
        - name: error-return
        - name: exported
          arguments: [disableStutteringCheck]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-declaration
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

version: "2"
run:
  timeout: 15m
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gochecknoinits, gocritic, misspell, nilerr, nolintlint, revive, unconvert, usestdlibvars]
  settings:
    errcheck:
      # An example shows the usual way to close a server.
      exclude-functions: ["(*github.com/coracle/coracle.Server).Close"]
    nolintlint:
      # Versions of the linters differ in what they find.
      allow-unused: true
    usestdlibvars:
      http-method: false
      http-status-code: false
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/coracle/coracle]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0

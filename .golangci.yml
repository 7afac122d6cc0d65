version: "2"

# magefile.go shares its folder with another package, so `mage lint` checks it separately.
run:
  build-tags: [integration, e2e, engines]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - lll
    - nilnesserr
    - nolintlint
    - unconvert
    - wastedassign
  settings:
    lll:
      line-length: 120
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

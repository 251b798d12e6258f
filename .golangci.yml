version: "2"

run:
  tests: true
  build-tags: [wine, soak, matrix]
  timeout: 10m

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - gocognit
    - gocritic
    - intrange
    - lll
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    # Which of our top folders each may import. cmd and e2e may import all of them.
    depguard:
      rules:
        probes:
          list-mode: lax
          files: ["${base-path}/probes/**", "!$test"]
          allow: [saltlink/probes, saltlink/internal]
          deny:
            - {pkg: saltlink/, desc: probes report facts and import no other folder of ours}
        backend:
          list-mode: lax
          files: ["${base-path}/backend/**", "!$test"]
          allow: [saltlink/backend, saltlink/probes, saltlink/internal]
          deny:
            - {pkg: saltlink/, desc: backend may import only probes}
            - {pkg: github.com/charmbracelet/bubble, desc: backend has no user interface}
            - {pkg: github.com/charmbracelet/lipgloss, desc: backend has no user interface}
        themes:
          list-mode: lax
          files: ["${base-path}/themes/**", "!$test"]
          allow: [saltlink/themes, saltlink/internal]
          deny:
            - {pkg: saltlink/, desc: themes import no other folder of ours}
        tui:
          list-mode: lax
          files: ["${base-path}/tui/**", "!$test"]
          allow: [saltlink/tui, saltlink/backend, saltlink/themes, saltlink/internal]
          deny:
            - {pkg: saltlink/, desc: tui may import only backend and themes}
        demo:
          list-mode: lax
          files: ["${base-path}/demo/**", "!$test"]
          allow: [saltlink/demo, saltlink/backend, saltlink/probes, saltlink/internal]
          deny:
            - {pkg: saltlink/, desc: demo may import only backend and probes}
        # Tests may also use the demo's stand-ins and the lab, but still never look upwards.
        lower-tests:
          list-mode: lax
          files: ["${base-path}/probes/**", "${base-path}/backend/**", "${base-path}/themes/**"]
          deny:
            - {pkg: saltlink/cmd, desc: nothing imports cmd}
            - {pkg: saltlink/tui, desc: only cmd imports tui}
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    forbidigo:
      forbid:
        - {pattern: '^release\.Parse$', msg: ask release.Of for a trait}
    lll:
      line-length: 120
      tab-width: 4
    gocognit:
      min-complexity: 25
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
    rules:
      # It reads the version from Salt's files.
      - {path: probes/install/, linters: [forbidigo]}
      # A name under internal is no promise, and needs a comment only where it does not explain itself.
      - {path: (^|/)internal/, linters: [revive], text: 'exported: exported .* should have comment'}

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

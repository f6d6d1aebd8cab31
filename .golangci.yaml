version: "2"

run:
  timeout: 20m
  allow-serial-runners: true
  build-tags: [hosts, alltools, neighbours, soak]

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - errorlint
    - gocognit
    - gocritic
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
  exclusions:
    presets: [comments, std-error-handling]
    rules:
      - path: _test\.go
        linters: [unparam]
  settings:
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    testifylint:
      disable: [require-error, float-compare]
    depguard:
      # The import table of docs/architecture.md. A name matches as a prefix unless it ends in $, and the longer match wins.
      rules:
        product:
          list-mode: lax
          files: ["$all", "!$test", "!${config-path}/test/**"]
          deny:
            - {pkg: github.com/nodetide/nodetide/test/, desc: the product holds no test code}
        invariant:
          list-mode: lax
          files: ["${config-path}/test/invariant/**"]
          allow:
            - github.com/nodetide/nodetide/test/
          deny:
            - {pkg: github.com/nodetide/nodetide/, desc: the checker shares no code with what it checks}
        plan:
          list-mode: lax
          files: ["${config-path}/plan/**", "!$test"]
          allow:
            - net/netip
            - github.com/nodetide/nodetide/plan
            - github.com/nodetide/nodetide/spec
            - github.com/nodetide/nodetide/internal/model/
            - github.com/nodetide/nodetide/internal/calendar
            - github.com/nodetide/nodetide/internal/instancetype
            - github.com/nodetide/nodetide/internal/stencil
          deny:
            - {pkg: os, desc: plan does no I/O}
            - {pkg: net, desc: plan does no I/O}
            - {pkg: syscall, desc: plan does no I/O}
            - {pkg: io/ioutil, desc: plan does no I/O}
            - {pkg: log, desc: plan does no I/O}
            - {pkg: k8s.io/client-go, desc: plan imports no client}
            - {pkg: github.com/aws/, desc: plan imports no client}
            - {pkg: google.golang.org/api/, desc: plan imports no client}
            - {pkg: github.com/go-git/, desc: plan imports no client}
            - {pkg: github.com/nodetide/nodetide/, desc: plan imports only data packages}
        under-plan:
          list-mode: lax
          files: ["${config-path}/plan/internal/**", "!$test"]
          deny:
            - {pkg: github.com/nodetide/nodetide/plan/internal/stage/, desc: only plan itself imports a stage}
            - {pkg: github.com/nodetide/nodetide/plan/internal/forecast, desc: only plan itself imports the forecast}
        neutral:
          list-mode: lax
          files: ["${config-path}/plan/**", "${config-path}/internal/model/**", "${config-path}/apply/**", "${config-path}/reconcile/**", "${config-path}/internal/approval/**", "${config-path}/internal/output/**", "!${config-path}/plan/providers.go", "!${config-path}/plan/internal/provider/{aws,gke,clusterapi,karpenter}/**", "!${config-path}/internal/model/{aws,gke,clusterapi}/**", "!$test"]
          deny:
            - {pkg: github.com/nodetide/nodetide/internal/model/aws, desc: only a provider names its cloud}
            - {pkg: github.com/nodetide/nodetide/internal/model/gke, desc: only a provider names its cloud}
            - {pkg: github.com/nodetide/nodetide/internal/model/clusterapi, desc: only a provider names its cloud}
            - {pkg: github.com/nodetide/nodetide/plan/internal/provider/aws, desc: only a provider names its cloud}
            - {pkg: github.com/nodetide/nodetide/plan/internal/provider/gke, desc: only a provider names its cloud}
            - {pkg: github.com/nodetide/nodetide/plan/internal/provider/clusterapi, desc: only a provider names its cloud}
            - {pkg: github.com/nodetide/nodetide/plan/internal/provider/karpenter, desc: only a provider names its cloud}
            - {pkg: github.com/nodetide/nodetide/internal/provider/, desc: only a provider names its cloud}
            - {pkg: github.com/aws/, desc: only a provider names its cloud}
            - {pkg: google.golang.org/api/, desc: only a provider names its cloud}
        data:
          list-mode: lax
          files: ["${config-path}/{spec,schemas}/**", "${config-path}/internal/model/**", "!$test"]
          deny: &adapters-and-above
            - {pkg: github.com/nodetide/nodetide/internal/kube, desc: adapters are wired together from above}
            - {pkg: github.com/nodetide/nodetide/internal/host, desc: adapters are wired together from above}
            - {pkg: github.com/nodetide/nodetide/internal/prometheus, desc: adapters are wired together from above}
            - {pkg: github.com/nodetide/nodetide/internal/promote, desc: imports point down}
            - {pkg: github.com/nodetide/nodetide/internal/provider/, desc: adapters are wired together from above}
            - {pkg: github.com/nodetide/nodetide/internal/source/, desc: adapters are wired together from above}
            - {pkg: github.com/nodetide/nodetide/internal/output/, desc: adapters are wired together from above}
            - {pkg: github.com/nodetide/nodetide/plan, desc: imports point down}
            - {pkg: github.com/nodetide/nodetide/apply, desc: imports point down}
            - {pkg: github.com/nodetide/nodetide/reconcile, desc: imports point down}
            - {pkg: github.com/nodetide/nodetide/internal/cli, desc: imports point down}
        offline:
          list-mode: lax
          files: ["${config-path}/{spec,schemas}/**", "${config-path}/internal/model/**", "!$test"]
          allow:
            - github.com/go-git/go-git/v5/plumbing/format/config
          deny:
            - {pkg: net/http, desc: manifests and data reach no network}
            - {pkg: k8s.io/client-go, desc: manifests and data reach no network}
            - {pkg: github.com/aws/, desc: manifests and data reach no network}
            - {pkg: google.golang.org/api/, desc: manifests and data reach no network}
            - {pkg: github.com/go-git/, desc: manifests and data reach no network}
        kube:
          list-mode: lax
          files: ["${config-path}/internal/kube/**", "!$test"]
          deny: *adapters-and-above
        host:
          list-mode: lax
          files: ["${config-path}/internal/host/**", "!$test"]
          deny: *adapters-and-above
        prometheus:
          list-mode: lax
          files: ["${config-path}/internal/prometheus/**", "!$test"]
          deny: *adapters-and-above
        aws:
          list-mode: lax
          files: ["${config-path}/internal/provider/aws/**", "!$test"]
          allow:
            - github.com/nodetide/nodetide/internal/provider/aws/
          deny: *adapters-and-above
        gke:
          list-mode: lax
          files: ["${config-path}/internal/provider/gke/**", "!$test"]
          deny: *adapters-and-above
        controllers:
          list-mode: lax
          files: ["${config-path}/internal/provider/{clusterapi,karpenter,controller}/**", "!$test"]
          allow:
            - github.com/nodetide/nodetide/internal/provider/controller
          deny: *adapters-and-above
        source:
          list-mode: lax
          files: ["${config-path}/internal/source/**", "!$test"]
          allow:
            - github.com/nodetide/nodetide/internal/source/git/
            - github.com/nodetide/nodetide/internal/source/links
          deny: *adapters-and-above
        output:
          list-mode: lax
          files: ["${config-path}/internal/output/**", "!$test"]
          allow:
            - github.com/nodetide/nodetide/internal/output/render
            - github.com/nodetide/nodetide/reconcile$
          deny: *adapters-and-above
        apply:
          list-mode: lax
          files: ["${config-path}/apply/**", "!$test"]
          deny:
            - {pkg: github.com/nodetide/nodetide/reconcile, desc: imports point down}
            - {pkg: github.com/nodetide/nodetide/internal/cli, desc: imports point down}
        reconcile:
          list-mode: lax
          files: ["${config-path}/reconcile/**", "!$test"]
          deny:
            - {pkg: github.com/nodetide/nodetide/internal/cli, desc: imports point down}

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

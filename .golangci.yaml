version: "2"

run:
  timeout: 20m
  allow-serial-runners: true
  build-tags: [hosts]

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
            - github.com/nodetide/nodetide/internal/model/op
            - github.com/nodetide/nodetide/internal/model/report
            - github.com/nodetide/nodetide/internal/model/state
            - github.com/nodetide/nodetide/internal/stencil
            - github.com/nodetide/nodetide/internal/model/world
          deny:
            - {pkg: os, desc: plan does no I/O}
            - {pkg: net, desc: plan does no I/O}
            - {pkg: syscall, desc: plan does no I/O}
            - {pkg: io/ioutil, desc: plan does no I/O}
            - {pkg: log, desc: plan does no I/O}
            - {pkg: k8s.io/client-go, desc: plan imports no client}
            - {pkg: github.com/aws/, desc: plan imports no client}
            - {pkg: github.com/go-git/, desc: plan imports no client}
            - {pkg: github.com/nodetide/nodetide/, desc: plan imports only data packages}
        shared-planning:
          list-mode: lax
          files: ["${config-path}/plan/internal/{fit,fleet,procedure,intent,scene}/**", "!$test"]
          deny: &stages
            - {pkg: github.com/nodetide/nodetide/plan/internal/stage/turndown, desc: only plan itself imports a stage}
            - {pkg: github.com/nodetide/nodetide/plan/internal/stage/lifecycle, desc: only plan itself imports a stage}
            - {pkg: github.com/nodetide/nodetide/plan/internal/stage/rollout, desc: only plan itself imports a stage}
            - {pkg: github.com/nodetide/nodetide/plan/internal/stage/balancer, desc: only plan itself imports a stage}
            - {pkg: github.com/nodetide/nodetide/plan/internal/stage/latency, desc: only plan itself imports a stage}
            - {pkg: github.com/nodetide/nodetide/plan/internal/forecast, desc: only plan itself imports a stage}
        turndown:
          list-mode: lax
          files: ["${config-path}/plan/internal/stage/turndown/**", "!$test"]
          allow:
            - github.com/nodetide/nodetide/plan/internal/stage/turndown$
            - github.com/nodetide/nodetide/plan/internal/stage/turndown/
          deny: *stages
        lifecycle:
          list-mode: lax
          files: ["${config-path}/plan/internal/stage/lifecycle/**", "!$test"]
          allow:
            - github.com/nodetide/nodetide/plan/internal/stage/lifecycle$
            - github.com/nodetide/nodetide/plan/internal/stage/lifecycle/
          deny: *stages
        rollout:
          list-mode: lax
          files: ["${config-path}/plan/internal/stage/rollout/**", "!$test"]
          allow:
            - github.com/nodetide/nodetide/plan/internal/stage/rollout$
            - github.com/nodetide/nodetide/plan/internal/stage/rollout/
          deny: *stages
        balancer:
          list-mode: lax
          files: ["${config-path}/plan/internal/stage/balancer/**", "!$test"]
          allow:
            - github.com/nodetide/nodetide/plan/internal/stage/balancer$
            - github.com/nodetide/nodetide/plan/internal/stage/balancer/
          deny: *stages
        latency:
          list-mode: lax
          files: ["${config-path}/plan/internal/stage/latency/**", "!$test"]
          allow:
            - github.com/nodetide/nodetide/plan/internal/stage/latency$
            - github.com/nodetide/nodetide/plan/internal/stage/latency/
          deny: *stages
        forecast:
          list-mode: lax
          files: ["${config-path}/plan/internal/forecast/**", "!$test"]
          allow:
            - github.com/nodetide/nodetide/plan/internal/forecast$
            - github.com/nodetide/nodetide/plan/internal/forecast/
          deny: *stages
        data:
          list-mode: lax
          files: ["${config-path}/{spec,schemas}/**", "${config-path}/internal/{op,report,state,world}/**", "!$test"]
          deny: &adapters-and-above
            - {pkg: github.com/nodetide/nodetide/internal/kube, desc: adapters are wired together from above}
            - {pkg: github.com/nodetide/nodetide/internal/provider/aws, desc: adapters are wired together from above}
            - {pkg: github.com/nodetide/nodetide/internal/source/git, desc: adapters are wired together from above}
            - {pkg: github.com/nodetide/nodetide/internal/source/folder, desc: adapters are wired together from above}
            - {pkg: github.com/nodetide/nodetide/internal/host, desc: adapters are wired together from above}
            - {pkg: github.com/nodetide/nodetide/internal/host/ansible, desc: adapters are wired together from above}
            - {pkg: github.com/nodetide/nodetide/internal/source/forge, desc: adapters are wired together from above}
            - {pkg: github.com/nodetide/nodetide/internal/source/webhook, desc: adapters are wired together from above}
            - {pkg: github.com/nodetide/nodetide/internal/output/notify, desc: adapters are wired together from above}
            - {pkg: github.com/nodetide/nodetide/plan, desc: imports point down}
            - {pkg: github.com/nodetide/nodetide/apply, desc: imports point down}
            - {pkg: github.com/nodetide/nodetide/reconcile, desc: imports point down}
            - {pkg: github.com/nodetide/nodetide/internal/cli, desc: imports point down}
        kube:
          list-mode: lax
          files: ["${config-path}/internal/kube/**", "!$test"]
          allow:
            - github.com/nodetide/nodetide/internal/kube$
            - github.com/nodetide/nodetide/internal/kube/
          deny: *adapters-and-above
        aws:
          list-mode: lax
          files: ["${config-path}/internal/provider/aws/**", "!$test"]
          allow:
            - github.com/nodetide/nodetide/internal/provider/aws$
            - github.com/nodetide/nodetide/internal/provider/aws/
          deny: *adapters-and-above
        git:
          list-mode: lax
          files: ["${config-path}/internal/source/git/**", "!$test"]
          allow:
            - github.com/nodetide/nodetide/internal/source/git$
            - github.com/nodetide/nodetide/internal/source/git/
          deny: *adapters-and-above
        folder:
          list-mode: lax
          files: ["${config-path}/internal/source/folder/**", "!$test"]
          allow:
            - github.com/nodetide/nodetide/internal/source/folder$
            - github.com/nodetide/nodetide/internal/source/folder/
          deny: *adapters-and-above
        host:
          list-mode: lax
          files: ["${config-path}/internal/host/**", "!$test"]
          allow:
            - github.com/nodetide/nodetide/internal/host$
            - github.com/nodetide/nodetide/internal/host/
          deny: *adapters-and-above
        ansible:
          list-mode: lax
          files: ["${config-path}/internal/host/ansible/**", "!$test"]
          deny: *adapters-and-above
        notify:
          list-mode: lax
          files: ["${config-path}/internal/output/notify/**", "!$test"]
          deny: *adapters-and-above
        forge:
          list-mode: lax
          files: ["${config-path}/internal/source/forge/**", "!$test"]
          allow:
            - github.com/nodetide/nodetide/internal/source/forge$
            - github.com/nodetide/nodetide/internal/source/forge/
          deny: *adapters-and-above
        metrics:
          list-mode: lax
          files: ["${config-path}/internal/output/metrics/**", "!$test"]
          allow:
            - github.com/nodetide/nodetide/reconcile$
          deny: *adapters-and-above
        webhook:
          list-mode: lax
          files: ["${config-path}/internal/source/webhook/**", "!$test"]
          deny: *adapters-and-above
        web:
          list-mode: lax
          files: ["${config-path}/internal/output/web/**", "!$test"]
          deny: *adapters-and-above
        offline:
          list-mode: lax
          files: ["${config-path}/{spec,schemas}/**", "${config-path}/internal/{op,report,state,world}/**", "!$test"]
          deny:
            - {pkg: net/http, desc: manifests and data reach no network}
            - {pkg: k8s.io/client-go, desc: manifests and data reach no network}
            - {pkg: github.com/aws/, desc: manifests and data reach no network}
            - {pkg: github.com/go-git/, desc: manifests and data reach no network}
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

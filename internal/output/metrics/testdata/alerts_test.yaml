# For `promtool test rules`. Each alert is quiet, fires, and is quiet again.
rule_files: [../../../../deploy/chart/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a failed wake-up stays one alert through a change of leader
    interval: 1m
    input_series:
      - {series: 'nodetide_wake_failed{job="j", pod="a", turndown="nights"}', values: 0x4 1x5 stale}
      - {series: 'nodetide_wake_failed{job="j", pod="b", turndown="nights"}', values: _x12 1x7 0x10}
      - {series: 'nodetide_wake_failed{job="j", pod="a", turndown="weekends"}', values: 0x30}
    alert_rule_test:
      - {eval_time: 7m, alertname: NodetideWakeUpFailed}
      - eval_time: 8m
        alertname: NodetideWakeUpFailed
        exp_alerts: &wake
          - exp_labels: {severity: critical, job: j, turndown: nights}
            exp_annotations: {summary: Turndown nights has not woken. `nodetide status` says what is missing.}
      - {eval_time: 12m, alertname: NodetideWakeUpFailed, exp_alerts: *wake}
      - {eval_time: 25m, alertname: NodetideWakeUpFailed}

  - name: a stuck drain stays one alert while it is tried again
    interval: 1m
    input_series:
      - {series: 'nodetide_drains_stuck{job="j", group="web", reason="halted"}', values: 0x4 1x29 0x30}
      - {series: 'nodetide_drains_stuck{job="j", group="web", reason="overdue"}', values: 0x34 1x14 0x15}
      - {series: 'nodetide_drains_stuck{job="j", group="brief", reason="obstructed"}', values: 0x9 1x4 0x50}
    alert_rule_test:
      - {eval_time: 14m, alertname: NodetideDrainStuck}
      - eval_time: 21m
        alertname: NodetideDrainStuck
        exp_alerts: &drain
          - exp_labels: {severity: warning, job: j, group: web}
            exp_annotations: {summary: A node of group web cannot be drained. `nodetide status` says what is in the way.}
      - {eval_time: 40m, alertname: NodetideDrainStuck, exp_alerts: *drain}
      - {eval_time: 55m, alertname: NodetideDrainStuck}

  - name: a halted rollout
    interval: 1m
    input_series:
      - {series: 'nodetide_rollout_halted{job="j", cluster="prod", group="web"}', values: 0x4 1x9 0x10}
      - {series: 'nodetide_rollout_halted{job="j", cluster="dev", group="web"}', values: 0x25}
    alert_rule_test:
      - {eval_time: 4m, alertname: NodetideRolloutHalted}
      - eval_time: 10m
        alertname: NodetideRolloutHalted
        exp_alerts:
          - exp_labels: {severity: warning, job: j, cluster: prod, group: web}
            exp_annotations: {summary: The rollout of group web has failed. `nodetide status` says why.}
      - {eval_time: 20m, alertname: NodetideRolloutHalted}

  - name: a failed upgrade has no group
    interval: 1m
    input_series:
      - {series: 'nodetide_rollout_halted{job="j", cluster="prod"}', values: 1x10}
    alert_rule_test:
      - eval_time: 10m
        alertname: NodetideRolloutHalted
        exp_alerts:
          - exp_labels: {severity: warning, job: j, cluster: prod}
            exp_annotations: {summary: The upgrade of Kubernetes has failed. `nodetide status` says why.}

  - name: a stale source goes by the leader and by its interval
    interval: 1m
    input_series:
      - {series: 'nodetide_source_last_read_timestamp_seconds{job="j", pod="a"}', values: 0+60x10 600x29 2460+60x20}
      - {series: 'nodetide_source_interval_seconds{job="j", pod="a"}', values: 60x60}
      - {series: 'nodetide_leader{job="j", pod="a"}', values: 1x60}
      - {series: 'nodetide_source_last_read_timestamp_seconds{job="j", pod="b"}', values: 0x60}
      - {series: 'nodetide_source_interval_seconds{job="j", pod="b"}', values: 60x60}
      - {series: 'nodetide_leader{job="j", pod="b"}', values: 0x60}
      - {series: 'nodetide_source_last_read_timestamp_seconds{job="hourly"}', values: 0x60}
      - {series: 'nodetide_source_interval_seconds{job="hourly"}', values: 3600x60}
      - {series: 'nodetide_leader{job="hourly"}', values: 1x60}
    alert_rule_test:
      - {eval_time: 25m, alertname: NodetideSourceStale}
      - eval_time: 30m
        alertname: NodetideSourceStale
        exp_alerts:
          - exp_labels: {severity: warning, job: j}
            exp_annotations: {summary: nodetide cannot read its source. The last good revision stays in force.}
      - {eval_time: 45m, alertname: NodetideSourceStale}

  - name: a rejected revision
    interval: 1m
    input_series:
      - {series: 'nodetide_source_rejected{job="j"}', values: 0x4 1x14 0x10}
    alert_rule_test:
      - {eval_time: 10m, alertname: NodetideSourceRejected}
      - eval_time: 16m
        alertname: NodetideSourceRejected
        exp_alerts:
          - exp_labels: {severity: warning, job: j}
            exp_annotations: {summary: The newest revision is rejected. `nodetide status` says why.}
      - {eval_time: 25m, alertname: NodetideSourceRejected}

  - name: a blocked change, but not one that waits
    interval: 1m
    input_series:
      - {series: 'nodetide_changes{job="j", stage="setup", state="blocked"}', values: 1x70 0x10}
      - {series: 'nodetide_changes{job="j", stage="rollout", state="waiting"}', values: 3x80}
    alert_rule_test:
      - {eval_time: 50m, alertname: NodetideChangesBlocked}
      - eval_time: 65m
        alertname: NodetideChangesBlocked
        exp_alerts:
          - exp_labels: {severity: warning, job: j, stage: setup}
            exp_annotations: {summary: A change of stage setup needs a person. `nodetide status` says which.}
      - {eval_time: 78m, alertname: NodetideChangesBlocked}

  - name: passes that all fail, but not some
    interval: 1m
    input_series:
      - {series: 'nodetide_passes_total{job="j", outcome="failed"}', values: 0+2x40}
      - {series: 'nodetide_passes_total{job="j", outcome="done"}', values: 0+1x15 15x14 16+1x10}
    alert_rule_test:
      - {eval_time: 15m, alertname: NodetidePassesFailing}
      - eval_time: 27m
        alertname: NodetidePassesFailing
        exp_alerts:
          - exp_labels: {severity: critical, job: j}
            exp_annotations: {summary: 'Every pass fails, so nodetide does nothing. Its log says why.'}
      - {eval_time: 35m, alertname: NodetidePassesFailing}

  - name: no leader among the replicas, which a dry run needs none of
    interval: 1m
    input_series:
      - {series: 'nodetide_leader{job="j", pod="a"}', values: 1x9 0x20}
      - {series: 'nodetide_leader{job="j", pod="b"}', values: 0x19 1x10}
      - {series: 'nodetide_dry_run{job="j", pod="a"}', values: 0x30}
      - {series: 'nodetide_dry_run{job="j", pod="b"}', values: 0x30}
      - {series: 'nodetide_leader{job="trial"}', values: 0x30}
      - {series: 'nodetide_dry_run{job="trial"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 12m, alertname: NodetideNoLeader}
      - eval_time: 16m
        alertname: NodetideNoLeader
        exp_alerts:
          - exp_labels: {severity: critical, job: j}
            exp_annotations: &leader {summary: 'No nodetide daemon holds the Lease, so nothing is repaired, rolled or woken.'}
      - {eval_time: 22m, alertname: NodetideNoLeader}

  - name: no daemon at all
    interval: 1m
    input_series:
      - {series: 'nodetide_leader{job="j"}', values: 1x4 stale}
      - {series: 'nodetide_dry_run{job="j"}', values: 0x4 stale}
    alert_rule_test:
      - {eval_time: 8m, alertname: NodetideNoLeader}
      - eval_time: 11m
        alertname: NodetideNoLeader
        exp_alerts: [{exp_labels: {severity: critical}, exp_annotations: *leader}]

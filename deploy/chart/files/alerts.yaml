# docs/monitoring.md says what to do about each of these.
# Series are grouped by cluster and job, not by pod, so that an alert outlasts a change of leader.
groups:
  - name: nodetide
    rules:
      - alert: NodetideWakeUpFailed
        expr: max by (cluster, job, turndown) (max_over_time(nodetide_wake_failed[2m])) == 1
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: Turndown {{ $labels.turndown }} has not woken. `nodetide status` says what is missing.

      - alert: NodetideDrainStuck
        expr: max by (cluster, job, group) (max_over_time(nodetide_drains_stuck[2m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A node of group {{ $labels.group }} cannot be drained. `nodetide status` says what is in the way.

      - alert: NodetideRolloutHalted
        expr: max by (cluster, job, group) (max_over_time(nodetide_rollout_halted[2m])) == 1
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: The {{ with $labels.group }}rollout of group {{ . }}{{ else }}upgrade of Kubernetes{{ end }} has failed. `nodetide status` says why.

      - alert: NodetideSourceStale
        expr: |
          max by (cluster, job) (
            time() - nodetide_source_last_read_timestamp_seconds > 2 * nodetide_source_interval_seconds + 600
            and (nodetide_leader == 1 or nodetide_dry_run == 1)
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: nodetide cannot read its source. The last good revision stays in force.

      - alert: NodetideSourceRejected
        expr: max by (cluster, job) (max_over_time(nodetide_source_rejected[2m])) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The newest revision is rejected. `nodetide status` says why.

      - alert: NodetideChangesBlocked
        expr: max by (cluster, job, stage) (max_over_time(nodetide_changes{state=~"blocked|refused"}[2m])) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: A change of stage {{ $labels.stage }} needs a person. `nodetide status` says which.

      - alert: NodetidePassesFailing
        expr: |
          sum by (cluster, job) (increase(nodetide_passes_total{outcome="failed"}[5m])) > 0
          unless sum by (cluster, job) (increase(nodetide_passes_total{outcome="done"}[5m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Every pass fails, so nodetide does nothing. Its log says why.

      - alert: NodetideNoLeader
        expr: max by (cluster, job) (nodetide_leader + nodetide_dry_run) == 0 or absent(nodetide_leader)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No nodetide daemon holds the Lease, so nothing is repaired, rolled or woken.

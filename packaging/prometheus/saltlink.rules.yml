# Alerts on the metrics of `saltlink serve`. They hold for a scrape and for node_exporter's textfile alike.
groups:
  - name: saltlink
    rules:
      - alert: SaltMinionDown
        expr: saltlink_minion_running == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.minion }} is not running."

      # The status, and not a finding, keeps the timer running while one fault turns into another.
      - alert: SaltMinionLosesJobs
        expr: saltlink_status{status="critical"} == 1 unless ignoring (status) saltlink_minion_running == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.minion }} is losing jobs; `saltlink check` there tells why."

      # One alert for a master, however many minions see it.
      - alert: SaltMasterSilent
        expr: avg by (master) (saltlink_master_answers) < 0.5
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Most minions get no answer from {{ $labels.master }}."

      - alert: SaltMasterSlow
        expr: quantile by (master) (0.5, saltlink_master_ping_seconds) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.master }} takes more than a second to answer most pings."

      - alert: SaltMinionFlapping
        expr: increase(saltlink_losses_total[30m]) >= 5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.minion }} keeps losing its connection; `saltlink history` there tells why."

      # A guard does the failback that Salt omits over tcp.
      - alert: SaltMinionAtRisk
        expr: |
          saltlink_findings{severity="warning"} > 0 unless (
            saltlink_findings{code="failback-inactive"}
              and on (instance, minion) saltlink_guard_actions_left
              and on (instance, minion) saltlink_minion_info{mode="failover"})
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.minion }} has the finding {{ $labels.code }}."

      - alert: SaltlinkGuardAtLimit
        expr: saltlink_guard_actions_left == 0
        labels: {severity: warning}
        annotations:
          summary: "The guard of {{ $labels.minion }} has used up its actions for the hour."

      - alert: SaltlinkGuardFailed
        expr: sum without (action, outcome) (increase(saltlink_guard_actions_total{outcome=~"failed|unknown"}[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "An action of the guard of {{ $labels.minion }} did not succeed; `saltlink history` there has it."

      - alert: SaltlinkBlind
        expr: saltlink_status{status="unknown"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "saltlink cannot tell how {{ $labels.minion }} is; `saltlink check` there tells why."

      # The timestamp, and not the age, since the age in a textfile stops with its writer.
      - alert: SaltlinkStale
        expr: time() - saltlink_observation_timestamp_seconds > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "saltlink has not looked at {{ $labels.minion }} for minutes."

      - alert: SaltlinkGone
        expr: up == 0 and on (job, instance) last_over_time(saltlink_build_info[1d])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "saltlink's metrics at {{ $labels.instance }} can no longer be scraped."

      - alert: SaltMasterBroken
        expr: saltlink_salt_master_finding{severity="critical"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The master {{ $labels.master }} has the fault {{ $labels.code }}; see `saltlink master check` there."

      - alert: SaltMasterNeedsAttention
        expr: saltlink_salt_master_finding{severity="warning"} == 1 or saltlink_salt_master_status{status="unknown"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The master {{ $labels.master }} needs attention; see `saltlink master check` there."

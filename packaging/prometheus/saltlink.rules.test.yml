# promtool test rules saltlink.rules.test.yml. A check that expects nothing wants the alert silent.
rule_files: [saltlink.rules.yml]

tests:
  - name: a stopped minion is down, and nothing else; a restart is neither
    interval: 1m
    input_series:
      - {series: 'saltlink_minion_running{minion="web01"}', values: 1 0x10}
      - {series: 'saltlink_status{minion="web01",status="critical"}', values: 0 1x10}
      - {series: 'saltlink_minion_running{minion="web02"}', values: 1 0 1x9}
    alert_rule_test:
      - {eval_time: 5m, alertname: SaltMinionDown}
      - eval_time: 6m
        alertname: SaltMinionDown
        exp_alerts:
          - exp_labels: {minion: web01, severity: critical}
            exp_annotations: {summary: "web01 is not running."}
      - {eval_time: 6m, alertname: SaltMinionLosesJobs}

  - name: a deaf minion loses jobs, and a healed one does not
    interval: 1m
    input_series:
      - {series: 'saltlink_minion_running{minion="web01"}', values: 1x5}
      - {series: 'saltlink_status{minion="web01",status="critical"}', values: 0 1x4}
      - {series: 'saltlink_status{minion="web02",status="critical"}', values: 0 1 0x3}
    alert_rule_test:
      - {eval_time: 2m, alertname: SaltMinionLosesJobs}
      - eval_time: 3m
        alertname: SaltMinionLosesJobs
        exp_alerts:
          - exp_labels: {minion: web01, status: critical, severity: critical}
            exp_annotations: {summary: "web01 is losing jobs; `saltlink check` there tells why."}

  - name: a master is silent when most minions say so
    interval: 1m
    input_series:
      - {series: 'saltlink_master_answers{minion="web01",master="m1"}', values: 0x5}
      - {series: 'saltlink_master_answers{minion="web02",master="m1"}', values: 0x5}
      - {series: 'saltlink_master_answers{minion="web03",master="m1"}', values: 1x5}
      - {series: 'saltlink_master_answers{minion="web01",master="m2"}', values: 0x5}
      - {series: 'saltlink_master_answers{minion="web02",master="m2"}', values: 1x5}
      - {series: 'saltlink_master_answers{minion="web03",master="m2"}', values: 1x5}
    alert_rule_test:
      - {eval_time: 1m, alertname: SaltMasterSilent}
      - eval_time: 2m
        alertname: SaltMasterSilent
        exp_alerts:
          - exp_labels: {master: m1, severity: critical}
            exp_annotations: {summary: "Most minions get no answer from m1."}

  - name: a master is slow when most pings are
    interval: 1m
    input_series:
      - {series: 'saltlink_master_ping_seconds{minion="web01",master="m1"}', values: 2x10}
      - {series: 'saltlink_master_ping_seconds{minion="web02",master="m1"}', values: 3x10}
      - {series: 'saltlink_master_ping_seconds{minion="web03",master="m1"}', values: 0.01x10}
      - {series: 'saltlink_master_ping_seconds{minion="web01",master="m2"}', values: 4x10}
      - {series: 'saltlink_master_ping_seconds{minion="web02",master="m2"}', values: 0.01x10}
      - {series: 'saltlink_master_ping_seconds{minion="web03",master="m2"}', values: 0.01x10}
    alert_rule_test:
      - {eval_time: 9m, alertname: SaltMasterSlow}
      - eval_time: 10m
        alertname: SaltMasterSlow
        exp_alerts:
          - exp_labels: {master: m1, severity: warning}
            exp_annotations: {summary: "m1 takes more than a second to answer most pings."}

  - name: repeated losses are flapping, and a restart of saltlink is not
    interval: 1m
    input_series:
      - {series: 'saltlink_losses_total{minion="web01"}', values: 0+2x10}
      - {series: 'saltlink_losses_total{minion="web02"}', values: 40x4 0x2 1x2}
    alert_rule_test:
      - {eval_time: 1m, alertname: SaltMinionFlapping}
      - eval_time: 10m
        alertname: SaltMinionFlapping
        exp_alerts:
          - exp_labels: {minion: web01, severity: warning}
            exp_annotations: {summary: "web01 keeps losing its connection; `saltlink history` there tells why."}

  - name: a lasting warning is a risk, and neither advice nor a failback that the guard does
    interval: 1m
    input_series:
      - {series: 'saltlink_findings{minion="web01",code="dns-failure",severity="warning"}', values: 1x30}
      - {series: 'saltlink_findings{minion="web01",code="keepalive-default",severity="info"}', values: 1x30}
      - {series: 'saltlink_findings{minion="web01",code="failback-inactive",severity="warning"}', values: 1x30}
      - {series: 'saltlink_guard_actions_left{minion="web01"}', values: 6x30}
      - {series: 'saltlink_minion_info{minion="web01",mode="failover"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 29m, alertname: SaltMinionAtRisk}
      - eval_time: 30m
        alertname: SaltMinionAtRisk
        exp_alerts:
          - exp_labels: {minion: web01, code: dns-failure, severity: warning}
            exp_annotations: {summary: "web01 has the finding dns-failure."}

  - name: the guard runs out of actions
    interval: 1m
    input_series:
      - {series: 'saltlink_guard_actions_left{minion="web01"}', values: 2 1 0 1}
    alert_rule_test:
      - {eval_time: 1m, alertname: SaltlinkGuardAtLimit}
      - eval_time: 2m
        alertname: SaltlinkGuardAtLimit
        exp_alerts:
          - exp_labels: {minion: web01, severity: warning}
            exp_annotations: {summary: "The guard of web01 has used up its actions for the hour."}
      - {eval_time: 3m, alertname: SaltlinkGuardAtLimit}

  - name: a failed action counts, and a refused one does not
    interval: 1m
    input_series:
      - {series: 'saltlink_guard_actions_total{minion="web01",action="failover",outcome="failed"}', values: 0 0 1x40}
      - {series: 'saltlink_guard_actions_total{minion="web02",action="failover",outcome="refused"}', values: 0+1x40}
    alert_rule_test:
      - {eval_time: 1m, alertname: SaltlinkGuardFailed}
      - eval_time: 2m
        alertname: SaltlinkGuardFailed
        exp_alerts:
          - exp_labels: {minion: web01, severity: warning}
            exp_annotations: {summary: "An action of the guard of web01 did not succeed; `saltlink history` there has it."}
      - {eval_time: 35m, alertname: SaltlinkGuardFailed}

  - name: saltlink cannot tell
    interval: 1m
    input_series:
      - {series: 'saltlink_status{minion="web01",status="unknown"}', values: 1x10}
      - {series: 'saltlink_status{minion="web02",status="unknown"}', values: 1 0x9}
    alert_rule_test:
      - {eval_time: 9m, alertname: SaltlinkBlind}
      - eval_time: 10m
        alertname: SaltlinkBlind
        exp_alerts:
          - exp_labels: {minion: web01, status: unknown, severity: warning}
            exp_annotations: {summary: "saltlink cannot tell how web01 is; `saltlink check` there tells why."}

  - name: a textfile is left behind
    interval: 1m
    input_series:
      - {series: 'saltlink_observation_timestamp_seconds{minion="web01"}', values: 0x12}
      - {series: 'saltlink_observation_timestamp_seconds{minion="web02"}', values: 0+60x12}
    alert_rule_test:
      - {eval_time: 10m, alertname: SaltlinkStale}
      - eval_time: 11m
        alertname: SaltlinkStale
        exp_alerts:
          - exp_labels: {minion: web01, severity: warning}
            exp_annotations: {summary: "saltlink has not looked at web01 for minutes."}

  - name: a target that had saltlink's metrics is gone, and another is not ours
    interval: 1m
    input_series:
      - {series: 'saltlink_build_info{job="salt",instance="web01:9845"}', values: 1 1 stale}
      - {series: 'up{job="salt",instance="web01:9845"}', values: 1 1 0x20}
      - {series: 'up{job="other",instance="web01:80"}', values: 0x20}
    alert_rule_test:
      - {eval_time: 6m, alertname: SaltlinkGone}
      - eval_time: 20m
        alertname: SaltlinkGone
        exp_alerts:
          - exp_labels: {job: salt, instance: 'web01:9845', severity: warning}
            exp_annotations: {summary: "saltlink's metrics at web01:9845 can no longer be scraped."}

  - name: a master is broken, and another has a warning
    interval: 1m
    input_series:
      - {series: 'saltlink_salt_master_finding{master="m1",code="disk-full",severity="critical"}', values: 1x10}
      - {series: 'saltlink_salt_master_finding{master="m2",code="key-pending",severity="warning"}', values: 1x10}
    alert_rule_test:
      - {eval_time: 1m, alertname: SaltMasterBroken}
      - eval_time: 2m
        alertname: SaltMasterBroken
        exp_alerts:
          - exp_labels: {master: m1, code: disk-full, severity: critical}
            exp_annotations: {summary: "The master m1 has the fault disk-full; see `saltlink master check` there."}
      - {eval_time: 9m, alertname: SaltMasterNeedsAttention}
      - eval_time: 10m
        alertname: SaltMasterNeedsAttention
        exp_alerts:
          - exp_labels: {master: m2, code: key-pending, severity: warning}
            exp_annotations: {summary: "The master m2 needs attention; see `saltlink master check` there."}

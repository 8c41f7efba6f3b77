# promtool test rules alerts.test.yml
# Each alert is silent while its series are healthy, for ten minutes, and fires once they are not.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - interval: 1m
    input_series:
      - {series: 'copyhound_worker_ready{stage="extract"}', values: 1x30}
      - {series: 'copyhound_worker_ready{stage="index"}', values: 1x30}
      - {series: 'copyhound_worker_ready{stage="verify"}', values: 1x9 0x20}
    alert_rule_test:
      - {alertname: CopyhoundWorkerMissing, eval_time: 9m, exp_alerts: []}
      - alertname: CopyhoundWorkerMissing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, stage: verify}
            exp_annotations: {summary: "No verify worker is ready."}

  - interval: 1m
    input_series:
      - {series: 'copyhound_servers_up', values: 1x9 0x20}
    alert_rule_test:
      - {alertname: CopyhoundServersDown, eval_time: 9m, exp_alerts: []}
      - alertname: CopyhoundServersDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "A worker cannot reach Redis or the object store."}

  - interval: 1m
    input_series:
      - {series: 'copyhound_oldest_pending_seconds{stream="uploads"}', values: 1x9 0+60x20}
      - {series: 'copyhound_oldest_pending_seconds{stream="references:bulk"}', values: 9000x30}
    alert_rule_test:
      - {alertname: CopyhoundUploadsWaiting, eval_time: 9m, exp_alerts: []}
      - alertname: CopyhoundUploadsWaiting
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, stream: uploads}
            exp_annotations: {summary: "Work has waited over two minutes in uploads."}

  - interval: 1m
    input_series:
      - {series: 'copyhound_verdict_seconds_bucket{le="5.0"}', values: 0+100x9 900+50x20}
      - {series: 'copyhound_verdict_seconds_bucket{le="10.0"}', values: 0+100x30}
      - {series: 'copyhound_verdict_seconds_bucket{le="+Inf"}', values: 0+100x30}
    alert_rule_test:
      - {alertname: CopyhoundVerdictsSlow, eval_time: 9m, exp_alerts: []}
      - alertname: CopyhoundVerdictsSlow
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "More than 1 verdict in 100 takes over five seconds."}

  - interval: 1m
    input_series:
      - {series: 'copyhound_index_lag{replica="a"}', values: 20x9 5000x20}
    alert_rule_test:
      - {alertname: CopyhoundIndexBehind, eval_time: 9m, exp_alerts: []}
      - alertname: CopyhoundIndexBehind
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, replica: a}
            exp_annotations: {summary: "The replica a is over 1,000 changes behind."}

  - interval: 1m
    input_series:
      - {series: 'copyhound_revision_lag', values: 0x9 3x20}
      - {series: 'copyhound_catalogue_sequence', values: 7x9 10x20}
    alert_rule_test:
      - {alertname: CopyhoundRevisionsBehind, eval_time: 9m, exp_alerts: []}
      - alertname: CopyhoundRevisionsBehind
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Catalogue changes are not reaching past uploads."}

  - interval: 1m
    input_series:
      - {series: 'copyhound_dead_letters_total', values: 4x9 5x20}
      - {series: 'copyhound_dead_letters_waiting', values: 4x9 5x20}
    alert_rule_test:
      - {alertname: CopyhoundDeadLetters, eval_time: 9m, exp_alerts: []}
      - alertname: CopyhoundDeadLetters
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "New dead letters are waiting."}

  - interval: 1m
    input_series:
      - {series: 'copyhound_verdicts_total{verdict="unreadable"}', values: 0+1x9 9+80x20}
      - {series: 'copyhound_verdicts_total{verdict="clear"}', values: 0+100x30}
    alert_rule_test:
      - {alertname: CopyhoundManyUnreadable, eval_time: 9m, exp_alerts: []}
      - alertname: CopyhoundManyUnreadable
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Over a fifth of the verdicts are unreadable."}

  - interval: 1m
    input_series:
      - {series: 'copyhound_reader_oldest_seconds{stream="verdicts",group="shop"}', values: 2x9 1000+60x20}
    alert_rule_test:
      - {alertname: CopyhoundReaderStalled, eval_time: 9m, exp_alerts: []}
      - alertname: CopyhoundReaderStalled
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, stream: verdicts, group: shop}
            exp_annotations: {summary: "The group shop has stopped reading verdicts."}

  - interval: 1m
    input_series:
      - {series: 'copyhound_redis_used_bytes', values: 500x9 750x20}
      - {series: 'copyhound_redis_limit_bytes', values: 1000x30}
    alert_rule_test:
      - {alertname: CopyhoundRedisFilling, eval_time: 9m, exp_alerts: []}
      - alertname: CopyhoundRedisFilling
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Redis uses over 70% of its memory."}

  - interval: 1m
    input_series:
      - {series: 'copyhound_intake_paused', values: 0x9 1x20}
    alert_rule_test:
      - {alertname: CopyhoundIntakePaused, eval_time: 9m, exp_alerts: []}
      - alertname: CopyhoundIntakePaused
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Extract takes no new events."}

  - interval: 1m
    input_series:
      - {series: 'copyhound_redis_durable', values: 1x9 0x20}
    alert_rule_test:
      - {alertname: CopyhoundRedisNotDurable, eval_time: 9m, exp_alerts: []}
      - alertname: CopyhoundRedisNotDurable
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Redis is set up so that a crash can lose work."}

  - interval: 1m
    input_series:
      - {series: 'copyhound_floods', values: 0x9 1x20}
    alert_rule_test:
      - {alertname: CopyhoundReferenceFlood, eval_time: 9m, exp_alerts: []}
      - alertname: CopyhoundReferenceFlood
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "A reference matches implausibly many uploads."}

  # A stage whose workers are gone altogether has no series at all.
  - interval: 1m
    input_series:
      - {series: 'copyhound_worker_ready{stage="extract"}', values: 1x30}
      - {series: 'copyhound_worker_ready{stage="verify"}', values: 1x30}
    alert_rule_test:
      - alertname: CopyhoundWorkerMissing
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, stage: index}
            exp_annotations: {summary: "No index worker is ready."}

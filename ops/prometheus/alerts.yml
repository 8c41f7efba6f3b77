# docs/runbook.md has an entry for each alert, under its name.
groups:
  - name: copyhound
    rules:
      - alert: CopyhoundWorkerMissing
        expr: >-
          max by (stage) (copyhound_worker_ready) == 0
          or absent(copyhound_worker_ready{stage="extract"})
          or absent(copyhound_worker_ready{stage="index"})
          or absent(copyhound_worker_ready{stage="verify"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No {{ $labels.stage }} worker is ready."

      - alert: CopyhoundServersDown
        expr: min(copyhound_servers_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A worker cannot reach Redis or the object store."

      - alert: CopyhoundUploadsWaiting
        expr: max by (stream) (copyhound_oldest_pending_seconds{stream!="references:bulk"}) > 120
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Work has waited over two minutes in {{ $labels.stream }}."

      - alert: CopyhoundVerdictsSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(copyhound_verdict_seconds_bucket[5m]))) > 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "More than 1 verdict in 100 takes over five seconds."

      - alert: CopyhoundIndexBehind
        expr: max by (replica) (copyhound_index_lag) > 1000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The replica {{ $labels.replica }} is over 1,000 changes behind."

      - alert: CopyhoundRevisionsBehind
        expr: >-
          min_over_time(max(copyhound_revision_lag)[10m:1m]) > 0
          and deriv(max(copyhound_catalogue_sequence - copyhound_revision_lag)[10m:1m]) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Catalogue changes are not reaching past uploads."

      - alert: CopyhoundDeadLetters
        expr: max(increase(copyhound_dead_letters_total[30m])) > 0 and max(copyhound_dead_letters_waiting) > 0
        labels: {severity: warning}
        annotations:
          summary: "New dead letters are waiting."

      - alert: CopyhoundManyUnreadable
        expr: >-
          max(rate(copyhound_verdicts_total{verdict="unreadable"}[5m]))
          > 0.2 * sum(max by (verdict) (rate(copyhound_verdicts_total[5m])))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over a fifth of the verdicts are unreadable."

      - alert: CopyhoundReaderStalled
        expr: max by (stream, group) (copyhound_reader_oldest_seconds) > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The group {{ $labels.group }} has stopped reading {{ $labels.stream }}."

      - alert: CopyhoundRedisFilling
        expr: max(copyhound_redis_used_bytes) > 0.7 * max(copyhound_redis_limit_bytes > 0)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Redis uses over 70% of its memory."

      - alert: CopyhoundIntakePaused
        expr: max(copyhound_intake_paused) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Extract takes no new events."

      - alert: CopyhoundRedisNotDurable
        expr: min(copyhound_redis_durable) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Redis is set up so that a crash can lose work."

      - alert: CopyhoundReferenceFlood
        expr: max(copyhound_floods) > 0
        labels: {severity: warning}
        annotations:
          summary: "A reference matches implausibly many uploads."

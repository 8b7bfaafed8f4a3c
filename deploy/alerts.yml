# Every gateway reports the whole cluster, so each rule takes the maximum over them.
groups:
  - name: seaway
    rules:
      - alert: SeawayGatewayDown
        expr: absent(seaway_members)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No gateway is being scraped, so no other alert can fire.
          description: Check the gateway, and the scrape's token.
      - alert: SeawayServiceDown
        expr: max by (cluster, service) (seaway_members) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No {{ $labels.service }} is running.
          description: Start one. Nothing is lost meanwhile.
      - alert: SeawayJobFailed
        expr: max by (cluster, job_name) (seaway_job_state{state="failed"}) == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The job {{ $labels.job_name }} has failed.
          description: The console names the cause and the fix.
      - alert: SeawayJobInTrouble
        expr: max by (cluster, job_name) (seaway_job_problems) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The job {{ $labels.job_name }} has a paused table, or keeps retrying.
          description: The console names the cause and the fix.
      - alert: SeawayCaptureBehind
        expr: max by (cluster) (seaway_largest_lag_seconds{half="capture"}) > 120
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: A source's log is being read late, so the source must keep it.
          description: Check that source, and the capture service.
      - alert: SeawayTargetBehind
        expr: max by (cluster) (seaway_largest_lag_seconds{half="apply"}) > 300
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: A target is more than five minutes behind.
          description: Its changes are safe in the cache. The console's overview says which job it is.
      - alert: SeawaySourceKeepsLog
        expr: max by (cluster, source) (seaway_source_retained_bytes) > 10 * 1024 ^ 3
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: The source {{ $labels.source }} keeps more than 10 GiB of log for Seaway.
          description: Look for a stopped capture or a long transaction, before its disk fills.
      - alert: SeawayCacheNearCap
        expr: >-
          max by (cluster) (seaway_cache_largest_bytes) > 0.8 * max by (cluster) (seaway_cache_cap_bytes > 0)
          and max by (cluster) (seaway_jobs_needing_attention) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A cache is near its cap, and a job may have to be copied again.
          description: Let the job that holds it back catch up, or raise cache_max_bytes.
      - alert: SeawayCheckpointsFailing
        expr: >-
          max by (cluster) (increase(seaway_checkpoint_executor_failures_total[10m])) > 5
          or max by (cluster) (increase(seaway_checkpoint_timeouts_total[10m])) > 5
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Checkpoints time out, or cannot be stored.
          description: The checkpoint service's log has the cause.
      - alert: SeawayRowsSetAside
        expr: max by (cluster, job_name) (seaway_job_rows_set_aside) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The job {{ $labels.job_name }} has set rows aside.
          description: Correct them or the target, then replay them.

# Prometheus rules that name the rank to blame, across nodes. See docs/diagnosing/ranks.md.
#
#   rule_files: [prometheus-ranks.rules.yaml]
#
# They work with pushed or scraped metrics, in either profile, at intervals of 30 s or less.

groups:
  - name: gputap-ranks
    rules:
      # Job and rank are resource attributes, and so are only in target_info.
      - record: rank:gputap_info
        expr: |
          max by (instance, gputap_job_id, k8s_namespace_name, gputap_rank, host_name) (
            target_info{gputap_job_id!="", gputap_rank!=""}
          )
          and on (instance) count_over_time(gputap_collective_launches_total[2m])

      # The table by rank.
      - record: rank:gputap_collectives:count
        expr: |
          rank:gputap_info * on (instance) group_left ()
          sum by (instance) (gputap_collective_launches_total)
      - record: rank:gputap_collectives:rate
        expr: |
          rank:gputap_info * on (instance) group_left ()
          sum by (instance) (rate(gputap_collective_launches_total[2m]))
      - record: rank:gputap_collective_time:share
        expr: |
          rank:gputap_info * on (instance) group_left ()
          max by (instance) (
            rate(gputap_collective_time_seconds_total[2m])
            / rate(gputap_traced_time_seconds_total[2m])
          )
      # Compute that ran beside a collective is left out.
      - record: rank:gputap_compute_time:share
        expr: |
          rank:gputap_info * on (instance) group_left ()
          max by (instance) (
            clamp_min(
              rate(gputap_busy_time_seconds_total[2m])
              - rate(gputap_collective_time_seconds_total[2m]), 0
            ) / rate(gputap_traced_time_seconds_total[2m])
          )
      - record: rank:gputap_launch_age:seconds
        expr: |
          rank:gputap_info * on (instance) group_left ()
          min by (instance) (gputap_launch_age_seconds)

      # Ranks of one role launch as many kernels for each collective.
      - record: rank:gputap_kernels:per_collective
        expr: |
          (rank:gputap_collectives:rate > 0) ^ -1 * on (instance) group_left ()
          sum by (instance) (rate(gputap_kernel_launches_total[2m]))
      - record: rank:gputap_collective_time:share_if_typical
        expr: |
          rank:gputap_collective_time:share
          and abs(
            rank:gputap_kernels:per_collective
            / on (gputap_job_id, k8s_namespace_name) group_left ()
            quantile by (gputap_job_id, k8s_namespace_name) (0.5, rank:gputap_kernels:per_collective)
            - 1
          ) < 0.02

      # A rank that has copied 64 MiB more to the host than twice the least may be checkpointing.
      - record: rank:gputap_downloads:bytes
        expr: |
          rank:gputap_info * on (instance) group_left ()
          sum by (instance) (
            increase(gputap_copy_io_bytes_total{gputap_copy_direction="device_to_host"}[10m])
          )
          or rank:gputap_info * 0
      - record: rank:gputap_checkpointing
        expr: |
          rank:gputap_downloads:bytes > on (gputap_job_id, k8s_namespace_name) group_left ()
          2 * min by (gputap_job_id, k8s_namespace_name) (rank:gputap_downloads:bytes) + 2 ^ 26

      # The victims, with their counts of collectives.
      - record: rank:gputap_stuck:collectives
        expr: |
          rank:gputap_collectives:count
          and on (instance) gputap_finding_severity{gputap_finding_kind="stuck"} > 0
      # A rank past its start-up that is not stuck, and is a few collectives short of the victims.
      - record: rank:gputap_absent:collectives
        expr: |
          (
            rank:gputap_collectives:count > 100
            and rank:gputap_collectives:rate == 0
            and (
              rank:gputap_collectives:count
              / on (gputap_job_id, k8s_namespace_name) group_left ()
              min by (gputap_job_id, k8s_namespace_name) (rank:gputap_stuck:collectives)
            ) >= 0.9 < 1
            and rank:gputap_launch_age:seconds
          )
          unless rank:gputap_stuck:collectives
          unless rank:gputap_checkpointing

      - alert: GpuRankSlow
        expr: |
          (
            quantile by (gputap_job_id, k8s_namespace_name) (
              0.75, rank:gputap_collective_time:share_if_typical
            )
            - on (gputap_job_id, k8s_namespace_name) group_right ()
            rank:gputap_collective_time:share_if_typical
          ) > 0.2
          unless rank:gputap_checkpointing
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            Rank {{ $labels.gputap_rank }} on {{ $labels.host_name }} is slow: the others of
            {{ $labels.gputap_job_id }} wait for it {{ $value | humanizePercentage }} of the time.

      - alert: GpuRankSilent
        expr: rank:gputap_launch_age:seconds >= 60 and rank:gputap_absent:collectives
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: >-
            Rank {{ $labels.gputap_rank }} on {{ $labels.host_name }} launches nothing, while the
            others of {{ $labels.gputap_job_id }} wait for it.

      - alert: GpuRankBehind
        expr: rank:gputap_absent:collectives and rank:gputap_launch_age:seconds < 60
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: >-
            Rank {{ $labels.gputap_rank }} on {{ $labels.host_name }} goes on working, but has not
            joined the collective in which the others of {{ $labels.gputap_job_id }} wait.

      # An ended process's series linger, but its traced time stands still.
      - alert: GpuRankGone
        expr: |
          max by (gputap_job_id, k8s_namespace_name, gputap_rank, host_name) (
            last_over_time(rank:gputap_info[30m])
          )
          and on (gputap_job_id, k8s_namespace_name) rank:gputap_stuck:collectives
          unless on (gputap_job_id, k8s_namespace_name, gputap_rank) (
            target_info and on (instance) (
              rate(gputap_traced_time_seconds_total[2m]) > 0
              or max_over_time(gputap_hook_status{gputap_hook_state!="tracing"}[2m]) == 1
            )
          )
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: >-
            Rank {{ $labels.gputap_rank }} on {{ $labels.host_name }} no longer reports, while the
            others of {{ $labels.gputap_job_id }} wait. It has died, or its node or collector has.

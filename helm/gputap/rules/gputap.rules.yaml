# gputap's alerts, for Prometheus, Mimir or vmalert. See docs/dashboards.md.
#
#   rule_files: [gputap.rules.yaml]
#
# Written by `python -m helm.monitoring`: edit its source, not this file.

groups:
- name: gputap
  rules:
  - alert: GpuProcessStuck
    expr: max by (k8s_namespace_name, workload, node, k8s_pod_name, gputap_job_id, gputap_rank) ((max
      by (instance, hw_id, gputap_finding_kind) (label_replace(last_over_time(gputap_finding_severity{gputap_finding_kind="stuck"}[5m]),
      "instance", "$1", "service_instance_id", "(.+)")) >= 3) * on (instance) group_left (k8s_namespace_name,
      workload, node, k8s_pod_name, gputap_job_id, gputap_rank) topk by (instance) (1, group by (instance,
      k8s_namespace_name, workload, node, k8s_pod_name, gputap_job_id, gputap_rank) (label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(last_over_time(target_info{process_parent_pid!=""}[5m])
      or last_over_time(gputap_hook_status{instance=""}[5m]), "instance", "$1", "service_instance_id",
      "(.+)"), "workload", "$1", "job", "(.+)"), "workload", "$1", "service_name", "(.+)"), "workload",
      "$1", "gputap_workload", "(.+)"), "node", "$1", "host_name", "(.+)"), "node", "$1", "k8s_node_name",
      "(.+)"))))
    for: 0s
    labels:
      severity: critical
      namespace: '{{ $labels.k8s_namespace_name }}'
    annotations:
      summary: '{{ with $labels.k8s_namespace_name }}{{ . }}/{{ end }}{{ or $labels.k8s_pod_name $labels.workload
        }} on {{ $labels.node }} is stuck: its GPU has work, and finishes none.'
      description: The workload dashboard names the kernel. If it is a collective, look for the rank
        that has not joined it. Run `gputap dump` for the last launches before you restart the job.
        If the kernel is merely long, raise stuck_after_s.
  - alert: GpuOutOfMemory
    expr: max by (k8s_namespace_name, workload, node, k8s_pod_name, gputap_job_id, gputap_rank) ((max
      by (instance, hw_id, gputap_finding_kind) (label_replace(last_over_time(gputap_finding_severity{gputap_finding_kind="out_of_memory"}[15m]),
      "instance", "$1", "service_instance_id", "(.+)")) >= 2) * on (instance) group_left (k8s_namespace_name,
      workload, node, k8s_pod_name, gputap_job_id, gputap_rank) topk by (instance) (1, group by (instance,
      k8s_namespace_name, workload, node, k8s_pod_name, gputap_job_id, gputap_rank) (label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(last_over_time(target_info{process_parent_pid!=""}[15m])
      or last_over_time(gputap_hook_status{instance=""}[15m]), "instance", "$1", "service_instance_id",
      "(.+)"), "workload", "$1", "job", "(.+)"), "workload", "$1", "service_name", "(.+)"), "workload",
      "$1", "gputap_workload", "(.+)"), "node", "$1", "host_name", "(.+)"), "node", "$1", "k8s_node_name",
      "(.+)"))))
    for: 1m
    labels:
      severity: warning
      namespace: '{{ $labels.k8s_namespace_name }}'
    annotations:
      summary: '{{ with $labels.k8s_namespace_name }}{{ . }}/{{ end }}{{ or $labels.k8s_pod_name $labels.workload
        }} on {{ $labels.node }} ran out of GPU memory.'
      description: The collector's log says how much was asked for, and who held the rest. Use a smaller
        batch or a larger GPU, or move a neighbour. If memory climbs on the workload dashboard, look
        for a leak.
  - alert: GpuHeldIdle
    expr: max by (k8s_namespace_name, workload, node, k8s_pod_name, gputap_job_id, gputap_rank) ((max
      by (instance, hw_id, gputap_finding_kind) (label_replace(last_over_time(gputap_finding_severity{gputap_finding_kind="idle_holder"}[5m]),
      "instance", "$1", "service_instance_id", "(.+)")) >= 1) * on (instance) group_left (k8s_namespace_name,
      workload, node, k8s_pod_name, gputap_job_id, gputap_rank) topk by (instance) (1, group by (instance,
      k8s_namespace_name, workload, node, k8s_pod_name, gputap_job_id, gputap_rank) (label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(last_over_time(target_info{process_parent_pid!=""}[5m])
      or last_over_time(gputap_hook_status{instance=""}[5m]), "instance", "$1", "service_instance_id",
      "(.+)"), "workload", "$1", "job", "(.+)"), "workload", "$1", "service_name", "(.+)"), "workload",
      "$1", "gputap_workload", "(.+)"), "node", "$1", "host_name", "(.+)"), "node", "$1", "k8s_node_name",
      "(.+)"))))
    for: 20m
    labels:
      severity: info
      namespace: '{{ $labels.k8s_namespace_name }}'
    annotations:
      summary: '{{ with $labels.k8s_namespace_name }}{{ . }}/{{ end }}{{ or $labels.k8s_pod_name $labels.workload
        }} on {{ $labels.node }} holds GPU memory, and launches nothing.'
      description: Unless it is a server that waits for requests, ask its owner to end it or to free
        the memory. The fleet dashboard shows how much it holds.
  - alert: GpuStraggler
    expr: max by (k8s_namespace_name, workload, node, k8s_pod_name, gputap_job_id, gputap_rank) ((max
      by (instance, hw_id, gputap_finding_kind) (label_replace(last_over_time(gputap_finding_severity{gputap_finding_kind="straggler"}[5m]),
      "instance", "$1", "service_instance_id", "(.+)")) >= 2) * on (instance) group_left (k8s_namespace_name,
      workload, node, k8s_pod_name, gputap_job_id, gputap_rank) topk by (instance) (1, group by (instance,
      k8s_namespace_name, workload, node, k8s_pod_name, gputap_job_id, gputap_rank) (label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(last_over_time(target_info{process_parent_pid!=""}[5m])
      or last_over_time(gputap_hook_status{instance=""}[5m]), "instance", "$1", "service_instance_id",
      "(.+)"), "workload", "$1", "job", "(.+)"), "workload", "$1", "service_name", "(.+)"), "workload",
      "$1", "gputap_workload", "(.+)"), "node", "$1", "host_name", "(.+)"), "node", "$1", "k8s_node_name",
      "(.+)"))))
    for: 2m
    labels:
      severity: warning
      namespace: '{{ $labels.k8s_namespace_name }}'
    annotations:
      summary: '{{ with $labels.k8s_namespace_name }}{{ . }}/{{ end }}{{ or $labels.k8s_pod_name $labels.workload
        }} on {{ $labels.node }} holds up its job: the others wait for rank {{ $labels.gputap_rank
        }}.'
      description: The collector's log says whether the rank is slow, silent or behind. Compare it
        with the others on the workload dashboard, and check its GPU's clocks and its input.
  - alert: GputapEventsLost
    expr: sum by (k8s_namespace_name, workload, node, gputap_loss_cause) (((max by (instance, gputap_loss_cause)
      (label_replace(last_over_time(gputap_events_lost_total{gputap_loss_cause!~"span_over_budget|span_sampled_out|unfinished|counters"}[15m])
      or last_over_time(gputap_events_lost{gputap_loss_cause!~"span_over_budget|span_sampled_out|unfinished|counters"}[15m]),
      "instance", "$1", "service_instance_id", "(.+)")) - max by (instance, gputap_loss_cause) (label_replace(last_over_time(gputap_events_lost_total{gputap_loss_cause!~"span_over_budget|span_sampled_out|unfinished|counters"}[1h]
      offset 15m) or last_over_time(gputap_events_lost{gputap_loss_cause!~"span_over_budget|span_sampled_out|unfinished|counters"}[1h]
      offset 15m), "instance", "$1", "service_instance_id", "(.+)")) >= 0 or max by (instance, gputap_loss_cause)
      (label_replace(last_over_time(gputap_events_lost_total{gputap_loss_cause!~"span_over_budget|span_sampled_out|unfinished|counters"}[15m])
      or last_over_time(gputap_events_lost{gputap_loss_cause!~"span_over_budget|span_sampled_out|unfinished|counters"}[15m]),
      "instance", "$1", "service_instance_id", "(.+)")))) * on (instance) group_left (k8s_namespace_name,
      workload, node) topk by (instance) (1, group by (instance, k8s_namespace_name, workload, node)
      (label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(last_over_time(target_info{process_parent_pid!=""}[15m])
      or last_over_time(gputap_hook_status{instance=""}[15m]), "instance", "$1", "service_instance_id",
      "(.+)"), "workload", "$1", "job", "(.+)"), "workload", "$1", "service_name", "(.+)"), "workload",
      "$1", "gputap_workload", "(.+)"), "node", "$1", "host_name", "(.+)"), "node", "$1", "k8s_node_name",
      "(.+)")))) > 0
    for: 0s
    labels:
      severity: warning
      namespace: '{{ $labels.k8s_namespace_name }}'
    annotations:
      summary: gputap lost {{ $value | humanize }} events of {{ with $labels.k8s_namespace_name }}{{
        . }}/{{ end }}{{ or $labels.k8s_pod_name $labels.workload }} on {{ $labels.node }} in 15 minutes
        ({{ $labels.gputap_loss_cause }}).
      description: Counts and bytes are still exact, but times or spans are missing. For ring_full,
        give the collector more CPU, raise segment_mib or go back to the level light. For the causes
        that begin with span, see Delivery on the health dashboard.
- name: gputap-job-ranks
  rules:
  - record: job_rank:gputap_info
    expr: max by (instance, gputap_job_id, k8s_namespace_name, gputap_rank, host_name) ( label_replace(target_info{gputap_job_id!="",
      gputap_rank!=""} or gputap_hook_status{instance="", gputap_job_id!="", gputap_rank!=""}, "instance",
      "$1", "service_instance_id", "(.+)") ) and on (instance) max by (instance, hw_id) (label_replace(count_over_time(gputap_collective_launches_total[3m])
      or count_over_time(gputap_collective_launches[3m]), "instance", "$1", "service_instance_id",
      "(.+)"))
  - record: job_rank:gputap_collectives:count
    expr: job_rank:gputap_info * on (instance) group_left () sum by (instance) (max by (instance,
      hw_id) (label_replace(gputap_collective_launches_total or gputap_collective_launches, "instance",
      "$1", "service_instance_id", "(.+)")))
  - record: job_rank:gputap_collectives:rate
    expr: job_rank:gputap_info * on (instance) group_left () sum by (instance) (max by (instance,
      hw_id) (label_replace(rate(gputap_collective_launches_total[3m]) or rate(gputap_collective_launches[3m]),
      "instance", "$1", "service_instance_id", "(.+)")))
  - record: job_rank:gputap_collective_time:share
    expr: job_rank:gputap_info * on (instance) group_left () max by (instance) ( max by (instance,
      hw_id) (label_replace(rate(gputap_collective_time_seconds_total[3m]) or rate(gputap_collective_time[3m]),
      "instance", "$1", "service_instance_id", "(.+)")) / max by (instance, hw_id) (label_replace(rate(gputap_traced_time_seconds_total[3m])
      or rate(gputap_traced_time[3m]), "instance", "$1", "service_instance_id", "(.+)")) )
  - record: job_rank:gputap_compute_time:share
    expr: job_rank:gputap_info * on (instance) group_left () max by (instance) ( clamp_min( max by
      (instance, hw_id) (label_replace(rate(gputap_busy_time_seconds_total[3m]) or rate(gputap_busy_time[3m]),
      "instance", "$1", "service_instance_id", "(.+)")) - max by (instance, hw_id) (label_replace(rate(gputap_collective_time_seconds_total[3m])
      or rate(gputap_collective_time[3m]), "instance", "$1", "service_instance_id", "(.+)")), 0 )
      / max by (instance, hw_id) (label_replace(rate(gputap_traced_time_seconds_total[3m]) or rate(gputap_traced_time[3m]),
      "instance", "$1", "service_instance_id", "(.+)")) )
  - record: job_rank:gputap_launch_age:seconds
    expr: job_rank:gputap_info * on (instance) group_left () min by (instance) (max by (instance,
      hw_id) (label_replace(gputap_launch_age_seconds or gputap_launch_age, "instance", "$1", "service_instance_id",
      "(.+)")))
  - record: job_rank:gputap_kernels:per_collective
    expr: (job_rank:gputap_collectives:rate > 0) ^ -1 * on (instance) group_left () sum by (instance)
      (max by (instance, hw_id, gputap_kernel_name) (label_replace(rate(gputap_kernel_launches_total[3m])
      or rate(gputap_kernel_launches[3m]), "instance", "$1", "service_instance_id", "(.+)")))
  - record: job_rank:gputap_collective_time:share_if_typical
    expr: job_rank:gputap_collective_time:share and abs( job_rank:gputap_kernels:per_collective /
      on (gputap_job_id, k8s_namespace_name) group_left () quantile by (gputap_job_id, k8s_namespace_name)
      (0.5, job_rank:gputap_kernels:per_collective) - 1 ) < 0.02
  - record: job_rank:gputap_downloads:bytes
    expr: job_rank:gputap_info * on (instance) group_left () sum by (instance) ( max by (instance,
      hw_id, gputap_copy_direction) (label_replace(increase(gputap_copy_io_bytes_total{gputap_copy_direction="device_to_host"}[10m])
      or increase(gputap_copy_io{gputap_copy_direction="device_to_host"}[10m]), "instance", "$1",
      "service_instance_id", "(.+)")) ) or job_rank:gputap_info * 0
  - record: job_rank:gputap_checkpointing
    expr: job_rank:gputap_downloads:bytes > on (gputap_job_id, k8s_namespace_name) group_left () 2
      * min by (gputap_job_id, k8s_namespace_name) (job_rank:gputap_downloads:bytes) + 2 ^ 26
  - record: job_rank:gputap_stuck:collectives
    expr: job_rank:gputap_collectives:count and on (instance) max by (instance, hw_id, gputap_finding_kind)
      (label_replace(gputap_finding_severity{gputap_finding_kind="stuck"}, "instance", "$1", "service_instance_id",
      "(.+)")) > 0
  - record: job_rank:gputap_absent:collectives
    expr: ( job_rank:gputap_collectives:count > 100 and job_rank:gputap_collectives:rate == 0 and
      ( job_rank:gputap_collectives:count / on (gputap_job_id, k8s_namespace_name) group_left () min
      by (gputap_job_id, k8s_namespace_name) (job_rank:gputap_stuck:collectives) ) >= 0.9 < 1 and
      job_rank:gputap_launch_age:seconds ) unless job_rank:gputap_stuck:collectives unless job_rank:gputap_checkpointing
  - alert: GpuRankSlow
    expr: ( quantile by (gputap_job_id, k8s_namespace_name) ( 0.75, job_rank:gputap_collective_time:share_if_typical
      ) - on (gputap_job_id, k8s_namespace_name) group_right () job_rank:gputap_collective_time:share_if_typical
      ) > 0.2 unless job_rank:gputap_checkpointing
    for: 5m
    labels:
      severity: warning
      namespace: '{{ $labels.k8s_namespace_name }}'
    annotations:
      summary: 'Rank {{ $labels.gputap_rank }} on {{ $labels.host_name }} is slow: the others of {{
        $labels.gputap_job_id }} wait for it {{ $value | humanizePercentage }} of the time.'
      description: Compare it with the others on the workload dashboard. Check its GPU's clocks, its
        neighbours and its input.
  - alert: GpuRankSilent
    expr: job_rank:gputap_launch_age:seconds >= 60 and job_rank:gputap_absent:collectives
    for: 1m
    labels:
      severity: critical
      namespace: '{{ $labels.k8s_namespace_name }}'
    annotations:
      summary: Rank {{ $labels.gputap_rank }} on {{ $labels.host_name }} launches nothing, while the
        others of {{ $labels.gputap_job_id }} wait for it.
      description: Its host is blocked. Take a stack trace of that process, not of the others.
  - alert: GpuRankBehind
    expr: job_rank:gputap_absent:collectives and job_rank:gputap_launch_age:seconds < 60
    for: 1m
    labels:
      severity: critical
      namespace: '{{ $labels.k8s_namespace_name }}'
    annotations:
      summary: Rank {{ $labels.gputap_rank }} on {{ $labels.host_name }} goes on working, but has
        not joined the collective in which the others of {{ $labels.gputap_job_id }} wait.
      description: It has taken another path than the others. Look in its log for an evaluation, a
        retry or an uneven batch.
  - alert: GpuRankGone
    expr: max by (gputap_job_id, k8s_namespace_name, gputap_rank, host_name) ( last_over_time(job_rank:gputap_info[30m])
      ) and on (gputap_job_id, k8s_namespace_name) job_rank:gputap_stuck:collectives unless on (gputap_job_id,
      k8s_namespace_name, gputap_rank) ( label_replace(target_info or gputap_hook_status{instance=""},
      "instance", "$1", "service_instance_id", "(.+)") and on (instance) ( max by (instance, hw_id)
      (label_replace(rate(gputap_traced_time_seconds_total[3m]) or rate(gputap_traced_time[3m]), "instance",
      "$1", "service_instance_id", "(.+)")) > 0 or max by (instance, gputap_hook_state) (label_replace(max_over_time(gputap_hook_status{gputap_hook_state!="tracing"}[3m]),
      "instance", "$1", "service_instance_id", "(.+)")) == 1 ) )
    for: 1m
    labels:
      severity: critical
      namespace: '{{ $labels.k8s_namespace_name }}'
    annotations:
      summary: Rank {{ $labels.gputap_rank }} on {{ $labels.host_name }} no longer reports, while
        the others of {{ $labels.gputap_job_id }} wait. It has died, or its node or collector has.
      description: 'Look at that pod or node, and restart the job: the others will wait for ever.'

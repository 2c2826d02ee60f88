"""gputap's metrics and resources, and the figures that more than one page derives from them."""

from helm.monitoring.promql import NOW, RATE, Metric, Resources

_SECONDS, _BYTES, _COUNT = "_seconds_total", "_bytes_total", "_total"
_KERNEL, _CAUSE = "hw_id, gputap_kernel_name", "gputap_loss_cause"

STATUS = Metric("gputap_hook_status", labels="gputap_hook_state")
FINDING = Metric("gputap_finding_severity", labels="hw_id, gputap_finding_kind")
LOST = Metric("gputap_events_lost", _COUNT, _CAUSE)
BUSY = Metric("gputap_busy_time", _SECONDS)
TRACED = Metric("gputap_traced_time", _SECONDS)
UNCERTAIN = Metric("gputap_shared_uncertain_time", _SECONDS)
SYNC = Metric("gputap_sync_time", _SECONDS)
LAUNCHES = Metric("gputap_kernel_launches", _COUNT, _KERNEL)
KERNEL_TIME = Metric("gputap_kernel_time", _SECONDS, _KERNEL)
TIMED = Metric("gputap_kernel_timed", _COUNT)
UNFINISHED = Metric("gputap_kernel_unfinished_age", "_seconds", f"{_KERNEL}, gputap_kernel_certain")
OLDEST_AGE = Metric("gputap_queue_oldest_age", "_seconds")
GRAPHS = Metric("gputap_graph_launches", _COUNT, "hw_id, gputap_graph_id")
GRAPH_TIME = Metric("gputap_graph_time", _SECONDS, "hw_id, gputap_graph_id")
COLLECTIVES = Metric("gputap_collective_launches", _COUNT)
COLLECTIVE_TIME = Metric("gputap_collective_time", _SECONDS)
LAUNCH_AGE = Metric("gputap_launch_age", "_seconds")
COPIED = Metric("gputap_copy_io", _BYTES, "hw_id, gputap_copy_direction")
ALLOCATIONS = Metric("gputap_memory_allocations", _COUNT, "hw_id, error_type")
MEMORY = Metric("gputap_memory_usage", "_bytes").where('gputap_memory_kind="device"')

# The rest come of a budget or a sampler that somebody chose, or of a process's ordinary end.
UNPLANNED_LOSS = LOST.where(f'{_CAUSE}!~"span_over_budget|span_sampled_out|unfinished|counters"')

PROCESSES = Resources((("target_info", 'process_parent_pid!=""'), (STATUS.name, 'instance=""')))

# The hook's states in which a counter stands still, or lags, though the GPU may be at work.
NO_TIMES, NO_KERNELS, NOTHING = "untimed|no_kernels|aside|off", "no_kernels|aside|off", "aside|off"


def seen(series: str, blind: str, window: str = RATE, *matchers: str) -> str:
    """Leaves out the processes that were in one of the states `blind`: they would look idle."""
    states = STATUS.where(f'gputap_hook_state=~"{blind}"', *matchers)
    return f"({series} unless on (instance) {states.most(window)} == 1)"


def share(time: Metric, window: str = RATE) -> str:
    """Of the traced time, for each process and GPU."""
    traced = TRACED.where(*time.matchers).rate(window)
    return seen(f"{time.rate(window)} / ({traced} > 0)", NO_TIMES, window, *time.matchers)


def states(*matchers: str) -> str:
    """1 for each process, with its `gputap_hook_state`."""
    return f"({STATUS.where(*matchers).last(NOW)} == 1)"


NOT_TRACING = 'gputap_hook_state!="tracing"'

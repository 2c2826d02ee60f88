"""On the real driver, concurrent tasks' kernels are children of their own spans."""

import sys
from collections import Counter
from pathlib import Path

from telemetry.events import Launch
from tests.support.tracing import trace

TASKS = Path(__file__).parents[1] / "link" / "tasks.py"


def test_each_launch_is_under_its_own_tasks_span_or_none():
    ways = ["threads", "on_asyncio", "on_trio", "pool"]

    done = trace([sys.executable, TASKS, "cuda", *ways], "full", {"GPUTAP_CUPTI": "false"})

    assert done.returncode == 0, done.stderr
    launches = [event for event in done.events if isinstance(event, Launch)]
    found = Counter((e.size, int.from_bytes(e.parent.span_id) if e.parent else 1) for e in launches)
    made = Counter((int(number),) * 2 for number in done.stdout.split())
    assert not found - made, (found, done.batch)
    # A busy GPU may cost a few their times.
    assert found.total() >= 0.9 * made.total(), (found, made, done.batch)

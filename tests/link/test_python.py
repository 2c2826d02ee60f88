"""The publisher for the official Python SDK."""

import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from telemetry.events import Launch
from tests.support.tracing import trace

HERE = Path(__file__).parent
TASKS = [sys.executable, HERE / "tasks.py"]
SEEN_WAYS = ["threads", "on_asyncio", "on_trio"]
UNSEEN_WAYS = ["on_uvloop", "greenlets", "pool", "many_variables"]


@pytest.mark.parametrize("ways", [SEEN_WAYS, UNSEEN_WAYS, ["unsampled", "fork"]], ids=" ".join)
def test_each_launch_is_under_its_own_tasks_span_or_none(rig, ways):
    done = trace([*TASKS, "stub", *ways], "full", rig.env)

    assert (done.returncode, done.stderr) == (0, "")
    launches = [event for event in done.events if isinstance(event, Launch)]
    found = Counter((e.size, int.from_bytes(e.parent.span_id) if e.parent else 1) for e in launches)
    expected = Counter((int(number),) * 2 for number in done.stdout.split())
    # A launch that is held up on a busy machine gets no time. That is counted.
    lost = sum(sum(batch.lost.values()) for batch in done.batches)
    assert found <= expected
    assert (expected - found).total() == lost < expected.total() / 5
    assert {e.parent.trace_id for e in launches if e.parent} == {bytes(range(1, 17))}


def test_cupti_gives_its_launches_their_parents_too(cupti):
    done = trace([*TASKS, "stub", "on_asyncio"], "full", cupti.env)

    assert any("CUPTI" in note for note in done.batch.notes)
    launches = [event for event in done.events if isinstance(event, Launch)]
    found = Counter((e.size, int.from_bytes(e.parent.span_id) if e.parent else 1) for e in launches)
    assert found == Counter((int(number),) * 2 for number in done.stdout.split())


def test_with_no_hook_the_variable_is_right_for_any_reader():
    subprocess.run([*TASKS, "unaided", *SEEN_WAYS], check=True)


def python(source, **arguments):
    command = [sys.executable, "-c", source]
    return subprocess.run(command, capture_output=True, text=True, check=True, **arguments)


def test_nothing_of_the_collector_is_imported_and_anything_can_still_be_attached():
    done = python(
        "import sys, gputap; gputap.link_spans()\n"
        "from opentelemetry import context\n"
        "context.detach(context.attach(7))\n"
        "print(*sys.modules)"
    )

    assert not {"telemetry", "trio", "cffi", "msgspec"} & set(done.stdout.split())
    assert not done.stderr


def test_without_its_library_it_warns_and_changes_nothing(tmp_path):
    shutil.copytree(HERE.parents[1] / "gputap", tmp_path / "gputap")

    done = python(
        "import asyncio, gputap; gputap.link_spans(); print(asyncio.Handle._run.__module__)",
        cwd=tmp_path,
    )

    assert "GPU work will not be linked to spans" in done.stderr
    assert done.stdout == "asyncio.events\n"


def test_without_opentelemetry_it_warns_and_the_application_runs_on():
    done = python("import sys, gputap; sys.modules['opentelemetry'] = None; gputap.link_spans()")

    assert done.stderr.endswith("install opentelemetry-sdk\n")

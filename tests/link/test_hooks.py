"""Reading anyone's thread context, and choosing the launches that become children."""

import platform
from collections import defaultdict
from pathlib import Path

import pytest

from telemetry.events import Launch
from telemetry.native_hook import SOURCES
from telemetry.native_hook.bindings import c
from tests.amd.support import run
from tests.support.compiler import CORE, compile_c
from tests.support.tracing import trace

HERE = Path(__file__).parent
CLASSIC, DESCRIPTORS = ("gnu", "gnu2") if platform.machine() == "x86_64" else ("trad", "desc")
MODELS = {
    "classic": f"-mtls-dialect={CLASSIC}",
    "descriptors": f"-mtls-dialect={DESCRIPTORS}",
    "static": "-ftls-model=initial-exec",
    "slow": "-DSLOW",
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("link")
    for name, flag in MODELS.items():
        compile_c(folder / f"{name}.so", HERE / "publisher.c", flag, "-shared", "-fPIC")
    sources = [SOURCES / "synth/synth.c", *CORE]
    whole = compile_c(folder / "whole.o", *sources, "-O0", "-r", "-nostdlib", "-Wl,--as-needed")
    compile_c(folder / "launcher", whole, HERE / "launcher.c", "-rdynamic")
    compile_c(folder / "publishing", whole, HERE / "launcher.c", HERE / "publisher.c", "-rdynamic")
    compile_c(folder / "slow_fork", whole, HERE / "slow_fork.c")
    return folder


def launches_of(done):
    assert done.returncode == 0, done.stderr
    return [event for event in done.events if isinstance(event, Launch)]


def parents_of(done):
    return sorted((e.size, e.parent.span_id[0] if e.parent else 0) for e in launches_of(done))


@pytest.mark.parametrize("when", ["early", "late"])
@pytest.mark.parametrize("model", ["classic", "descriptors", "static", "self"])
def test_any_publisher_is_read_even_while_the_loader_is_busy(built, model, when):
    program = [built / "launcher", built / f"{model}.so"]
    if model == "self":
        program = [built / "publishing", model]

    done = trace([*program, when, "records", built / "slow.so"], "full", timeout=20)

    assert parents_of(done) == [(0, 0)] * 5 + [(2, 2), (3, 3)]


def test_no_publisher_is_looked_for_during_a_fork_however_long(built):
    done = trace([built / "slow_fork"])

    assert (done.returncode, done.batch.level) == (0, "light")


@pytest.mark.parametrize("route", ["1", "doorbell"])
def test_a_packet_has_the_span_that_wrote_it_and_not_the_one_that_sent_it(built, route):
    settings = {"ROCM_SIM_PRELOAD": str(built / "classic.so"), "GPUTAP_HSA_INTERCEPT": route}

    done = run("hsa-span-client shared-queue", **settings).result

    assert parents_of(done) == [(1, 0), (2, 2), (2, 2), (3, 3), (4, 4), (5, 5), (5, 5)]


def requests(built, level, count, launches, pause_ms):
    arguments = ["self", "early", "requests", count, launches, pause_ms]
    done = trace([built / "publishing", *arguments], level, depth="slowest")
    children = defaultdict(list)
    for launch in launches_of(done):
        if launch.parent:
            assert launch.parent.span_id[0] == launch.size
            children[launch.size].append(launch)
    return done, children


def test_a_span_has_so_many_children_and_says_that_there_was_more(built):
    done, children = requests(built, "full", 2, 400, 0)

    assert [len(own) for own in children.values()] == [c.GT_MAX_CHILDREN] * 2
    assert {(own[0].parent.launches, own[0].parent.partial) for own in children.values()} == {
        (599, True)
    }
    assert sum(work.timed for work in done.gpu.kernels.values()) == 2 * 599


def test_at_light_every_request_has_children_and_the_estimates_stay_true(built):
    done, children = requests(built, "light", 100, 2000, 10)

    later = [children[number] for number in range(50, 101)]
    assert all(own[0].parent.partial for own in later)
    assert sum(any(child.name == "slow" for child in own) for own in later) > len(later) / 2
    usual = done.gpu.kernels["usual"]
    assert usual.timed < usual.launches / 10
    assert usual.time_ns == pytest.approx(100 * (1000 + 1999 * 10), rel=0.05)


def test_at_light_many_requests_do_not_buy_more_samples(built):
    done, _ = requests(built, "light", 15_000, 1, 0)

    # A quarter of 1%, at 10 us each; twice that in a burst; and both reserves, of 2 s and 1 s.
    allowed = 250 * (2 * (done.batch.lifetime_ns / 1e9 + 0.1) + 3) + 100
    assert done.gpu.kernels["usual"].timed < allowed

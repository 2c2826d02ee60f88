"""Programs that must come to no harm. Each check returns what it saw, or raises ProgramError."""

import random
from contextlib import closing
from functools import partial

from benchmarks.gpu.hook import Hook
from benchmarks.gpu.rig import python

LEVELS = ("off", "light", "full")
LEVEL_CHANGES = 100


def _require(program, condition, otherwise):
    if not condition:
        raise program.failure(otherwise)


def _check_hook(hook):
    """A hook that stood aside would pass every check. Returns its reading."""
    reading = hook.read()
    _require(hook.program, reading.state == "tracing", f"is {reading.state}: {reading.reason}")
    _require(hook.program, hook.launches_and_timed()[1], "had no launch timed")
    return reading


def level_changes(rig, scenario, level):
    program = rig.start(f"{scenario} at {level}", python("hazards", "stressed", scenario), level)
    program.answer(rig.patience_s)
    with closing(Hook(rig, program)) as hook:
        if level == "full":
            hook.require_cupti()
        for _ in range(LEVEL_CHANGES):
            level = random.choice([each for each in LEVELS if each != level])
            hook.switch(level)
        program.tell("stop")
        steps = program.answer(30)
        _require(program, steps, "made no step")
        _check_hook(hook)
    program.finish()
    return f"{steps:,} steps, all correct"


def mishaps(rig, level):
    program = rig.start(f"mishaps at {level}", python("hazards", "mishaps"), level)
    program.answer(rig.patience_s)
    with closing(Hook(rig, program)) as hook:
        if level == "full":
            hook.require_cupti()
        memories = [each for device in _check_hook(hook).devices for each in device.memory.values()]
    failures = sum(memory.failures.get("out_of_memory", 0) for memory in memories)
    _require(program, failures, "had no failed allocation counted")
    program.finish(60)
    return "correct results, and exit status 0"


def beside_the_profiler(rig):
    command = python("hazards", "profiled")
    programs = [rig.start(f"profiled at {level}", command, level) for level in (None, "light")]
    alone, traced = (program.answer(rig.patience_s) for program in programs)
    with closing(Hook(rig, programs[1])) as hook:
        _check_hook(hook)
    for program in programs:
        program.finish()
    differing = sorted(alone.items() ^ traced.items())
    _require(programs[1], alone and not differing, f"differs from alone in {differing[:6]}")
    return f"{sum(alone.values()):,} launches of {len(alone)} kernels, both times"


CHECKS = {
    **{
        f"`stress.py {scenario}`, {LEVEL_CHANGES} changes of level, {how}": partial(
            level_changes, scenario=scenario, level=level
        )
        for level, how in (("light", "by events"), ("full", "with CUPTI"))
        for scenario in ("threads", "capture")
    },
    **{
        f"Forked data loader, out of memory, exit with work in flight, at `{level}`": partial(
            mishaps, level=level
        )
        for level in ("light", "full")
    },
    "`torch.profiler` at `light`, and alone": beside_the_profiler,
}


def measure(report, rig):
    def row(what):
        return what, CHECKS[what](rig), report.verdict(True)

    rows = report.side_by_side({what: partial(row, what) for what in CHECKS})
    report.table(("Safety", "Seen", "Unharmed"), rows)

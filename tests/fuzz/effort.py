"""How long each fuzzer runs: a few seeded trials, or for FUZZ_SECONDS with new seeds."""

import os
import random
import time
import traceback
from itertools import count

import pytest

SECONDS = int(os.environ.get("FUZZ_SECONDS", 0))
FIRST_SEED = int(os.environ.get("FUZZ_SEED", random.randrange(1, 10**9) if SECONDS else 1))

_FRAMES_SHOWN = 4


def fuzz(trial, *, quick):
    """Gives `trial` a seeded Random each time, and reports each place that it failed at once."""
    deadline, faults = time.monotonic() + SECONDS, {}
    for seed in count(FIRST_SEED):
        if time.monotonic() > deadline if SECONDS else seed == FIRST_SEED + quick:
            break
        try:
            trial(random.Random(seed))
        except Exception as error:
            for each in _leaves(error):
                frames = traceback.format_tb(each.__traceback__, -_FRAMES_SHOWN)
                report = f"With FUZZ_SEED={seed}: {each!r:.500}\n{''.join(frames)}"
                faults.setdefault(frames[-1], report)
    print(f"{seed - FIRST_SEED} trials")
    if faults:
        pytest.fail("\n".join(faults.values()), pytrace=False)


def _leaves(error):
    if not isinstance(error, ExceptionGroup):
        return [error]
    return [leaf for each in error.exceptions for leaf in _leaves(each)]

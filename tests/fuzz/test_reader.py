"""The native reader, under libFuzzer with ASan and UBSan."""

import os
import random
import struct
import subprocess
from pathlib import Path

from telemetry.native_hook import SOURCES
from tests.fuzz import effort, segments
from tests.fuzz.mutation import odd_number
from tests.support.compiler import compile_c

_FLAGS = [
    *("-O1", "-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"),
    "-fsanitize-coverage=trace-loads",
    *("-Dmmap=guarded_mmap", "-Dmunmap=guarded_munmap", "-Dclock_gettime=fixed_clock"),
    *os.environ.get("FUZZ_CFLAGS", "").split(),
]
_STEP = struct.Struct("<BBBBHHQ")
_ACTIONS = 6


def random_script(rng):
    return b"".join(
        _STEP.pack(
            rng.randrange(_ACTIONS),
            *rng.randbytes(3),
            *(rng.getrandbits(rng.choice([4, 8, 16])) for _ in range(2)),
            odd_number(rng, 3),
        )
        for _ in range(rng.choice([4, 16]))
    )


def test_the_reader_keeps_its_promises_whatever_a_segment_holds_or_becomes(
    tmp_path, sound_segments
):
    sources = [*Path(__file__).parent.glob("*.c"), *SOURCES.glob("reader/*.c")]
    fuzzer = compile_c(tmp_path / "fuzzer", *_FLAGS, *sources, compiler="clang", package="clang")
    every = sound_segments + (segments.of_earlier_releases() if effort.SECONDS else [])
    seconds = -(-effort.SECONDS // len(every))
    length = f"-max_total_time={seconds}" if seconds else "-runs=500"

    for number, contents in enumerate(every):
        rng, corpus = random.Random(effort.FIRST_SEED), tmp_path / f"corpus-{number}"
        corpus.mkdir()
        for n in range(200):
            (corpus / str(n)).write_bytes(random_script(rng))
        (segment := tmp_path / f"{number}.seg").write_bytes(contents)
        result = subprocess.run(
            [fuzzer, f"-seed={effort.FIRST_SEED}", length, "-timeout=60", "-verbosity=0", corpus],
            env=os.environ | {"FUZZ_SEGMENT": str(segment)},
            cwd=tmp_path,
            stderr=subprocess.PIPE,
            text=True,
        )
        again = f"To repeat it: FUZZ_SEGMENT={segment} {fuzzer} {tmp_path}/crash-*"
        assert result.returncode == 0, f"{result.stderr[-5000:]}\n{again}"

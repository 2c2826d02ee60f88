import json
import os
import subprocess
from pathlib import Path

import pytest

from telemetry.native_hook import SOURCES
from tests.support.compiler import CORE, compile_c

READER = [path for path in (SOURCES / "reader").glob("*.c") if path.name != "mapping.c"]


def stress(folder, *flags, core=CORE):
    program = compile_c(
        folder / "stress", Path(__file__).with_name("stress.c"), *core, *READER, "-O0", *flags
    )
    environment = os.environ | {
        "GPUTAP_DIR": str(folder),
        "GPUTAP_LEVEL": "full",
        "GPUTAP_SEGMENT_MIB": "1",
        "TSAN_OPTIONS": "halt_on_error=1",
    }
    return subprocess.run([program], env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("sanitizer", ["thread", "address,undefined"])
def test_eight_threads_race_with_nothing_and_every_record_is_accounted_for(tmp_path, sanitizer):
    result = stress(tmp_path, f"-fsanitize={sanitizer}", "-fno-sanitize-recover=all")

    assert (result.returncode, result.stderr) == (0, "")
    counts = json.loads(result.stdout)
    assert counts["made"] == counts["counted"] == counts["received"] + counts["dropped"]
    assert counts["received"] > 2 * counts["capacity"], "the ring should have wrapped"
    assert counts["invalid"] == counts["live_bytes"] == 0


@pytest.mark.slow
def test_the_stress_does_show_a_ring_that_lacks_its_release_stores(tmp_path):
    ring = (SOURCES / "core/ring.c").read_text()
    assert "gt_store_release(&lane->head" in ring
    (tmp_path / "weakened.c").write_text(ring.replace("gt_store_release", "gt_store"))
    core = [tmp_path / "weakened.c" if path.name == "ring.c" else path for path in CORE]

    assert "data race" in stress(tmp_path, "-fsanitize=thread", core=core).stderr

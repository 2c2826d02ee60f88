"""Takes each safeguard out of a copy of the tree, and checks that its test then fails."""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from xml.etree import ElementTree

from tests.safeguards.table import ROOT, SAFEGUARDS

# Without its safeguard, a test may hang.
TIMEOUT_S = 60
PRODUCER_OF_SUITE = {"amd": "hsa", "nvidia": "cuda"}


def outcome(tree, test):
    """Whether it passed, or else how it did not: "failure", "error" or "skipped"; and why."""
    report = tree / "report.xml"
    report.unlink(missing_ok=True)
    command = [sys.executable, "-m", "pytest", "-x", f"--timeout={TIMEOUT_S}", test]
    with subprocess.Popen(
        [*command, f"--junit-xml={report}"],
        cwd=tree,
        env=os.environ | {"PYTHONPATH": str(tree), "PYTHONDONTWRITEBYTECODE": ""},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        process_group=0,
    ) as pytest:
        try:
            pytest.wait()
        finally:
            with suppress(ProcessLookupError):  # Whatever a hung test has left.
                os.killpg(pytest.pid, signal.SIGKILL)
    if pytest.returncode not in (0, 1) or not report.exists():
        return "error", f"pytest ended with status {pytest.returncode}"
    for kind in ("failure", "error", "skipped"):
        for element in ElementTree.parse(report).iter(kind):
            return kind, element.get("message").partition("\n")[0][:200]
    return "passed", ""


def library_to_rebuild(safeguard):
    path = Path(safeguard.file)
    if path.suffix not in (".c", ".h"):
        return None
    folder, suite = path.parts[2], Path(safeguard.test).parts[1]
    return PRODUCER_OF_SUITE.get(suite, "synth") if folder == "core" else folder


@contextmanager
def removed(safeguard, tree):
    source, library = tree / safeguard.file, library_to_rebuild(safeguard)
    built = tree.glob(f"telemetry/native_hook/lib/libgputap_{library}.so")
    originals = {path: path.read_bytes() for path in (source, *built)}
    source.write_text(safeguard.source_without_it(tree))
    try:
        if library:
            subprocess.run([sys.executable, tree / "hatch_build.py", library], check=True)
        yield
    finally:
        for path, contents in originals.items():
            path.write_bytes(contents)


def is_guarded(safeguard, tree, sound_tests):
    if safeguard.test not in sound_tests:
        result, why = outcome(tree, safeguard.test)
        if result != "passed":
            return False, f"its test does not pass as things are ({result}): {why}"
        sound_tests.add(safeguard.test)
    try:
        with removed(safeguard, tree):
            result, why = outcome(tree, safeguard.test)
    except subprocess.CalledProcessError:
        return False, "the patched source does not compile"
    return result == "failure", why or f"{safeguard.test} passes without it"


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.safeguards", description=__doc__)
    parser.add_argument("words", nargs="*", help="only those whose entry has one of these")
    words = parser.parse_args().words or [""]
    chosen = [each for each in SAFEGUARDS if any(word in str(each) for word in words)]
    if not chosen:
        parser.error("no safeguard has any of those words")
    guarded, sound_tests = 0, set()
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o755)  # Some tests run as other users.
        tree = shutil.copytree(ROOT, Path(scratch, "tree"), ignore=shutil.ignore_patterns(".*"))
        for each in chosen:
            is_good, why = is_guarded(each, tree, sound_tests)
            guarded += is_good
            print(f"{'ok  ' if is_good else 'FAIL'} {each.situation}: {each.does}")
            print(f"     {why}", flush=True)
    print(f"{guarded} of {len(chosen)} safeguards have a test that fails without them")
    return guarded < len(chosen)


if __name__ == "__main__":
    sys.exit(main())

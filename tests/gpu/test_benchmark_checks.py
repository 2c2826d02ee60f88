"""The parts of `python -m benchmarks.gpu` that are plain pass or fail."""

import shutil
from importlib.util import find_spec

import pytest

from benchmarks.gpu import counts, safety, toolkit
from benchmarks.gpu.rig import Rig

MODULES = {"jax": "jax", "cupy": "cupy", "triton": "triton", "legacy": None, "per-thread": None}


def needs(module):
    if module and not find_spec(module):
        pytest.skip(f"needs {module}")


@pytest.fixture
def rig():
    with Rig() as rig:
        yield rig


@pytest.mark.parametrize("program", counts.PROGRAMS)
def test_counts_are_those_of_cupti(rig, program):
    needs(MODULES.get(program, "torch"))
    if not shutil.which("nvcc"):
        pytest.skip("needs nvcc, from the CUDA toolkit")
    *_, differences = counts.count(rig, program, toolkit.build_reference(rig))
    assert differences == []


@pytest.mark.parametrize("check", safety.CHECKS)
def test_a_program_is_not_harmed(rig, check):
    needs("torch")
    safety.CHECKS[check](rig)

"""The stub CUPTI, over the stub driver."""

from tests.nvidia.rig import HERE, Rig, compile_c

LASTING_COST = "graph launches stay slower until the process ends"


def add_stub_cupti(driver, folder):
    rig = Rig(driver.library.parent)
    rig.cupti = compile_c(
        folder / "libcupti.so.13",
        *sorted((HERE / "cupti_stub").glob("*.c")),
        *("-shared", "-fPIC", "-fvisibility=hidden", "-Wl,-Bsymbolic,-soname,libcupti.so.13"),
        driver.library,
    )
    rig.env |= {"LD_LIBRARY_PATH": f"{folder}:{rig.env['LD_LIBRARY_PATH']}", "GPUTAP_CUPTI": ""}
    return rig


def timed(works):
    """For each name: its launches, how many were timed, and their time."""
    return {name: (work.launches, work.timed, work.time_ns) for name, work in works.items()}

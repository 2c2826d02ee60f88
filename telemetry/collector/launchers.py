"""A process's job and rank, from the variables of the launcher that started it."""

import re
from collections.abc import Mapping

from telemetry.names import exportable

Variables = Mapping[bytes, bytes]

_LONGEST_ID = 200
_LOOPBACK = re.compile(rb"localhost|127\.[\d.]+|0\.0\.0\.0|\[?::1?\]?")

# Launchers nest, and the innermost comes first.
_RANK_VARIABLES = (
    b"RANK",
    b"OMPI_COMM_WORLD_RANK",
    b"PMI_RANK",
    b"SLURM_PROCID",
    b"PET_NODE_RANK",
    b"JOB_COMPLETION_INDEX",
)


def job_and_rank(variables: Variables, host: bytes, parent_pid: int) -> dict[str, str | int]:
    """As resource attributes. A process with no rank has no job."""
    ranks = (variables.get(name, b"") for name in _RANK_VARIABLES)
    if not (rank := next((each for each in ranks if each.isdigit() and len(each) < 10), None)):
        return {}
    job = (
        _rendezvous(variables, host)
        or _open_mpi(variables)
        or _slurm(variables)
        or variables.get(b"PBS_JOBID")
        or _indexed_job(variables, host)
        # MPICH names no job, but on each node one process starts all of its ranks.
        or b"%s/%d" % (host, parent_pid)
    )
    return {"gputap.rank": int(rank), "gputap.job.id": exportable(job[-_LONGEST_ID:])}


def slurm_task(variables: Variables) -> dict[bytes, bytes]:
    """Those that name a task of srun's; or none."""
    names = (b"SLURM_JOB_ID", b"SLURM_STEP_ID", b"SLURM_PROCID")
    found = {name: variables.get(name, b"") for name in names}
    return found if all(value.isdigit() for value in found.values()) else {}


def _rendezvous(variables: Variables, host: bytes) -> bytes:
    """torchrun's id is "none" unless given, and is often copied. But no two live jobs meet at one
    address.
    """
    run = variables.get(b"TORCHELASTIC_RUN_ID", b"")
    address, port = variables.get(b"MASTER_ADDR"), variables.get(b"MASTER_PORT")
    parts = [run] if run not in (b"", b"none") else []
    if address and port:
        parts.append(b"%s:%s" % (host if _LOOPBACK.fullmatch(address) else address, port))
    return b"@".join(parts)


def _open_mpi(variables: Variables) -> bytes:
    if b"OMPI_COMM_WORLD_RANK" not in variables:
        return b""
    return variables.get(b"PMIX_NAMESPACE") or variables.get(b"OMPI_MCA_ess_base_jobid", b"")


def _slurm(variables: Variables) -> bytes:
    job, step = variables.get(b"SLURM_JOB_ID", b""), variables.get(b"SLURM_STEP_ID")
    return b"%s.%s" % (job, step) if job and step else job


def _indexed_job(variables: Variables, host: bytes) -> bytes:
    """Kubernetes names such a pod's host after its job and index."""
    name, _, index = host.partition(b".")[0].rpartition(b"-")
    return name if index == variables.get(b"JOB_COMPLETION_INDEX") else b""

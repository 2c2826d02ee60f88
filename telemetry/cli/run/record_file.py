"""The recording that `--record` names, or that a container under srun makes unasked."""

import logging
import os
from collections.abc import Sequence

from gputap import __version__
from telemetry.collector.launchers import slurm_task
from telemetry.config import Settings
from telemetry.errors import SettingsError
from telemetry.exporters.recording.claim import expand_name
from telemetry.exporters.recording.recorder import Recorder
from telemetry.inject.apptainer import starts_container

# A home's quota does not show as a full disk, and the job needs it more than we do.
_MIB_OF_A_TASK, _MIB_OF_A_STEP = 64, 512


def recorder_for(
    pattern: str | None, command: Sequence[str], title: str, settings: Settings
) -> Recorder | None:
    """Raises SettingsError, but never over a recording that nobody asked for."""
    if pattern is not None:
        return Recorder(expand_name(pattern), title, __version__)
    task = slurm_task(os.environb)
    has_backend = settings.metrics or settings.traces or settings.logs
    is_interactive = "SLURM_PTY_PORT" in os.environ
    if not task or has_backend or is_interactive or settings.enabled is False:
        return None
    if not starts_container(command):  # Such jobs have never had files left in their directory.
        return None
    job, step = task[b"SLURM_JOB_ID"].decode(), task[b"SLURM_STEP_ID"].decode()
    name = expand_name(f"gputap-{job}.{step}-%h-%p.gputap")
    try:
        return Recorder(name, title, __version__, _share_of_a_task_mib() << 20)
    except SettingsError as error:
        logging.getLogger("gputap").warning("not recording: %s", error)
        return None


def _share_of_a_task_mib() -> int:
    tasks = os.environb.get(b"SLURM_STEP_NUM_TASKS", b"")
    share = _MIB_OF_A_STEP // max(int(tasks[:9]), 1) if tasks.isdigit() else _MIB_OF_A_TASK
    return max(1, min(share, _MIB_OF_A_TASK))

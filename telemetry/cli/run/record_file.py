"""The recording that `--record` names, or that a task of srun's makes unasked."""

import logging
import os

from gputap import __version__
from telemetry.collector.launchers import slurm_task
from telemetry.config import Settings
from telemetry.errors import SettingsError
from telemetry.exporters.recording.claim import expand_name
from telemetry.exporters.recording.recorder import Recorder

# A home's quota does not show as a full disk, and the job needs it more than we do.
_UNASKED_MOST_BYTES = 64 << 20


def recorder_for(pattern: str | None, title: str, settings: Settings) -> Recorder | None:
    """Raises SettingsError, but never over a recording that nobody asked for."""
    if pattern is not None:
        return Recorder(expand_name(pattern), title, __version__)
    task = slurm_task(os.environb)
    has_backend = settings.metrics or settings.traces or settings.logs
    is_interactive = "SLURM_PTY_PORT" in os.environ
    if not task or has_backend or is_interactive or settings.enabled is False:
        return None
    job, step = task[b"SLURM_JOB_ID"].decode(), task[b"SLURM_STEP_ID"].decode()
    name = expand_name(f"gputap-{job}.{step}-%h-%p.gputap")
    try:
        return Recorder(name, title, __version__, _UNASKED_MOST_BYTES)
    except SettingsError as error:
        logging.getLogger("gputap").warning("not recording: %s", error)
        return None

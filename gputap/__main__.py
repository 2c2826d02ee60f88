"""The `gputap` command."""

import gc
import sys
from pathlib import Path


def main() -> int:
    # The application being traced often has a `telemetry` of its own on PYTHONPATH.
    sys.path.insert(0, str(Path(__file__).parent.parent))
    import telemetry  # noqa: F401

    del sys.path[0]
    from telemetry.cli.main import run_command_line

    status = run_command_line(sys.argv[1:])
    gc.freeze()  # Or Python takes every module apart, which is an eighth of a short command.
    return status


if __name__ == "__main__":
    sys.exit(main())

"""`python -m telemetry.cli.pod ROLE ...` calls `main(arguments)` in the module of that name."""

import logging
import sys
from importlib import import_module

from telemetry.cli.main import log_to_standard_error
from telemetry.errors import GputapError

ROLES = ("webhook", "deliver", "sidecar", "nri")


def main(argv: list[str]) -> int:
    log = log_to_standard_error()
    log.setLevel(logging.INFO)
    try:
        if not argv or argv[0] not in ROLES:
            raise GputapError(
                f"name one of {', '.join(ROLES)}; if the chart did, use the image of its release"
            )
        status: int = import_module(f"telemetry.cli.pod.{argv[0]}").main(argv[1:])
    except GputapError as error:
        log.error("%s", error)
        return error.exit_status
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

"""Hands over to the command's own module, and turns its errors into a line and a status."""

import logging
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from telemetry.cli.parser import build_parser
from telemetry.errors import GputapError
from telemetry.names import printable


class _OneLine(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"gputap: {printable(os.fsencode(record.getMessage()))}"


def log_to_standard_error() -> logging.Logger:
    handler = logging.StreamHandler()
    handler.setFormatter(_OneLine())
    logging.getLogger().addHandler(handler)
    logging.raiseExceptions = False  # Standard error may be closed.
    return logging.getLogger("gputap")


def run_command_line(argv: Sequence[str]) -> int:
    log = log_to_standard_error()
    try:
        parser = build_parser()
        arguments = parser.parse_args(argv)
        if arguments.name is None:
            parser.print_help()
            return 0
        # Imported by name, so that no command pays for what another needs.
        module = import_module(f"telemetry.cli.{arguments.name.replace('-', '_')}")
        status: int = module.main(arguments)
        if sys.stdout:
            sys.stdout.flush()
    except GputapError as error:
        log.error("%s", error)
        return error.exit_status
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except OSError as error:
        # Or Python would fail again as it flushes standard output at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        if isinstance(error, BrokenPipeError):
            return 128 + signal.SIGPIPE
        log.error("%s: %s", error.filename or "cannot go on", error.strerror)
        return 1
    return status

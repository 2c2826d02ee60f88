"""The command, made to give up soon on a collector that a test has suspended."""

import sys

_PROGRAM = """
from gputap.__main__ import main
from telemetry.collector import station

assert station._PATIENCE_S
station._PATIENCE_S = 0.1
raise SystemExit(main())
"""
IMPATIENT = [sys.executable, "-c", _PROGRAM]

"""The outcome of one check."""

from typing import Literal, NamedTuple

# "note" is neither good nor bad, as having no GPU; "warn" works, but less well than it could.
Outcome = Literal["ok", "note", "warn", "FAIL"]


class Check(NamedTuple):
    outcome: Outcome
    text: str
    fix: str = ""

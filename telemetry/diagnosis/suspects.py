"""How a finding names the launches that it suspects."""

from telemetry.events import A_COPY, A_FILL, Batch
from telemetry.findings import Evidence
from telemetry.flight import Suspects
from telemetry.names.short import short_name
from telemetry.pace.ranks import rank_of

_NAME_WIDTH = 60


def listed(suspects: Suspects) -> str:
    """Such as "a, b or another". There must be a name."""
    names = [_in_words(name) for name in suspects.names]
    *first, last = names if suspects.complete else [*names, "another"]
    return f"{', '.join(first)} or {last}" if first else last


def _in_words(name: str) -> str:
    return f"a {name}" if name in (A_COPY, A_FILL) else short_name(name, _NAME_WIDTH)


def evidence_of(suspects: Suspects) -> Evidence:
    if not suspects.names:
        return {}
    return {
        "gputap.suspect.names": "\n".join(suspects.names),
        "gputap.suspect.certain": suspects.certain,
        "gputap.suspect.launches": suspects.launches,
    }


def subject(batch: Batch) -> str:
    rank = rank_of(batch.process)
    return "The process" if rank is None else f"Rank {rank}"

"""Checks each endpoint that is set, and no other, with an empty export."""

from pathlib import Path

import trio
from msgspec.structs import replace

from telemetry.cli.doctor.check import Check
from telemetry.cli.doctor.directory import check_spool
from telemetry.config import Settings, Target


def check_endpoints(settings: Settings | None, timeout_s: float) -> list[Check]:
    """`settings` is None if they could not be read."""
    if settings is None:
        return [Check("note", "Not checked, since the settings are wrong.")]
    spans = settings.traces if settings.exports_spans else None
    signals = {"metrics": settings.metrics, "spans": spans, "logs": settings.logs}
    if targets := {signal: target for signal, target in signals.items() if target}:
        spool = [check_spool(Path(settings.spool_dir))] if spans and settings.spool_dir else []
        return trio.run(_check_all, targets, timeout_s) + spool
    hint = "To export, set OTEL_EXPORTER_OTLP_ENDPOINT, or give 'gputap collect' --listen."
    return [
        Check("note", "No endpoint is set, so nothing is sent.", "" if settings.listen else hint)
    ]


async def _check_all(targets: dict[str, Target], timeout_s: float) -> list[Check]:
    from telemetry.exporters.otlp.trial import Trial, try_empty_export  # Slow to import.

    trials: dict[str, Trial] = {}

    async def attempt(signal: str, target: Target) -> None:
        bounded = replace(target, timeout_s=min(target.timeout_s, timeout_s))
        trials[signal] = await try_empty_export(signal, bounded)

    async with trio.open_nursery() as nursery:
        for signal, target in targets.items():
            nursery.start_soon(attempt, signal, target)

    alike: dict[tuple[str, Trial], list[str]] = {}
    for signal, target in targets.items():
        alike.setdefault((f"{target.origin} ({target.protocol})", trials[signal]), []).append(
            signal
        )
    checks = []
    for (place, trial), signals in alike.items():
        place += f", through the proxy {trial.proxy}," if trial.proxy else ""
        what = " and ".join(filter(None, (", ".join(signals[:-1]), signals[-1])))
        if not trial.cause:
            checks.append(Check("ok", f"{place} takes {what}."))
        elif all(targets[signal].implied for signal in signals):
            text = f"{place} takes no logs ({trial.cause}), so findings go there only as metrics."
            checks.append(Check("note", text))
        elif trial.may_want_data:
            text = f"{place} is reached, but refuses an empty export of {what}: {trial.cause}."
            checks.append(Check("warn", text, "try it with data: gputap demo."))
        else:
            text = f"{place} does not take {what}: {trial.cause}."
            checks.append(Check("FAIL", text, f"{trial.remedy}."))
    return checks

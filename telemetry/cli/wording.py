"""Numbers and outcomes, as people read them."""

from collections.abc import Iterator

from telemetry.events import Delivery, Untraced

ESTIMATED = "~"
AT_LEAST = ">"
AT_MOST = "≤"
UNKNOWN = "-"

_TOP_UNTRACED = 3


def plural(count: int, noun: str) -> str:
    ending = "es" if noun.endswith(("ch", "s")) else "s"
    return f"{count:,} {noun}{'' if count == 1 else ending}"


def _three_figures(value: float, units: list[str], step: int) -> str:
    """`value` is in the first of the `units`, which is shown whole."""
    index = 0
    while value >= 999.5 and index + 1 < len(units):
        value, index = value / step, index + 1
    decimals = 0 if index == 0 or value >= 99.95 else 1 if value >= 9.995 else 2
    return f"{value:,.{decimals}f} {units[index]}"


def duration(seconds: float) -> str:
    if seconds >= 600:
        hours, minutes = divmod(round(seconds / 60), 60)
        return f"{hours:,} h {minutes} min" if hours else f"{minutes} min"
    return _three_figures(seconds * 1e9, ["ns", "µs", "ms", "s"], 1000)


def size(count: int) -> str:
    return _three_figures(count, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"], 1024)


def percent(share: float) -> str:
    """Never 0% or 100% unless it is."""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def busy(share: float, *, estimated: bool, upper_bound: bool) -> str:
    if upper_bound:
        return f"{AT_MOST}{max(share, 0.01):.0%}"
    return ESTIMATED * estimated + percent(share)


def is_incomplete(delivery: Delivery) -> bool:
    lost = delivery.points_rejected or delivery.spans_lost
    return bool(lost or delivery.processes_pending or _waiting_spans(delivery))


def _waiting_spans(delivery: Delivery) -> int:
    return delivery.spans.waiting if delivery.spans else 0


def describe_delivery(delivery: Delivery) -> str:
    sent = (
        f"{plural(delivery.points_sent, 'metric point')} and {plural(delivery.spans_sent, 'span')}"
    )
    missing = [
        plural(count, noun)
        for count, noun in (
            (delivery.points_rejected, "metric point"),
            (delivery.spans_lost, "span"),
            (delivery.logs_lost, "log record"),
        )
        if count
    ]
    if delivery.processes_pending:
        missing.append(f"the latest totals of {plural(delivery.processes_pending, 'process')}")
    text = f"sent {sent} to {delivery.destination}"
    if missing:
        text += f"; not delivered: {', '.join(missing)}"
    if waiting := _waiting_spans(delivery):
        text += f"; still to send: {plural(waiting, 'span')}"
    return f"{text} ({delivery.last_error})" if delivery.last_error else text


def describe_untraced(untraced: list[Untraced]) -> Iterator[str]:
    for each in untraced[:_TOP_UNTRACED]:
        yield f"{each.executable} (PID {each.pid}) held a GPU, but {each.reason}"
    if others := len(untraced[_TOP_UNTRACED:]):
        yield f"{plural(others, 'more process')} held a GPU"

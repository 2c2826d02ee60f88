"""The marks on figures, and the outcomes that several commands tell."""

from collections.abc import Iterator

from telemetry.events import Untraced
from telemetry.exporters.delivery import Delivery
from telemetry.wording import percent, plural

ESTIMATED = "~"
AT_LEAST = ">"
AT_MOST = "≤"
UNKNOWN = "-"

_TOP_UNTRACED = 3


def busy(share: float, *, estimated: bool, upper_bound: bool) -> str:
    if upper_bound:
        return f"{AT_MOST}{max(share, 0.01):.0%}"
    text = percent(share)
    return ESTIMATED + text if estimated and text[0].isdigit() else text


def is_incomplete(delivery: Delivery) -> bool:
    lost = delivery.points_rejected or delivery.spans_lost
    return bool(lost or delivery.processes_pending or _waiting_spans(delivery))


def _waiting_spans(delivery: Delivery) -> int:
    return delivery.spans.waiting if delivery.spans else 0


def describe_delivery(delivery: Delivery, *, so_far: bool = False) -> str:
    """`so_far` is for a running collector, whose latest totals always await the next export."""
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
    is_on_time = so_far and not (delivery.last_error or delivery.points_rejected)
    if behind := delivery.processes_missed if is_on_time else delivery.processes_pending:
        missing.append(f"the latest totals of {plural(behind, 'process')}")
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

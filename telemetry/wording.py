"""Numbers, as people read them."""

from collections.abc import Sequence

_MOST_NAMED = 8


def first_few(names: Sequence[str], comma: str = ", ", before_and: str = " ") -> str:
    more = f"{before_and}and {len(names) - _MOST_NAMED:,} more" if names[_MOST_NAMED:] else ""
    return comma.join(names[:_MOST_NAMED]) + more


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

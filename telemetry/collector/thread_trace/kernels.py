"""From the name that a user gives to one of the kernels that a process has launched."""

import difflib
from collections import Counter
from collections.abc import Sequence
from contextlib import aclosing

import trio
from msgspec import Struct

from telemetry.errors import ChoiceError
from telemetry.names import exportable, short_name
from telemetry.names.demangler import Demangler
from telemetry.native_hook.readings import Reading

_MOST_LISTED = 8
_NEAREST = 3


class Kernel(Struct, frozen=True):
    """A kernel on one GPU."""

    name: str
    symbol: str
    op: int
    gpu_id: str
    gpu_model: str
    launches: int


def launched_kernels(reading: Reading) -> list[Kernel]:
    """`reading` is a reader's first. The most launched come first."""
    totals = {op.number: op.launches for op in reading.ops}
    launches: Counter[tuple[bytes, int]] = Counter()
    ops = {}
    for op in reading.new_ops:
        if op.kind == "kernel" and op.name:
            launches[op.name, op.device] += totals[op.number]
            ops[op.name, op.device] = op.number
    symbols = list({symbol for symbol, _ in launches})
    names = dict(zip(symbols, trio.run(_demangled, symbols), strict=True))
    return [
        Kernel(
            name=names[symbol],
            symbol=exportable(symbol),
            op=ops[symbol, device],
            gpu_id=exportable(reading.devices[device].uuid),
            gpu_model=exportable(reading.devices[device].model),
            launches=count,
        )
        for (symbol, device), count in launches.most_common()
    ]


async def _demangled(symbols: list[bytes]) -> list[str]:
    async with aclosing(Demangler()) as demangler:
        return await demangler.demangle(symbols)


def choose_kernel(kernels: Sequence[Kernel], wanted: str) -> Kernel:
    """The first of those with the name that is meant. Raises ChoiceError."""
    if not kernels:
        raise ChoiceError("the process has launched no kernel yet; try again once it has")
    fitting = (
        [each for each in kernels if wanted in (each.name, each.symbol)]
        or [each for each in kernels if wanted in each.name]
        or [each for each in kernels if wanted == short_name(each.name, len(wanted))]
    )
    names = list(dict.fromkeys(each.name for each in fitting))
    if len(names) == 1:
        return fitting[0]
    if names:
        raise ChoiceError(
            f"{len(names)} kernels match '{wanted}'; give more of the name: {_listed(names)}"
        )
    raise ChoiceError(
        f"the process has launched no kernel that matches '{wanted}'; "
        f"the nearest: {_listed(_nearest(kernels, wanted))}"
    )


def _nearest(kernels: Sequence[Kernel], wanted: str) -> list[str]:
    def likeness(name: str) -> float:
        return difflib.SequenceMatcher(None, wanted.lower(), short_name(name).lower()).ratio()

    names = dict.fromkeys(each.name for each in kernels)
    return sorted(names, key=likeness, reverse=True)[:_NEAREST]


def _listed(names: list[str]) -> str:
    """Shortened, unless it is what would be cut that tells them apart."""
    shown = names[:_MOST_LISTED]
    short = [short_name(name) for name in shown]
    quoted = [f"'{name}'" for name in (short if len(set(short)) == len(shown) else shown)]
    return ", ".join(quoted + ["..."] * (len(names) > _MOST_LISTED))

"""The look that the summary and `status` share."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import TextIO

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from telemetry.names import printable, short_name

_MIN_WIDTH, _USUAL_WIDTH, _WIDTH_OF_A_LOG, _MAX_WIDTH = 60, 80, 100, 120
_GAP = "  "
_TO_ASCII = str.maketrans("█░·…µλ≤", "#.-.uL<")
_BEFORE_A_UNIT = re.compile(r"(?<=\d) (?=(?:[nµm]?s|min|h|B|[KMGTP]iB)\b)")
_TIE = "\ue000"  # rich breaks lines at a no-break space too. Safe text has none of these.


class Page:
    """Lines for a stream. Nothing in them is read as markup."""

    def __init__(self, stream: TextIO) -> None:
        self._console = Console(file=stream, markup=False, emoji=False, highlight=False)
        sized = stream.isatty() or "COLUMNS" in os.environ
        wanted = self._console.width if sized else _WIDTH_OF_A_LOG
        self.width = self._console.width = max(_MIN_WIDTH, min(wanted, _MAX_WIDTH))

    def narrow_for(self, names: Iterable[str], beside: int) -> None:
        """A wide page only puts short names far from their numbers."""
        longest = max((cell_len(short_name(name, self.width)) for name in names), default=0)
        self.width = min(self.width, max(_USUAL_WIDTH, longest + beside))

    def line(self, *parts: str | tuple[str, str]) -> None:
        """Each part is text, or text and a style."""
        text = Text.assemble(*parts)
        if self._console.options.ascii_only:
            text.plain = text.plain.translate(_TO_ASCII).encode("ascii", "replace").decode()
        self._console.print(text, soft_wrap=True)

    def note(self, text: str, style: str = "") -> None:
        tied = Text(_BEFORE_A_UNIT.sub(_TIE, text))
        for wrapped in tied.wrap(self._console, self.width - len(_GAP)):
            self.line(_GAP, (wrapped.plain.rstrip().replace(_TIE, " "), style))

    def table(
        self, header: Sequence[str], rows: Sequence[Sequence[str]], *, align: str, names: int = 0
    ) -> None:
        """`align` has < or > for each column. Column `names` is shortened to fill what is left."""
        widths = [max(map(cell_len, column)) for column in zip(header, *rows, strict=True)]
        others = sum(widths) - widths[names] + len(_GAP) * len(widths)
        widths[names] = max(self.width - others, 12)
        for index, row in enumerate([header, *rows]):
            cells = list(row)
            cells[names] = short_name(cells[names], widths[names])
            padded = (
                cell + padding if side == "<" else padding + cell
                for cell, width, side in zip(cells, widths, align, strict=True)
                for padding in [" " * (width - cell_len(cell))]
            )
            self.line(_GAP, (_GAP.join(padded).rstrip(), "" if index else "bold"))


def safe(text: str) -> str:
    """For text that no collector of ours has vetted."""
    return text if text.isprintable() else printable(os.fsencode(text))

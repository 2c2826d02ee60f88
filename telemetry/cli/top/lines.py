"""Lines of a frame: fitting them to a width, and turning them into what a stream can take."""

import locale
import os
import shutil
import sys
from collections.abc import Sequence
from typing import TextIO

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

GAP = "  "
MAX_WIDTH = 132

_WIDTH_OF_A_LOG = 100
_TO_ASCII = str.maketrans("━─·…µλ≤↑↓▸", "#.-.uL<^v>")
_RULER = Console(width=MAX_WIDTH)

Cell = tuple[str, str]  # Text, and its style.


def cut(text: str, width: int) -> str:
    return text if cell_len(text) <= width else set_cell_size(text, max(width - 1, 0)) + "…"


def padded(text: str, width: int, side: str = "<") -> str:
    text = cut(text, width)
    padding = " " * (width - cell_len(text))
    return text + padding if side == "<" else padding + text


def fitted(line: Text, width: int) -> Text:
    line.rstrip()
    line.truncate(width, overflow="ellipsis")
    return line


def spread(left: Text, right: Text, width: int) -> Text:
    """`right` goes at the far end, if there is room for it."""
    room = width - left.cell_len - right.cell_len
    return left + Text(" " * room) + right if room >= len(GAP) else left


def wrapped(text: Text, width: int, indent: str = GAP) -> list[Text]:
    return [Text(indent) + line for line in text.wrap(_RULER, max(width - len(indent), 1))]


def at_most(lines: Sequence[Text], count: int) -> list[Text]:
    """The last that is kept shows that more follow."""
    kept = list(lines[: max(count, 0)])
    if kept and len(lines) > count:
        kept[-1].rstrip()
        kept[-1].append(" …", "dim")
    return kept


class Painter:
    """Nothing in a line is read as markup. It heeds NO_COLOR."""

    def __init__(self, stream: TextIO, *, styled: bool) -> None:
        self._stream = stream
        self._console = Console(file=stream, color_system="standard", force_terminal=True)
        self._styled = styled
        self._is_ascii = self._console.options.ascii_only or not _locale_has_unicode()

    def width_of_a_page(self) -> int:
        is_sized = self._stream.isatty() or "COLUMNS" in os.environ
        return shutil.get_terminal_size().columns if is_sized else _WIDTH_OF_A_LOG

    def paint(self, line: Text) -> str:
        text = line.plain
        if self._styled:
            text = "".join(
                (style.without_color if self._console.no_color else style).render(part)
                if style
                else part
                for part, style, _ in line.render(self._console)
            )
        if self._is_ascii:
            plain = text.translate(_TO_ASCII)
            return "".join(each if each.isascii() else "?" * cell_len(each) for each in plain)
        return text


def _locale_has_unicode() -> bool:
    """Python writes UTF-8 in the C locale too, and swaps that for another if LANG chose it."""
    is_swapped = sys.flags.utf8_mode and os.environ.get("LANG") in ("C", "POSIX")
    return not is_swapped and locale.getencoding().lower().startswith("utf")

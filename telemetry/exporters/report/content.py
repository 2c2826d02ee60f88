"""What the page says, already in words. Its scripts only lay this out."""

from typing import Literal

from msgspec import Struct

from telemetry.findings import Severity

# The timeline's colours. The kernels and graphs with the most time have 1 to `TOP_COLOURS`.
PLAIN, TOP_COLOURS, COLLECTIVE, TRANSFER = 0, 6, 7, 8

Part = Literal["compute", "collectives", "copies", "idle"]


class Name(Struct, frozen=True, array_like=True):
    kind: str
    short: str
    full: str
    colour: int
    brief: str = ""  # For the legend, if it has a colour of its own.


class Cell(Struct, frozen=True, omit_defaults=True):
    text: str
    value: float | None = None  # To sort by. Without one, the text is.
    bar: float | None = None  # A share, to draw.


class Row(Struct, frozen=True, omit_defaults=True):
    cells: list[Cell]
    name: int | None = None  # Its number in the timeline.
    is_blamed: bool = False


class Table(Struct, frozen=True):
    header: list[str]
    rows: list[Row]
    totals: list[Row] = []  # Below the rest, however they are sorted.
    text_columns: int = 1  # Those that come before the numbers.
    note: str = ""


class Remark(Struct, frozen=True):
    """The verdict, or a finding."""

    title: str
    severity: Severity
    sentence: str
    next_step: str = ""
    details: tuple[str, ...] = ()
    who: str = ""
    cleared: bool = False
    moments: list[tuple[str, str, float]] = []  # Instance id, GPU, and seconds from its start.


class Split(Struct, frozen=True):
    label: str
    detail: str
    parts: list[tuple[Part, float, str]]  # Each with its share, and that in words.


class Content(Struct, frozen=True, kw_only=True):
    title: str
    started_ms: float
    facts: list[str]
    alerts: list[str]  # What is wrong with the recordings themselves.
    verdicts: list[Remark]
    findings: list[Remark]
    figures: list[tuple[str, str]]
    splits: list[Split]
    split_note: str
    tables: dict[str, list[Table]]  # By the id of the section.
    warnings: list[str]
    footnotes: list[str]
    names: list[Name]
    labels: dict[str, str]  # Of the processes in the timeline, by instance id.

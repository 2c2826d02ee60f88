"""Turns text into a setting's value, whichever source it came from."""

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import TypeVar
from urllib.parse import unquote

T = TypeVar("T")
N = TypeVar("N", int, float)
Parser = Callable[[str], object]

# The exporter sets these itself, and another value would corrupt its requests.
_OWN_HEADERS = {"content-encoding", "content-length", "content-type", "transfer-encoding"}

# The words that the hooks accept too.
FALSE_WORDS, _TRUE_WORDS = ("false", "0", "no", "off"), ("true", "1", "yes", "on")

_MAX_COUNTERS = 256
_MAX_PATTERNS, _MAX_PATTERN_LENGTH = 64, 200
_UNITS_S = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}


class BadValueError(Exception):
    """Its message continues a sentence that begins with where the value came from."""


def quoted(text: str) -> str:
    """`text` on one short line, unless it looks like a URL with credentials."""
    if "@" in text or "?" in text:
        return "a value that may hold a secret"
    return repr(text if len(text) <= 80 else text[:77] + "...")


def listed(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} or {last}" if others else last


def nearest(word: str, valid: Iterable[str]) -> str | None:
    import difflib  # Only a mistake needs it.

    return next(iter(difflib.get_close_matches(word, list(valid), n=1)), None)


def choice(*valid: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text.lower() not in valid:
            raise BadValueError(f"is {quoted(text)}; use {listed(valid)}")
        return text.lower()

    return parse


def one_of(meanings: Mapping[str, T]) -> Callable[[str], T]:
    word = choice(*meanings)
    return lambda text: meanings[word(text)]


def switch(text: str) -> bool:
    if text.lower() not in (*FALSE_WORDS, *_TRUE_WORDS):
        raise BadValueError(f"is {quoted(text)}; use true or false")
    return text.lower() in _TRUE_WORDS


def counters(text: str) -> tuple[str, ...]:
    """Only their spelling is checked, since the hook alone knows what a GPU has."""
    names = tuple(name.strip() for name in text.split(",") if name.strip())
    if len(names) > _MAX_COUNTERS:
        raise BadValueError(f"has {len(names)} names; use {_MAX_COUNTERS} at most")
    for name in names:
        if not re.fullmatch(r"\w{1,64}(:\w{1,16})?", name, re.ASCII):
            raise BadValueError(
                f"has {quoted(name)}; use names such as SQ_WAVES or SQ:4, with commas between"
            )
    return names


def patterns(text: str) -> tuple[str, ...]:
    return pattern_list(text.split(","))


def pattern_list(entries: Iterable[str]) -> tuple[str, ...]:
    """Only here may a pattern hold a comma, as the names of templates do."""
    found = tuple(entry.strip() for entry in entries if entry.strip())
    if len(found) > _MAX_PATTERNS:
        raise BadValueError(f"has {len(found)} patterns; use {_MAX_PATTERNS} at most")
    for pattern in found:
        if len(pattern) > _MAX_PATTERN_LENGTH or not pattern.isprintable():
            raise BadValueError(
                f"has {quoted(pattern)}; use up to {_MAX_PATTERN_LENGTH} printable characters "
                "for each pattern"
            )
    return found


def number(kind: type[N], meaning: str, low: float, high: float) -> Callable[[str], N]:
    def parse(text: str) -> N:
        with suppress(ValueError):
            if low <= (value := kind(text)) <= high:
                return value
        raise BadValueError(f"is {quoted(text)}; use {meaning} from {low} to {high}")

    return parse


def duration(least_s: float, most_s: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        match = re.fullmatch(r"([0-9]{1,12}(?:\.[0-9]{1,12})?)(ms|s|m|h)?", text.strip())
        seconds = float(match[1]) * _UNITS_S[match[2] or "s"] if match else math.nan
        if not least_s <= seconds <= most_s:
            raise BadValueError(
                f"is {quoted(text)}; use a time from {_in_units(least_s)} to {_in_units(most_s)}, "
                "such as 10s or 2m"
            )
        return seconds

    return parse


def _in_units(seconds: float) -> str:
    unit = next((unit for unit, length in _UNITS_S.items() if seconds >= length), "ms")
    return f"{seconds / _UNITS_S[unit]:g}{unit}"


def path(text: str) -> str:
    if not text.isprintable():
        raise BadValueError(f"is {quoted(text)}; use a path with no control characters")
    return os.path.abspath(os.path.expanduser(text))


def header(name: str, value: str) -> tuple[str, str]:
    """Errors show neither part, since a slip can put the secret in either."""
    if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
        raise BadValueError("has an invalid header name; use letters, digits and hyphens")
    if not re.fullmatch(r"[\t -~]*", value):
        raise BadValueError("has an invalid header value; use one line of printable ASCII")
    if name.lower() in _OWN_HEADERS:
        raise BadValueError(f"sets {name}, which gputap sets itself; remove that header")
    return name.lower(), value


def headers(text: str) -> dict[str, str]:
    pairs = [entry.partition("=") for entry in text.split(",") if entry.strip()]
    if not all(equals for _, equals, _ in pairs):
        raise BadValueError("has an entry with no '='; use name=value,name=value")
    return dict(header(name.strip(), unquote(value).strip()) for name, _, value in pairs)

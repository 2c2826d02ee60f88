"""What a recording, which people pass around, says of its command."""

import os
import re
from collections.abc import Sequence
from itertools import groupby, pairwise

from telemetry.names import exportable

_LEFT_OUT = "…"
_SCRIPT = re.compile(r"[\w./][\w./+-]*\.(py|sh|jl)")
_MODULE = re.compile(r"[a-z_][a-z0-9_.]*")


def title_without_secrets(command: Sequence[str]) -> str:
    """The program and its scripts. Any other word could be a token or a password."""
    words = [os.path.basename(command[0])]
    for before, word in pairwise(command):
        if before == "-m" and words[-1] == "-m":
            words.append(word if _MODULE.fullmatch(word) else _LEFT_OUT)
        elif word == "-m" and os.path.basename(before).startswith("python"):
            words.append(word)
        else:
            is_script = _SCRIPT.fullmatch(word) and os.path.isfile(word)
            words.append(os.path.basename(word) if is_script else _LEFT_OUT)
    return exportable(os.fsencode(" ".join(word for word, _ in groupby(words))))

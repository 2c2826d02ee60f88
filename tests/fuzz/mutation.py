"""Small changes to sound input. Random bytes would get no further than the first check."""

import copy
import math

NUMBERS = [
    0, 1, 2, 3, 7, 8, 255, 65535, 10**9, 10**12,
    *(2**bits + step for bits in (24, 31, 32, 53, 60, 63) for step in (-1, 0)), 2**64 - 1,
]  # fmt: skip
TEXTS = [
    "", " ", "0", "-1", "1e999", "nan", "9" * 5000, "٣", "²", "_OTHER", "a" * 300, "é" * 3000,
    "\0", "\n", "\x1b[2J", "\u202e", "[/x]", "</script>", '"\\', "{0}%s", "../..", "~x", "a=b,c",
    "http://[", "http://a:x", "//", "ncclDevKernel_AllReduce", "_ZN1aIiE1bEv", "__name__",
]  # fmt: skip
_MARKS = [bytes([mark]) for mark in b"\0\xff\xc3\r\n\t :,=-[]{}\"'\\&*!|>#%@?;/"]
# Under a key that a decoder skips: in JSON, and in MessagePack.
_NESTS = [b'"x":' + b"[" * 3000, b"\xa1x" + b"\x91" * 3000]
_VALUES = [None, True, -1, -(2**63), 0.5, -0.5, 1e308, math.inf, math.nan, [], {}, [[]], "", 0]


def odd_number(rng, old=0):
    return rng.choice([rng.choice(NUMBERS), rng.choice(NUMBERS), 0, old + rng.randint(-3, 3)])


def mutate_bytes(rng, data, words=()):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 6])):
        start, other = (rng.randrange(len(data) + 1) for _ in range(2))
        data[start : start + rng.choice([0, 0, 1, 1, 4, 30])] = rng.choice(
            [
                b"",
                rng.randbytes(1),
                rng.choice(_MARKS),
                rng.choice(_MARKS) * rng.choice([2, 3000]),
                rng.choice(TEXTS).encode(),
                rng.choice(words or _MARKS),
                rng.choice(_NESTS),
                data[other : other + rng.randrange(40)],
            ]
        )
    return bytes(data[: rng.randrange(len(data) + 1)] if rng.random() < 0.05 else data)


def mutate_tree(rng, tree):
    """Of what JSON or MessagePack holds. Most changes keep a value's type, to pass a decoder."""
    root = [copy.deepcopy(tree)]
    for _ in range(rng.choice([1, 1, 2, 4])):
        parent, key = rng.choice(list(_places(root)))
        chance = rng.random()
        if chance < 0.1 and parent is not root:
            del parent[key]
        elif chance < 0.2:
            parent[key] = copy.deepcopy(rng.choice(_VALUES))
        else:
            parent[key] = _of_the_same_type(rng, parent[key])
    return root[0]


def _places(node):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(child, dict | list):
            yield from _places(child)


def _of_the_same_type(rng, old):
    match old:
        case bool():
            return not old
        case int():
            return max(-(2**63), min(odd_number(rng, old) * rng.choice([1, 1, -1]), 2**64 - 1))
        case float():
            return rng.choice([0.0, -1.0, 1e-320, 1e308, math.inf, math.nan])
        case str():
            return rng.choice(TEXTS)
        case bytes():
            return mutate_bytes(rng, old)
        case list():
            return copy.deepcopy(rng.choice([[], old[1:], old + old[-1:], old[::-1]]))
        case dict() if old:
            key = rng.choice(list(old))
            return rng.choice([{}, old | {_of_the_same_type(rng, key): copy.deepcopy(old[key])}])
    return rng.choice([0, 1, "", [], {}])

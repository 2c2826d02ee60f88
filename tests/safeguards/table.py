"""The safeguards, from the TOML files beside this one.

Each `[["SITUATION"]]` there says what the safeguard `does`, and which `test` must fail once `old`
is replaced with `new` in `file`.
"""

import tomllib
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Safeguard:
    situation: str
    does: str
    file: str
    old: str
    new: str
    test: str

    def source_without_it(self, tree=ROOT):
        source = (tree / self.file).read_text()
        found = source.count(self.old)
        assert found == 1, f"{self.file} has {self.old!r} {found} times; update tests/safeguards"
        return source.replace(self.old, self.new)


SAFEGUARDS = [
    Safeguard(situation, **entry)
    for path in sorted(Path(__file__).parent.glob("*.toml"))
    for situation, entries in tomllib.loads(path.read_text()).items()
    for entry in entries
]

"""A cost beside its peer's, measured in alternating rounds of one run."""

from dataclasses import dataclass
from statistics import median, quantiles


@dataclass
class Comparison:
    what: str
    ours_ns: list[float]
    peer: str
    peer_ns: list[float]
    target: float | None = None  # The least that the ratio may be.
    goal: float | None = None  # What we aim for beyond that. Missing it fails nothing.

    @property
    def ratios(self):
        return [peer / ours for ours, peer in zip(self.ours_ns, self.peer_ns, strict=True)]

    def reaches(self, ratio):
        return ratio is None or median(self.ratios) >= ratio

    @property
    def is_met(self):
        return self.reaches(self.target)


def verdict(is_met):
    return "met" if is_met else "**missed**"


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def print_heading(title, *figures):
    print()
    print_row(title, *figures)
    print("|---|" + "--:|" * len(figures))


def print_table(comparisons):
    print("| What | ns | Beside | ns | Times as fast (quartiles) | Target | Goal |")
    print("|---|--:|---|--:|--:|---|---|")
    for each in comparisons:
        low, middle, high = quantiles(each.ratios)
        print_row(
            each.what,
            f"{median(each.ours_ns):.1f}",
            each.peer,
            f"{median(each.peer_ns):,.1f}",
            f"{middle:.1f} ({low:.1f} to {high:.1f})",
            *(
                f"{ratio:g}: {verdict(each.reaches(ratio))}" if ratio else ""
                for ratio in (each.target, each.goal)
            ),
        )

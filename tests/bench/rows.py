"""The benchmark's results, each held to its target."""

from operator import truediv
from statistics import median
from typing import NamedTuple


class Row(NamedTuple):
    work: str
    value: float
    unit: str
    basis: str = ""
    """The measurements that a ratio comes from."""
    least: float | None = None
    most: float | None = None

    @property
    def missed(self):
        return (self.least is not None and self.value < self.least) or (
            self.most is not None and self.value > self.most
        )

    def __str__(self):
        target = f"≥ {self.least:g}" if self.least else f"≤ {self.most:g}" if self.most else ""
        value = f"{self.value:.2f}×" if self.unit == "×" else f"{self.value:.0f} {self.unit}"
        return f"| {self.work} | {value} | {target}{' MISSED' * self.missed} | {self.basis} |"


def ratio(work, seconds, reference, **target):
    """The median of each round's own ratio, which a machine's changes of speed disturb less than one of medians."""
    basis = f"{median(seconds) * 1000:,.0f} / {median(reference) * 1000:,.0f} ms"
    return Row(work, median(map(truediv, seconds, reference)), "×", basis, **target)

"""What sets a cluster apart from those around it."""

from collections.abc import Mapping
from typing import NamedTuple

Value = str | int
Counts = Mapping[tuple[str, Value], int]


class Trait(NamedTuple):
    """An attribute's value that is typical of a cluster."""

    attribute: str
    value: Value
    predictability: float
    """The share of the cluster's members that have the value."""
    predictiveness: float
    """Of all in the parent that have the value, the share that is in the cluster."""


def typical_traits(counts: Counts, size: int, parent_counts: Counts, parent_size: int) -> list[Trait]:
    """The values that two thirds of a cluster have and that are rarer outside it, most telling first."""
    whole = size == parent_size
    typical = [
        (pair, count, parent_counts[pair])
        for pair, count in counts.items()
        if 3 * count >= 2 * size and (whole or count * parent_size > parent_counts[pair] * size)
    ]
    typical.sort(key=lambda entry: -(entry[1] ** 2) / entry[2])
    return [Trait(*pair, count / size, count / around) for pair, count, around in typical]

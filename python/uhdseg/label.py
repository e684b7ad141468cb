"""What a person says about one frame."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from uhdseg.geometry import Box
from uhdseg.masks import Masks

Point = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Prompt:
    """A rough pointer to one object, from which its mask is worked out. A stroke is the points along it."""

    box: Box | None = None
    points: tuple[Point, ...] = ()
    background_points: tuple[Point, ...] = ()


@dataclass(frozen=True, slots=True)
class Label:
    """Exact masks, prompts and absences for one frame. It says nothing about objects that it does not mention."""

    frame: int = 0
    masks: Masks | None = None
    prompts: Mapping[int, Prompt] = field(default_factory=dict)
    absent: frozenset[int] = frozenset()
    names: Mapping[int, str] = field(default_factory=dict)

    @property
    def present(self) -> list[int]:
        """The ids that have a mask or a prompt, in ascending order."""
        return sorted({*(self.masks.ids if self.masks else ()), *self.prompts})

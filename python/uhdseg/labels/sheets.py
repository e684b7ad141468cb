"""What every format's reader gives: sheets of shapes, not yet tied to frame numbers or object ids."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace

from uhdseg.label import Prompt
from uhdseg.labels.canvas import Canvas
from uhdseg.masks import Masks

_CONTROLS = re.compile("[\\x00-\\x1f\\x7f-\\x9f\\ud800-\\udfff]")


@dataclass(frozen=True, slots=True)
class Shape:
    """An exact mask, a prompt or, with no content, the word that an object is absent.

    Shapes that share a name and a `group` are one object throughout their file. `number` is the id that the
    file would like it to have. A `void` shape belongs to no object and erases what lies under it.
    """

    content: Masks | Prompt | None
    name: str = ""
    group: Hashable | None = None
    number: int | None = None
    void: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", tidy(self.name))


def tidy(name: str) -> str:
    """One spelling for names that look alike: no stray spaces or control characters, and accents composed."""
    return unicodedata.normalize("NFC", " ".join(_CONTROLS.sub(" ", name).split()))


@dataclass(frozen=True, slots=True)
class Run:
    """The `frames` that a result covers, of a video of `length` frames.

    `of_images` says that the video was a folder, which may itself be a part of a video. `image_names` holds the
    names of those images by frame, if they are known.
    """

    frames: range
    length: int
    of_images: bool = False
    image_names: Mapping[int, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Sheet:
    """The shapes of one frame, bottom first. They are drawn only if the frame is wanted.

    `frame` is a frame number that the file states outright, and `position` one to fall back on when the name of
    the `image` gives none. `shape` is the height and width that the coordinates refer to, if the file says.
    `alias` is a less reliable name of the image. `run` says what `frame` counts, if a result wrote the file.
    """

    draw: Callable[[Canvas], list[Shape]]
    shape: tuple[int, int] | None = None
    frame: int | None = None
    image: str = ""
    position: int | None = None
    alias: str = ""
    run: Run | None = None


@dataclass(frozen=True, slots=True)
class Document:
    """`kind` tells the user how the file was read."""

    kind: str
    sheets: list[Sheet]


def smallest_on_top(shapes: list[Shape]) -> list[Shape]:
    """Cut each mask by the smaller ones, for formats that have no stacking order. The shapes keep their order."""
    masks = {k: shape.content for k, shape in enumerate(shapes) if isinstance(shape.content, Masks)}
    covered: Masks | None = None
    for k in sorted(masks, key=lambda k: masks[k].area):
        covered = covered.over(masks[k]) if covered else masks[k]
        masks[k], covered = covered.only(1), covered.renumber({1: 2})
    return [replace(shape, content=masks.get(k, shape.content)) for k, shape in enumerate(shapes)]

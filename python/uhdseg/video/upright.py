"""Turns the decoder's frames into upright `Frame`s."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from av import VideoFrame
from av.video.plane import VideoPlane
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter
from numpy.typing import NDArray

from uhdseg.colour import BT601, Colour
from uhdseg.frames import Frame, Plane


class Orientation(NamedTuple):
    """What a player does to stored pixels: swap the axes or not, then step down and across by 1 or -1."""

    swap: bool = False
    down: int = 1
    across: int = 1

    @classmethod
    def of(cls, stored: VideoFrame) -> Orientation:
        """Read the display matrix, to the nearest quarter turn. `VideoFrame.rotation` cannot tell a mirror."""
        matrix = stored.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        swap = abs(b) > abs(a)
        down, across = (b, c) if swap else (d, a)
        return cls(swap, -1 if down < 0 else 1, -1 if across < 0 else 1)

    def apply(self, pixels: NDArray[Any]) -> NDArray[Any]:
        """An upright view of stored rows and columns."""
        return (pixels.swapaxes(0, 1) if self.swap else pixels)[:: self.down, :: self.across]

    def undo(self, pixels: NDArray[Any]) -> NDArray[Any]:
        pixels = pixels[:: self.down, :: self.across]
        return pixels.swapaxes(0, 1) if self.swap else pixels


def to_frame(
    stored: VideoFrame,
    orientation: Orientation | None = None,
    shape: tuple[int, int] | None = None,
    reformatter: VideoReformatter | None = None,
) -> Frame:
    """The frame upright, by default as its own matrix says, and scaled to `shape`. 8-bit 4:2:0 is not copied."""
    orientation = orientation or Orientation.of(stored)
    height, width = (stored.height, stored.width) if shape is None else shape[:: -1 if orientation.swap else 1]
    layout = stored.format
    from_rgb = layout.is_rgb or layout.has_palette or layout.is_bayer or layout.name.startswith(("gray", "ya", "mono"))
    full_range = not from_rgb and stored.color_range == ColorRange.JPEG
    planar = stored
    if layout.name not in ("yuv420p", "yuvj420p") or (stored.height, stored.width) != (height, width):
        planar = (reformatter or VideoReformatter()).reformat(
            stored,
            width,
            height,
            "yuv420p",
            dst_colorspace=Colorspace.ITU601 if from_rgb else None,
            dst_color_range=ColorRange.JPEG if full_range else ColorRange.MPEG,
        )
    colour = Colour(BT601 if from_rgb else stored.colorspace, full_range, stored.color_primaries, stored.color_trc)
    y, u, v = (orientation.apply(plane_view(plane)) for plane in planar.planes)
    return Frame(y, u, v, colour, stored)


def plane_view(plane: VideoPlane) -> Plane:
    """An 8-bit plane without the padding of its rows."""
    rows = np.frombuffer(memoryview(plane), np.uint8).reshape(-1, plane.line_size)
    return rows[: plane.height, : plane.width]

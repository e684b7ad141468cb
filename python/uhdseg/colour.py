"""What a frame's YUV values mean, and their conversion to RGB for an ordinary display."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

UNSPECIFIED, BT709, BT601, BT2020, DISPLAY_P3, PQ, HLG = 2, 1, 6, 9, 12, 16, 18

_RED_BLUE_WEIGHTS = {BT709: (0.2126, 0.0722), 7: (0.212, 0.087), BT2020: (0.2627, 0.0593), 10: (0.2627, 0.0593)}
_TO_BT709_PRIMARIES = {
    BT2020: ((1.6605, -0.5876, -0.0728), (-0.1246, 1.1329, -0.0083), (-0.0182, -0.1006, 1.1187)),
    DISPLAY_P3: ((1.2249, -0.2249, 0.0), (-0.0421, 1.0421, 0.0), (-0.0196, -0.0786, 1.0983)),
}
_GAMMA = 2.4
_WHITE_NITS = 203
_HIGHLIGHTS_FROM = 0.8


@dataclass(frozen=True, slots=True)
class Colour:
    """Colour tags, numbered as in ITU-T H.273 and FFmpeg. An unspecified matrix is read as BT.601."""

    matrix: int = BT601
    full_range: bool = False
    primaries: int = UNSPECIFIED
    transfer: int = UNSPECIFIED

    @property
    def is_hdr(self) -> bool:
        return self.transfer in (PQ, HLG)

    @property
    def needs_mapping(self) -> bool:
        """Whether the matrix alone gives wrong colours on an ordinary display."""
        return self.is_hdr or self.primaries in _TO_BT709_PRIMARIES

    @property
    def yuv_to_rgb(self) -> NDArray[np.float32]:
        """The 3 x 4 affine map from 8-bit Y, U, V to R, G, B between 0 and 255."""
        red, blue = _RED_BLUE_WEIGHTS.get(self.matrix, (0.299, 0.114))
        green = 1 - red - blue
        from_v, from_u = 2 * (1 - red), 2 * (1 - blue)
        linear = np.array([[1, 0, from_v], [1, -from_u * blue / green, -from_v * red / green], [1, from_u, 0]])
        if not self.full_range:
            linear *= (255 / 219, 255 / 224, 255 / 224)
        zero = (0 if self.full_range else 16, 128, 128)
        return np.column_stack([linear, -linear @ zero]).astype(np.float32)

    def to_rgb(self, yuv: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Convert `(height, width, 3)` YUV. Wide colours are clipped to BT.709 and HDR highlights rolled off."""
        rgb = np.asarray(cv2.transform(yuv, self.yuv_to_rgb), np.uint8)
        if not self.needs_mapping:
            return rgb
        light = cv2.LUT(rgb, _to_light(self.transfer))
        if self.transfer == HLG:
            luminance = cv2.transform(light, np.array([[0.2627, 0.6780, 0.0593]], np.float32))
            light = cv2.multiply(light, cv2.merge([cv2.pow(luminance, 0.2)] * 3), scale=1000 / _WHITE_NITS)
        if self.primaries in _TO_BT709_PRIMARIES:
            light = cv2.transform(light, np.array(_TO_BT709_PRIMARIES[self.primaries], np.float32))
        # Indexing by the square root keeps the shadows precise in a table of 256 entries.
        steps, table = _to_display(self.is_hdr)
        root = cv2.convertScaleAbs(cv2.sqrt(np.maximum(light, 0)), alpha=steps)
        return np.asarray(cv2.LUT(root, table), np.uint8)


@cache
def _to_light(transfer: int) -> NDArray[np.float32]:
    """Linear light for each 8-bit value: relative to white, except for HLG, which gives the scene's light."""
    signal = np.linspace(0, 1, 256)
    if transfer == PQ:
        root = signal ** (32 / 2523)
        light = (np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)) ** (8192 / 1305)
        light *= 10_000 / _WHITE_NITS
    elif transfer == HLG:
        light = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    else:
        light = signal**_GAMMA
    return light.astype(np.float32)


@cache
def _to_display(hdr: bool) -> tuple[float, NDArray[np.uint8]]:
    """Steps per unit of the square root of light, and the display value at each step."""
    steps = 170 if hdr else 255
    light = (np.arange(256) / steps) ** 2
    if hdr:
        room, excess = 1 - _HIGHLIGHTS_FROM, np.maximum(light - _HIGHLIGHTS_FROM, 0)
        light = np.minimum(light, _HIGHLIGHTS_FROM) + room * excess / (room + excess)
    return steps, np.rint(255 * light ** (1 / _GAMMA)).astype(np.uint8)

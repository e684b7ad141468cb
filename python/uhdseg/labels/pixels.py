"""Decides what the values of a mask image mean: ids, one object, or a colour for each object."""

from __future__ import annotations

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from uhdseg.errors import InputError
from uhdseg.labels.sheets import Shape
from uhdseg.masks import MAX_OBJECTS, Masks, palette_colour

Pixels = NDArray[Any]

_VOID = 255
_MOTS_VOID = 10_000
_HALF_OF_16_BITS = 2**15
_MOST_GREY_IDS = 64
_MOST_PAINTED_COLOURS = 16
# Distances between colours, as the largest difference in any channel.
_SAME_COLOUR = 10
_OTHER_COLOUR = 40
_LEAST_SOLID_SHARE = 0.7
_MOST_SOLID_CANDIDATES = 64
_SQUARE = np.ones((3, 3), np.uint8)


class Objects(NamedTuple):
    """`reading` tells the user which meaning was chosen."""

    reading: str
    shapes: list[Shape]


def read_ids(ids: Pixels, reading: str) -> Objects:
    masks = Masks.from_array(ids)
    found = [k for k in masks.ids if k != _VOID]
    return Objects(reading, [Shape(masks.only(k).renumber({k: 1}), group=k, number=k) for k in found])


def read_grey(grey: Pixels, *, lossy: bool = False) -> Objects:
    """Read a `(height, width)` array of non-negative whole numbers."""
    if grey.dtype == np.uint8:
        levels = Masks.from_array(grey).ids
    else:
        levels = [level for level in np.unique(grey).tolist() if level]
    if not levels or levels == [_VOID]:
        return _single(grey > 0, "white on black")
    top = levels[-1]
    if top < 128 and not lossy:
        return read_ids(grey, "values as ids")
    is_brightness = top <= _VOID or top >= _HALF_OF_16_BITS
    if is_brightness and (lossy or len(levels) > _MOST_GREY_IDS or _mostly_edges(grey, levels)):
        eight_bits = grey if top <= _VOID else (grey * (255 / top)).round().astype(np.uint8)
        return _read_soft(eight_bits[..., None])
    if top < _VOID:
        return read_ids(grey, "values as ids")
    if top == _VOID and levels[-2] < _MOST_GREY_IDS:
        return read_ids(grey, "values as ids, 255 as void")
    if len(levels) == 1 and top >= _HALF_OF_16_BITS:
        return _single(grey > 0, "white on black")
    return _named(grey, {level: str(level) for level in levels if level != _MOTS_VOID}, "an object for each value")


def read_colour(pixels: Pixels, *, lossy: bool = False) -> Objects:
    """Read a `(height, width, 3 or 4)` array of bytes."""
    rgb = pixels[..., :3]
    if pixels.shape[2] == 4 and (alpha := pixels[..., 3]).min() < alpha.max():
        opaque = alpha > alpha.max() // 2
        packed = _pack(rgb) * opaque
        colours = _colours_in(packed)
        if not 1 < len(colours) <= _MOST_PAINTED_COLOURS or _mostly_edges(packed, colours):
            return _single(opaque, "alpha of half or more as the object")
    elif (rgb[..., 0] == rgb[..., 1]).all() and (rgb[..., 1] == rgb[..., 2]).all():
        return read_grey(rgb[..., 0], lossy=lossy)
    else:
        packed = _pack(rgb)
        colours = _colours_in(packed)
        if lossy or len(colours) > MAX_OBJECTS or _mostly_edges(packed, colours):
            return _read_soft(rgb)
    return _by_colour(packed, colours, "an object for each colour")


def _single(inside: Pixels, reading: str) -> Objects:
    return Objects(reading, [Shape(Masks.from_array(inside.view(np.uint8)))] if inside.any() else [])


def _named(values: Pixels, names: dict[int, str], reading: str) -> Objects:
    if len(names) > MAX_OBJECTS:
        raise InputError(f"It has {len(names)} objects, and at most {MAX_OBJECTS} can be followed. Remove some.")
    masks = {value: Masks.from_array((values == value).view(np.uint8)) for value in names}
    return Objects(reading, [Shape(masks[value], name) for value, name in names.items()])


def _pack(rgb: Pixels) -> Pixels:
    red, green, blue = np.moveaxis(rgb, -1, 0).astype(np.int32)
    return red << 16 | green << 8 | blue


def _colours_in(packed: Pixels) -> list[int]:
    """Only the first pixel of each run is looked at, which makes a mask's few colours quick to find."""
    flat = packed.ravel()
    return [colour for colour in np.unique(np.append(flat[1:][flat[1:] != flat[:-1]], flat[0])).tolist() if colour]


def _by_colour(packed: Pixels, colours: list[int], reading: str) -> Objects:
    if packed.all():
        border = np.concatenate([packed[0], packed[-1], packed[:, 0], packed[:, -1]])
        values, counts = np.unique(border, return_counts=True)
        background = int(values[counts.argmax()])
        colours = [colour for colour in colours if colour != background]
        reading += f", #{background:06x} as the background"
    palette = _pack(np.array([palette_colour(k) for k in range(_VOID + 1)])).tolist()
    if {*colours} <= {*palette}:
        ids = np.zeros(packed.shape, np.uint8)
        for colour in colours:
            ids[packed == colour] = palette.index(colour)
        return read_ids(ids, "DAVIS colours as ids")
    if len(colours) == 1:
        return _single(packed == colours[0], reading)
    return _named(packed, {colour: f"#{colour:06x}" for colour in colours}, reading)


def _mostly_edges(values: Pixels, levels: list[int]) -> bool:
    """Whether at least half of the values occur only in thin lines, as those of anti-aliasing do."""
    middle = values[1:-1, 1:-1]
    around = values[:-2, 1:-1], values[2:, 1:-1], values[1:-1, :-2], values[1:-1, 2:]
    inner = np.logical_and.reduce([middle == neighbour for neighbour in around])
    solid = _colours_in(middle * inner) if middle.size else []
    return len(levels) > 1 and 0 < 2 * len(solid) <= len(levels)


def _distance(pixels: Pixels, colour: Pixels) -> Pixels:
    channels = (np.abs(pixels[..., k].astype(np.int16) - int(level)) for k, level in enumerate(colour))
    return np.maximum.reduce(list(channels))


def _solid_colours(pixels: Pixels) -> list[Pixels]:
    """The colours that fill areas, commonest first, as against the blends between them."""
    spread = cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, _SQUARE).reshape(pixels.shape)
    flat = _distance(spread, np.zeros(pixels.shape[2])) <= _SAME_COLOUR
    packed, counts = np.unique(_pack(np.broadcast_to(pixels, (*flat.shape, 3))[flat]), return_counts=True)
    colours = (packed[:, None] >> [16, 8, 0] & 255)[:, : pixels.shape[2]]
    solid: list[Pixels] = []
    open_counts, explained = counts.copy(), 0
    for _ in range(_MOST_SOLID_CANDIDATES):
        if not open_counts.any():
            break
        colour = colours[open_counts.argmax()]
        distance = _distance(colours, colour)
        near, around = counts[distance <= _SAME_COLOUR].sum(), counts[distance <= _OTHER_COLOUR].sum()
        # A soft ramp or a photograph spreads evenly over its colours; a painted one stands out.
        at_an_end = len(colour) == 1 and colour[0] in (0, pixels.max())
        if at_an_end or (near > 0.6 * around and near >= 0.01 * (counts.sum() - counts.max()) and near >= 9):
            solid.append(colour)
            explained += around
        open_counts[distance <= _OTHER_COLOUR] = 0
    if explained < _LEAST_SOLID_SHARE * flat.size:
        raise InputError(
            "It looks like a photograph, not a mask. Give a picture with the object in white or a flat colour on black."
        )
    return solid


def _as_painted(colour: Pixels) -> Pixels:
    """Undo the slight shift that compression gives to black and to the round values of palettes."""
    round_values = np.minimum((colour + 32) // 64 * 64, 255)
    if colour.max() <= _OTHER_COLOUR:
        return colour * 0
    return round_values if np.abs(round_values - colour).max() <= _SAME_COLOUR else colour


def _read_soft(pixels: Pixels) -> Objects:
    """Give each pixel the nearest solid colour, which for white on black is a threshold at half."""
    pixels = np.ascontiguousarray(pixels)
    solid = [_as_painted(colour) for colour in _solid_colours(pixels)]
    if pixels.shape[2] == 1 and len(solid) <= 2:
        top = max(colour[0] for colour in solid) or max(pixels.max(), 2 * _OTHER_COLOUR)
        return _single(pixels[..., 0] > top // 2, "soft edges cut at half")
    least, nearest = np.full(pixels.shape[:2], np.inf, np.float32), np.zeros(pixels.shape[:2], np.int32)
    for colour in solid:
        # A blend of two colours can pass for a third, so each colour claims pixels only near its own areas.
        core = cv2.erode((_distance(pixels, colour) <= _OTHER_COLOUR // 2).view(np.uint8), _SQUARE)
        far = cv2.dilate(core, _SQUARE, iterations=4) == 0
        cost = np.square(pixels - colour.astype(np.float32)).sum(axis=2) + far * np.float32(3 * 255**2)
        nearest[cost < least] = _pack(np.broadcast_to(colour, 3))
        np.minimum(least, cost, out=least)
    return _by_colour(nearest, _colours_in(nearest), "an object for each solid colour, soft edges cut at half")

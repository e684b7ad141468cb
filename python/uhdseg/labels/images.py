"""Mask images and arrays."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageOps

from uhdseg.errors import InputError
from uhdseg.labels.canvas import Canvas, check_size
from uhdseg.labels.pixels import Objects, read_colour, read_grey, read_ids
from uhdseg.labels.sheets import Document, Shape, Sheet
from uhdseg.masks import Masks

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".gif", ".pgm", ".ppm", ".pbm")
_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "WEBP", "GIF", "PPM")
_MOST_PALETTE_GREYS = 8


def open_image(data: bytes) -> Image.Image:
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(io.BytesIO(data), formats=_FORMATS)
        check_size(image.height, image.width)
        ImageOps.exif_transpose(image, in_place=True)
    except Image.DecompressionBombError:
        raise InputError("It has more pixels than a 16K frame. Resize it to the video's size.") from None
    except (OSError, SyntaxError):
        raise InputError("It is damaged or not a picture. Save it again as a PNG file.") from None
    return image


def read_image(data: bytes, name: str) -> Document:
    image = open_image(data)
    lossy = image.format in ("JPEG", "MPO") or (image.format == "WEBP" and b"VP8L" not in data[:64])
    if image.mode == "P" and _indices_are_ids(image):
        objects = read_ids(np.asarray(image), "palette indices as ids")
    elif image.mode in ("1", "L", "I", "I;16", "I;16B", "F"):
        objects = _read_values(np.asarray(image), lossy=lossy)
    else:
        objects = read_colour(np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB")), lossy=lossy)
    return Document(f"mask image, {objects.reading}", [Sheet(_drawing(objects), image.size[::-1], image=name)])


def read_array(mask: ArrayLike) -> Document:
    values = np.asarray(mask)
    if values.ndim == 3 and values.shape[2] == 1:
        values = values[..., 0]
    is_colour = values.ndim == 3 and values.shape[2] in (3, 4) and values.dtype == np.uint8
    if not is_colour and (values.ndim != 2 or values.dtype.kind not in "biuf"):
        raise InputError(
            f"It has the shape {values.shape} and type {values.dtype}. "
            "Give a (height, width) array of booleans, of ids, or of 0 and 255."
        )
    check_size(*values.shape[:2])
    objects = read_colour(values) if is_colour else _read_values(values, lossy=False)
    return Document(f"array, {objects.reading}", [Sheet(_drawing(objects), values.shape[:2])])


def _read_values(values: np.ndarray, *, lossy: bool) -> Objects:
    if values.dtype == bool:
        return read_grey(np.where(values, np.uint8(255), np.uint8(0)))
    if not 0 <= values.min() <= values.max() < 2**31:
        raise InputError("It has negative, huge or missing values. Use 0 for the background and ids from 1.")
    if values.dtype.kind == "f" and (values % 1).any():
        return _read_values(values >= (0.5 if values.max() <= 1 else values.max() / 2), lossy=False)
    return read_grey(values.astype(np.uint8 if values.max() <= 255 else np.int32, copy=False), lossy=lossy)


def _indices_are_ids(image: Image.Image) -> bool:
    """False for pictures that an editor or optimiser merely saved with a palette, in which the colours count."""
    used = [index for index, count in enumerate(image.histogram()) if count]
    swatch = image.crop((0, 0, len(used), 1))
    swatch.putdata(used)
    colours = np.asarray(swatch.convert("RGBA"))[0].astype(int)
    rgb, alpha = colours[:, :3], colours[:, 3]
    blank = [index for index, dark in zip(used, (alpha == 0) | ~rgb.any(axis=1), strict=True) if dark]
    if blank and 0 not in blank:
        return False
    all_grey = bool((rgb == rgb[:, :1]).all())
    soft = len(used) > _MOST_PALETTE_GREYS and (all_grey or len({*alpha}) > _MOST_PALETTE_GREYS)
    return not (soft or (all_grey and (used[-1] == 255 or len(used) > 2)))


def _drawing(objects: Objects) -> Callable[[Canvas], list[Shape]]:
    return lambda canvas: [
        replace(shape, content=canvas.raster(shape.content))
        for shape in objects.shapes
        if isinstance(shape.content, Masks)
    ]

"""Exhaustive search among binary descriptors."""

import numpy as np
from numpy.typing import NDArray

from uhdseg._native import matching
from uhdseg.errors import InputError

DESCRIPTOR_BYTES = 32


def hamming_nearest(query: NDArray[np.uint8], train: NDArray[np.uint8]) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """For each row of `query`, the index of the closest row of `train` and the number of bits that differ.

    Both are `(n, 32)` arrays of uint8, as ORB gives them. The lowest index wins a tie.
    """
    return matching.hamming_nearest(flat_descriptors(query, "query"), flat_descriptors(train, "train"))


def flat_descriptors(descriptors: NDArray[np.uint8], name: str) -> NDArray[np.uint8]:
    descriptors = np.asarray(descriptors)
    if descriptors.shape[1:] != (DESCRIPTOR_BYTES,) or descriptors.dtype != np.uint8:
        raise InputError(
            f"`{name}` must be an (n, {DESCRIPTOR_BYTES}) array of uint8, not {descriptors.shape} of "
            f"{descriptors.dtype}. Pass 256-bit descriptors such as ORB's; numpy.packbits packs single bits."
        )
    return descriptors.ravel()

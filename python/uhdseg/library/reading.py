"""Everything that the library learns from one file. This is the work that runs in parallel."""

from dataclasses import dataclass
from pathlib import Path

import cv2

from uhdseg.errors import InputError
from uhdseg.library.attributes import score_attributes
from uhdseg.library.concepts import Concepts, summarise
from uhdseg.library.files import FileState, digest
from uhdseg.library.sampling import SIDE, Samples, sample_video
from uhdseg.library.shortlist import keys_of
from uhdseg.library.siglip import word_scorer
from uhdseg.library.signatures import Signature, signature_of, without_borders
from uhdseg.library.sketches import Floats

_MOST_MODEL_PICTURES = 16
_POSTER_SIDE = 224


@dataclass(frozen=True, slots=True)
class Reading:
    state: FileState
    digest: bytes
    checksum: int
    width: int
    height: int
    picture_share: float
    """How much of the frame is not borders."""
    signature: Signature
    keys: bytes
    poster: bytes
    """A small JPEG from the middle."""
    quantiles: Floats | None
    """Of the concept scores, unless those come from the user."""


def read_video(path: Path, concepts: Concepts) -> Reading:
    try:
        state = FileState.of(path)
        samples = sample_video(path, _MOST_MODEL_PICTURES if concepts.source == "model" else 1)
        identity = digest(path)
        if FileState.of(path) != state:
            raise InputError(f"{path} is still being written. Add it once it is finished.")
    except OSError as error:
        raise InputError(f"Cannot read the video {path}: {error.strerror}. Check the path.") from None
    pictures = without_borders(samples)
    signature = signature_of(pictures, samples.times, samples.seconds)
    quantiles = None
    if concepts.source == "attributes":
        quantiles = summarise(score_attributes(pictures, samples.times))
    elif concepts.source == "model":
        quantiles = summarise(word_scorer(concepts.model, tuple(concepts.names)).logits(samples.stills))
    return Reading(
        state,
        identity,
        samples.checksum,
        samples.width,
        samples.height,
        pictures.shape[1] * pictures.shape[2] / SIDE**2,
        signature,
        keys_of(signature),
        _poster(samples),
        quantiles,
    )


def _poster(samples: Samples) -> bytes:
    size = [max(1, round(_POSTER_SIDE * min(1, ratio))) for ratio in (samples.aspect, 1 / samples.aspect)]
    picture = cv2.resize(samples.stills[len(samples.stills) // 2], size, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 75])[1].tobytes()

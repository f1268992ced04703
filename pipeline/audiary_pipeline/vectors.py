"""A *vector* is what a stretch of sound is compared by: a few hundred small integers, too coarse to hold words.

It is made of blocks in a fixed order, so one that was made without the model is a prefix of one that was made with it.
Each block has a fingerprint, and two vectors are compared only as far as their fingerprints agree. Nothing here is
learned, and Numba is not loaded.
"""

import hashlib
from collections.abc import Sequence
from itertools import accumulate, takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from audiary_pipeline.arrays import Floats
from audiary_pipeline.features import layout

Vectors = NDArray[np.int8]
Marks = tuple[str, ...]  # the fingerprints of a vector's blocks

SPECTRUM, TEXTURE, EMBEDDING = slice(0, 84), slice(84, 152), slice(152, 256)
WIDTHS = 0, SPECTRUM.stop, TEXTURE.stop, EMBEDDING.stop  # of a vector with so many blocks
WIDEST = EMBEDDING.stop
MEL = slice(21, 61)  # the mean spectrum, within SPECTRUM

# These define the blocks, so changing one makes stored vectors unusable. Change RECIPES along with any change to the
# front end or to `hearing`: a test notices when the values move and the fingerprints do not.
STEPS = 8  # of an integer to one unit, which is about twice what takes of one sound differ by
MEL_WEIGHT = 0.7  # of each mel band, since the forty say much the same
LOG_HERTZ = 13.0  # is taken from the logs of brightness and bandwidth, so that they fit in a byte
EMBEDDING_LENGTH = 20.0  # the norm of an embedding, at which its values vary as the others do
PEAK = 0.15  # of full scale, at which the model hears a second. It knows a home's sounds at the modest level of videos
RECIPES = "statistics of frames, 1", "texture, 1", "roots of the activations, 1"
MARK_BYTES = 2


def _units() -> Floats:
    """How much each frame value commonly varies within a second, which makes them comparable."""
    units = np.full(layout.VALUES, 5.0, np.float32)  # dB
    units[[layout.ZERO_CROSSING_RATE, layout.BRIGHTNESS, layout.BANDWIDTH, layout.HARMONICITY]] = 0.05, 400, 200, 0.03
    units[layout.MFCC] = 25, 18, 11, 8, 6, 5, 5, 5
    units[layout.BAND_RATIO], units[layout.BAND_FLUX] = 0.07, 0.1
    return units


UNITS = _units()


def _mark(*recipe: Any) -> str:
    return hashlib.sha256(repr([np.asarray(part).tolist() for part in recipe]).encode()).hexdigest()[: 2 * MARK_BYTES]


def marks_for(model: str | None) -> Marks:
    """Of an engine whose model's file has this digest."""
    own = _mark(RECIPES[0], STEPS, UNITS, MEL_WEIGHT, LOG_HERTZ), _mark(RECIPES[1], STEPS, UNITS)
    return (*own, _mark(RECIPES[2], STEPS, EMBEDDING_LENGTH, PEAK, model)) if model else own


# The mean vector of fourteen kinds of household sound. Sounds are told by their direction from a place's own mean, and
# this keeps that mean from falling on the only sound that a place has.
ORDINARY = np.frombuffer(
    bytes.fromhex(
        "23ea16110e181411101412100d28292b2c2e2f3032000001020302000001010000fffffefeff0001020202030202020302010000"
        "0000fffefdfdfdfbfa0103fe00f902f9fffe01020201010405050506060402fff9fcf8faf6faf3f9f9fdfefefdfeff0000ffffff"
        "fdfcf9161a1c1c1824272829262124252523171c1a160b181d1b170d2b2729261f211b1e1a13282828251e050719ed082009131f"
        "011b06080efc01f3100d0a07fff6020602040403ff04fef511fc0c0003fc0bfdfd00000105000804f7130104030606f506020306"
        "05fe04fe000c04fcfffe0402020404fd0201f30100fe03060603f701fafd020804fbfcfb0609fe0603fffe02070602fc"
    ),
    np.int8,
)
RELEASED: Marks = "1e27", "eb6f", "3695"  # of all that releases 0.1 and 0.2 stored, which carries none


def shared_width(ours: Sequence[str], theirs: Sequence[str]) -> int:
    """A block that only one of them has is not compared."""
    return WIDTHS[sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(ours, theirs, strict=False)))]


def rounded(values: Floats) -> Vectors:
    return np.rint(values).clip(-127, 127).astype(np.int8)


def encode(vector: Vectors, marks: Marks) -> bytes:
    return vector[: WIDTHS[len(marks)]].tobytes() + bytes.fromhex("".join(marks))


def marks_of(encoded: bytes) -> Marks:
    if len(encoded) in WIDTHS:
        return RELEASED[: WIDTHS.index(len(encoded))]
    width = max(each for each in WIDTHS if each < len(encoded))
    ends = accumulate([MARK_BYTES] * WIDTHS.index(width), initial=width)
    return tuple(encoded[at : at + MARK_BYTES].hex() for at in list(ends)[:-1])


def similarity(query: bytes, rows: Vectors) -> Floats:
    """From 0 to 1, of an encoded vector to each row of encoded ones of one length. It is quick, and learns nothing."""
    theirs = marks_of(rows[0].tobytes())
    if (
        len(rows[0]) not in WIDTHS
        and (odd := (rows[:, -len(theirs) * MARK_BYTES :] != rows[0, -len(theirs) * MARK_BYTES :]).any(axis=1)).any()
    ):
        similar = np.empty(len(rows), np.float32)
        similar[odd], similar[~odd] = similarity(query, rows[odd]), similarity(query, rows[~odd])
        return similar
    if not (width := shared_width(marks_of(query), theirs)):
        return np.zeros(len(rows), np.float32)
    weights = np.ones(width, np.float32)
    weights[MEL] = 0.5  # where a sound is made changes its spectrum more than anything else
    differences = rows[:, :width].astype(np.float32)
    differences -= np.frombuffer(query, np.int8, width)
    differences *= differences
    return np.asarray(np.exp(differences @ (weights / (-weights.sum() * STEPS**2))))


def decode(encoded: Sequence[bytes], marks: Marks) -> tuple[Vectors, NDArray[np.int64]]:
    """The vectors, padded to WIDEST, and how much of each is of blocks with these fingerprints."""
    vectors, widths = np.zeros((len(encoded), WIDEST), np.int8), np.zeros(len(encoded), np.int64)
    for row, each in enumerate(encoded):
        widths[row] = width = shared_width(marks, marks_of(each))
        vectors[row, :width] = np.frombuffer(each, np.int8, width)
    return vectors, widths

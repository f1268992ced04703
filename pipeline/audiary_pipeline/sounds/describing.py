"""From a segment's blocks of features to its vector."""

import numpy as np

from audiary_pipeline.arrays import Floats
from audiary_pipeline.blocks import Block, fingerprint
from audiary_pipeline.features import layout
from audiary_pipeline.features.layout import SEGMENT_WIDTH, VALUES
from audiary_pipeline.hearing.embedding import EMBEDDING, Tagger
from audiary_pipeline.hearing.segments import ACOUSTIC, TEXTURE, Segments
from audiary_pipeline.sounds import vectors
from audiary_pipeline.sounds.distances import project

MEL_WEIGHT = 0.7  # of each mel band, since the forty say much the same. Higher makes the spectrum count for more
EMBEDDING_LENGTH = 20.0  # the norm of an embedding, at which its values vary as the others do. Higher favours it
_LOG_HERTZ = 13.0  # is subtracted from the logs of brightness and bandwidth, so that they fit in a byte

_SPECTRUM = Block("spectrum", vectors.SPECTRUM.stop, fingerprint(ACOUSTIC.fingerprint, MEL_WEIGHT, _LOG_HERTZ))
_DIRECTIONS = Block(
    "directions", vectors.WIDEST - vectors.TEXTURE.stop, fingerprint(EMBEDDING.fingerprint, EMBEDDING_LENGTH)
)
BLOCKS = (_SPECTRUM, TEXTURE, _DIRECTIONS)  # of a vector, in order


def _selection() -> Floats:
    """Picks the useful part of the acoustic block. The MFCCs' means, for one, only repeat the mel bands."""
    unit = np.eye(SEGMENT_WIDTH, dtype=np.float32)
    mean, deviation = unit[:, :VALUES], unit[:, VALUES:]
    parts = [
        mean[:, : layout.MFCC.start],
        mean[:, layout.BAND_RATIO.start : layout.FEATURES],
        mean[:, layout.LOG_MEL] * MEL_WEIGHT,
        deviation[:, : layout.MFCC.stop],
        deviation[:, layout.LOG_MEL].reshape(SEGMENT_WIDTH, -1, 4).mean(axis=2),
    ]
    return np.ascontiguousarray(np.hstack(parts))


_SELECTION = _selection()


def blocks_for(tagger: Tagger | None) -> tuple[Block, ...]:
    return BLOCKS if tagger else BLOCKS[:-1]


def width_for(tagger: Tagger | None) -> int:
    return sum(block.width for block in blocks_for(tagger))


def spectrum_of(acoustic: Floats) -> Floats:
    spectrum = project(acoustic, _SELECTION)
    spectrum[:, layout.BRIGHTNESS : layout.BANDWIDTH + 1] -= _LOG_HERTZ
    return spectrum


def vectors_of(segments: Segments, tagger: Tagger | None) -> Floats:
    parts = [spectrum_of(segments["acoustic"]), segments["texture"]]
    if tagger:
        embedding = segments["embedding"]
        lengths = np.sqrt((embedding * embedding).sum(axis=1, keepdims=True)) + np.float32(1e-6)
        parts.append(project(embedding, tagger.directions) * (EMBEDDING_LENGTH / lengths))
    return np.hstack(parts)


def shared_width(fingerprints: list[str]) -> int:
    """How much of a vector that was made from these blocks can still be compared with today's."""
    width = 0
    for block, saved in zip(BLOCKS, fingerprints, strict=False):
        if block.fingerprint != saved:
            break
        width += block.width
    return width

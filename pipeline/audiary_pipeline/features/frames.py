"""The papers' 29 features of each frame, from the kernel that the front end uses."""

from audiary_pipeline.arrays import Floats
from audiary_pipeline.features.layout import FEATURES
from audiary_pipeline.features.stream import Stream
from audiary_pipeline.units import FRAME, HOP


class FrameFeatures(Stream):
    """`push` returns [frames, FEATURES], 8 frames at a time, and the same bits whatever the block sizes."""

    def __init__(self) -> None:
        super().__init__(by_frame=True)

    def flush(self) -> Floats:
        """Return the whole frames that are left, and start afresh."""
        return self.finish((self.held - FRAME) // HOP + 1)


def frame_features(samples: Floats) -> Floats:
    """[frames, FEATURES] for 16 kHz mono samples. Frame k is the FRAME samples from k * HOP, with no padding."""
    stream = FrameFeatures()
    features, rest = stream.push(samples), stream.flush()
    features.resize(len(features) + len(rest), FEATURES, refcheck=False)  # in place, where joining them would copy
    features[len(features) - len(rest) :] = rest
    return features

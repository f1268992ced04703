"""From a user's recordings to vectors. A *lesson* holds no audio, and any source can be taught from it."""

import msgspec
import numpy as np

from audiary_pipeline import vectors
from audiary_pipeline.arrays import Floats
from audiary_pipeline.events import Profile
from audiary_pipeline.features.ticks import FrontEnd
from audiary_pipeline.hearing.embedding import Tagger
from audiary_pipeline.hearing.segments import example_segments
from audiary_pipeline.sounds import portrait
from audiary_pipeline.sounds.memory import CLEAR_DB, Takes
from audiary_pipeline.sounds.takes import LONGEST, pool
from audiary_pipeline.units import RATE, TICK

# A download or a close recording is never heard again as it is. So each example is also learned as rooms would change
# it. Each room is the dB of its noise against the example's loudest tick, its echo against the direct sound, and the
# lowest and highest Hz of its microphone.
ROOMS = (
    *((-45, 0.7, 80, 9000), (-32, 0.0, 1, 99000), (-20, 0.5, 1, 99000), (-35, 1.2, 150, 6000)),
    *((-25, 1.2, 80, 9000), (-30, 0.8, 200, 3600), (-18, 1.2, 150, 3600), (-12, 0.8, 150, 7000)),
)
ECHO_SECONDS = 0.4  # seconds in which the echo falls by 60 dB, as in a furnished room. Higher suits halls
MARGIN_SECONDS = 1.0  # seconds of the room's noise alone, before and after, from which the floor is found


class Lesson(msgspec.Struct):
    vectors: list[bytes]
    profile: Profile


def _marks(tagger: Tagger | None) -> vectors.Marks:
    return vectors.marks_for(tagger.fingerprint if tagger else None)


def takes_of(ticks: Floats, tagger: Tagger | None = None) -> Takes:
    """The takes in a recording of one sound: its runs, cut only where they are too long."""
    segments = example_segments(ticks, tagger)
    return pool(segments, np.flatnonzero(segments["place"] % LONGEST == 0), vectors.WIDTHS[len(_marks(tagger))])


def _in_room(example: Floats, delay: float, noise_db: float, echo: float, low: float, high: float) -> Floats:
    rng, margin = np.random.default_rng(0), round((MARGIN_SECONDS + delay) * RATE)
    time = np.arange(round(ECHO_SECONDS * RATE)) / RATE
    tail = rng.standard_normal(len(time)) * 1000 ** (-time / ECHO_SECONDS)
    size = 1 << (len(example) + 2 * margin).bit_length()
    response = 1 + np.fft.rfft(echo * tail / np.linalg.norm(tail), size)
    hertz = np.fft.rfftfreq(size, 1 / RATE) + 1
    response /= np.sqrt((1 + (low / hertz) ** 4) * (1 + (hertz / high) ** 8))
    heard = np.fft.irfft(np.fft.rfft(np.pad(example, margin), size) * response)[: len(example) + 2 * margin]
    loudest = np.sqrt(np.add.reduceat(heard**2, range(0, len(heard), TICK)).max() / TICK)
    white = rng.standard_normal(len(heard))
    noise = np.convolve(white, 0.9 ** np.arange(64))[: len(white)] + white  # mostly low, as a room's is
    noisy: Floats = (heard + noise / noise.std() * loudest * 10 ** (noise_db / 20)).astype(np.float32)
    return noisy


def _heard(recordings: list[Floats], tagger: Tagger | None) -> Takes:
    parts = []
    for samples in recordings:
        front = FrontEnd(with_samples=tagger is not None)
        parts.append(takes_of(np.concatenate([front.push(samples), front.flush()]), tagger))
    if not any(map(len, parts)):
        raise ValueError("the recordings hold no sound")
    for number, takes in enumerate(parts):
        takes["run"] += number << 32
    return np.concatenate(parts)


def lesson_of(examples: list[Floats], tagger: Tagger | None = None) -> bytes:
    """From recordings of one sound, 16 kHz mono."""
    own = _heard(examples, tagger)
    delays = np.arange(len(ROOMS)) * 3 % len(ROOMS) / (2 * len(ROOMS))  # a short sound may fall anywhere in a segment
    played = [_in_room(each, delay, *room) for each in examples for delay, room in zip(delays, ROOMS, strict=True)]
    takes = np.concatenate([own, _heard(played, tagger)])
    takes = takes[takes["height"] >= min(CLEAR_DB, takes["height"].max())]  # the rest is mostly noise
    encoded = [vectors.encode(vector, _marks(tagger)) for vector in takes["vector"]]
    return msgspec.msgpack.encode(Lesson(encoded, portrait.profile(own, 0.0)))


def vector_of(samples: Floats, tagger: Tagger | None = None) -> bytes:
    """The encoded vector of a recording of one sound, as an occurrence has."""
    takes = _heard([samples], tagger)
    return vectors.encode(
        vectors.rounded(np.average(takes["vector"], axis=0, weights=takes["seconds"])), _marks(tagger)
    )

"""Cuts ticks into segments, one for each half second that holds something, and describes them.

A segment's statistics come from the second around it. Only the ticks that are *active*, which means above the floor,
count, so that a click is not averaged with the silence after it.
Activity with no pause of a second is a *run*. The background gets a segment every ten seconds, each a run of its own.
"""

import numpy as np
from numba import njit

from audiary_pipeline.arrays import Floats, Records
from audiary_pipeline.blocks import Block, fingerprint, record_type
from audiary_pipeline.features import layout
from audiary_pipeline.features.layout import A_POWER, SEGMENT_WIDTH, VALUES, WIDTH
from audiary_pipeline.features.segments import pool
from audiary_pipeline.hearing import floor, texture
from audiary_pipeline.hearing.embedding import EMBEDDING, MOST_TICKS, Embedder, Tagger
from audiary_pipeline.hearing.floor import SILENCE, Floor, band_powers
from audiary_pipeline.units import SEGMENT_TICKS, STEP_TICKS, TICKS_PER_SECOND

Segments = Records
SKETCH_BANDS = layout.MEL_BANDS // 2
FIELDS = [
    ("start", "f8"),  # of the first active tick in its half second, in stream seconds
    ("end", "f8"),
    ("at", "f8"),  # when all of it had been heard
    ("run", "i8"),
    ("place", "i8"),  # how many segments of its run came before it
    ("age", "f4"),  # the seconds from the start of its run to its end
    ("foreground", "?"),
    ("clipped", "?"),  # its run was already sounding when the audio began
    ("prominence", "f4"),  # dB by which its best tick stood out
    ("fill", "f4"),  # the share of its second that was active
    ("energy", "f4"),  # A-weighted power times seconds, from start to end
    ("sketch", "f4", (STEP_TICKS, SKETCH_BANDS)),  # power
]

BEFORE = 3  # ticks of a segment's second that lie before its half second
AFTER = SEGMENT_TICKS - STEP_TICKS - BEFORE
PAUSE_TICKS = 10  # inactive ticks that end a run. Higher joins sounds that follow each other
ONSET_DB = 1.0  # dB of prominence that start a run, where any keeps one going. Higher misses faint sounds
LONGEST_RUN_TICKS = 3000  # ticks after which a run is cut, although it has not paused
BACKGROUND_TICKS = 100  # ticks between samples of the background. Higher notices a new background later
# The tagger costs more than all the rest, so it hears only some segments of a run, and those between repeat its answer.
EMBED_EVERY = 2  # segments, which covers each second once. Higher is faster, and misses parts of short sounds
EMBED_LATER_EVERY = 4  # the same later in a run, when its start has been embedded already
LATER = 4  # segments into a run from which that holds. Higher costs more time on long sounds
SAME_BACKGROUND_DB = 1.2  # dB by which the background must change to be embedded again. Higher saves time


def _units() -> Floats:
    """How much each frame value commonly varies within a second, which makes them comparable."""
    units = np.full(VALUES, 5.0, np.float32)  # dB
    units[[layout.ZERO_CROSSING_RATE, layout.BRIGHTNESS, layout.BANDWIDTH, layout.HARMONICITY]] = 0.05, 400, 200, 0.03
    units[layout.MFCC] = 25, 18, 11, 8, 6, 5, 5, 5
    units[layout.BAND_RATIO], units[layout.BAND_FLUX] = 0.07, 0.1
    return units


UNITS = _units()
# The mean and deviation of each frame value over the active ticks, with the gain taken out. Change the text along with
# any change to the front end or to `_normalise`: a test notices when the values move and the fingerprint does not.
ACOUSTIC = Block("acoustic", SEGMENT_WIDTH, fingerprint("statistics of frames, 1", UNITS))
TEXTURE = Block("texture", texture.WIDTH, fingerprint("texture, 1", UNITS, texture.OLDEST_SECONDS))
_MEL, _MFCC, _POWER = int(layout.LOG_MEL.start), int(layout.MFCC.start), int(layout.POWER.start)
_RATIOS = (int(layout.BAND_RATIO.start), int(layout.BAND_RATIO.stop))

_RUN = np.dtype([(name, "i8") for name in ("number", "segments", "began", "last_active", "last_background")])
_PLAIN, _EMBEDDED = record_type(FIELDS, (ACOUSTIC, TEXTURE)), record_type(FIELDS, (ACOUSTIC, TEXTURE, EMBEDDING))


def segment_type(tagger: Tagger | None) -> np.dtype[np.void]:
    return _EMBEDDED if tagger else _PLAIN


class Segmenter:
    """The result is the same however the ticks are divided among calls."""

    def __init__(
        self, seconds: float = 0.0, runs: int = 0, floor: Floor | None = None, embedder: Embedder | None = None
    ) -> None:
        self.floor, self.embedder = floor or Floor(), embedder
        self._embedding = np.zeros(EMBEDDING.width, np.float32)  # the latest
        self._background: tuple[Floats, Floats] | None = None  # the spectrum that was last embedded, and its embedding
        self._run = np.zeros(1, _RUN)
        self._run["number"] = runs
        self.restart(seconds)

    def restart(self, seconds: float) -> None:
        """Go on from this stream time, after `flush`. The floor is kept."""
        self._origin = seconds
        if self.embedder:
            self.embedder.restart(seconds)
        self._step = 0  # the first tick of the next half second, counted from the origin
        self._ticks = np.zeros((BEFORE, WIDTH), np.float32)
        self._prominence = np.zeros(BEFORE, np.float32)
        self._run["last_active"], self._run["last_background"] = -BACKGROUND_TICKS, -BACKGROUND_TICKS // 2

    @property
    def seconds(self) -> float:
        return self._origin + (self._step + len(self._ticks) - BEFORE) / TICKS_PER_SECOND

    @property
    def runs(self) -> int:
        return int(self._run["number"][0])

    @property
    def sounding(self) -> bool:
        """Whether the latest run may yet go on."""
        return bool(self._step - self._run["last_active"][0] <= PAUSE_TICKS)

    def push(self, ticks: Floats) -> Segments:
        """With an embedder, take at most MOST_TICKS at a time, and ticks that hold their samples."""
        if self.embedder:
            self.embedder.write(ticks[:, WIDTH:])
        ticks = np.ascontiguousarray(ticks[:, :WIDTH])
        return self._cut(ticks, self.floor.prominence(ticks))

    def flush(self) -> Segments:
        """Finish the half seconds that were begun, as if nothing followed."""
        seconds, padding = self.seconds, STEP_TICKS + AFTER - 1
        segments = self._cut(np.zeros((padding, WIDTH), np.float32), np.zeros(padding, np.float32))
        segments["at"] = np.minimum(segments["at"], seconds + 1 / TICKS_PER_SECOND)
        self.restart(seconds)
        return segments.compress(segments["foreground"])

    def _cut(self, ticks: Floats, prominence: Floats) -> Segments:
        ticks, prominence = np.concatenate([self._ticks, ticks]), np.concatenate([self._prominence, prominence])
        steps = max(len(ticks) - BEFORE - AFTER, 0) // STEP_TICKS
        segments = np.zeros(steps, _PLAIN)
        if steps:
            onset = ONSET_DB + floor.SUSTAIN_DB * (self.floor.ceiling is not None)
            segments = segments[: _cut(ticks, prominence, onset, self._step, self._origin, self._run, segments)]
        if len(segments):
            ends = np.rint((segments["at"] - self._origin) * TICKS_PER_SECOND).astype(np.int64)
            firsts, ages = ends - SEGMENT_TICKS - self._step + BEFORE, segments["age"].copy()
            described = np.empty((len(segments), TEXTURE.width), np.float32)
            texture.describe(ticks, prominence, firsts, ages, UNITS, described)
            segments["texture"] = described
        self._step += steps * STEP_TICKS
        self._ticks, self._prominence = ticks[steps * STEP_TICKS :], prominence[steps * STEP_TICKS :]
        return self._embedded(self.embedder, segments) if self.embedder else segments

    def _embedded(self, embedder: Embedder, plain: Segments) -> Segments:
        segments = np.zeros(len(plain), _EMBEDDED)
        if not len(plain):
            return segments
        segments[list(_PLAIN.names or ())] = plain
        foreground, place = segments["foreground"], segments["place"]
        due = foreground & (place % np.where(place < LATER, EMBED_EVERY, EMBED_LATER_EVERY) == 0)
        embeddings = np.vstack([self._embedding, embedder.embed(segments["at"][due])])
        segments["embedding"], self._embedding = embeddings[np.cumsum(due)], embeddings[-1].copy()
        for index in np.flatnonzero(~foreground).tolist():
            spectrum = segments["acoustic"][index, layout.LOG_MEL] * UNITS[layout.LOG_MEL]
            if not self._background or np.std(spectrum - self._background[0]) > SAME_BACKGROUND_DB:
                self._background = spectrum, embedder.embed(segments["at"][index : index + 1])[0]
            segments["embedding"][index] = self._background[1]
        return segments


def example_segments(ticks: Floats, tagger: Tagger | None = None) -> Segments:
    """The segments of a recording of one sound, whose quietest part is background if it is far under the peak."""
    powers = band_powers(ticks)
    if powers.max(initial=0) < SILENCE:
        return Segmenter(embedder=Embedder(tagger) if tagger else None).flush()
    low = np.percentile(powers, 10, axis=0)
    floor = Floor(low * min(1.0, 0.01 * powers.sum(axis=1).max() / low.sum()))
    segmenter = Segmenter(floor=floor, embedder=Embedder(tagger) if tagger else None)
    parts = [segmenter.push(ticks[first : first + MOST_TICKS]) for first in range(0, len(ticks), MOST_TICKS)]
    segments = np.concatenate([*parts, segmenter.flush()])
    return segments.compress(segments["foreground"])


@njit(cache=True, nogil=True, error_model="numpy")
def _cut(
    ticks: Floats, prominence: Floats, onset: float, step: int, origin: float, runs: np.ndarray, out: np.ndarray
) -> int:
    """Fill `out` with a segment for each half second that is active or samples the background. Returns how many."""
    run, count = runs[0], 0
    weights = np.empty(SEGMENT_TICKS, np.float32)
    for number in range(len(out)):
        offset, now = number * STEP_TICKS, step + number * STEP_TICKS
        second, heights = ticks[offset : offset + SEGMENT_TICKS], prominence[offset : offset + SEGMENT_TICKS]
        first, last, active, best = STEP_TICKS, -1, 0, 0.0
        for tick in range(SEGMENT_TICKS):
            weights[tick] = heights[tick] > 0
            active += heights[tick] > 0
            best = max(best, heights[tick])
            if heights[tick] > 0 and 0 <= tick - BEFORE < STEP_TICKS:
                first, last = min(first, tick - BEFORE), tick - BEFORE
        goes_on = now + first - run.last_active <= PAUSE_TICKS
        foreground = last >= 0 and (goes_on or best > onset)
        if foreground:
            if not goes_on or now - run.began >= LONGEST_RUN_TICKS:
                run.number, run.segments, run.began = run.number + 1, 0, now + first
            run.last_active = now + last
        elif now - run.last_active > PAUSE_TICKS and not active and now - run.last_background >= BACKGROUND_TICKS:
            run.number, run.segments, run.last_background = run.number + 1, 0, now
            first, last = 0, STEP_TICKS - 1
            weights[:] = 1
        else:
            continue

        segment = out[count]
        count += 1
        segment.start = origin + (now + first) / TICKS_PER_SECOND
        segment.end = origin + (now + last + 1) / TICKS_PER_SECOND
        segment.at = origin + (now + STEP_TICKS + AFTER) / TICKS_PER_SECOND
        segment.run, segment.foreground, segment.place = run.number, foreground, run.segments
        segment.age = (now + last + 1 - run.began if foreground else LONGEST_RUN_TICKS) / TICKS_PER_SECOND
        segment.clipped = foreground and run.began == 0
        run.segments += 1
        segment.prominence, segment.fill = best, active / SEGMENT_TICKS
        for tick in range(STEP_TICKS):
            row = second[BEFORE + tick]
            if first <= tick <= last:
                segment.energy += row[A_POWER] / TICKS_PER_SECOND
            for band in range(SKETCH_BANDS):
                segment.sketch[tick, band] = row[_POWER + 2 * band] + row[_POWER + 2 * band + 1]
        pool(second, weights, segment["acoustic"])
        _normalise(segment["acoustic"])
    return count


@njit(cache=True, nogil=True, error_model="numpy")
def _normalise(values: Floats) -> None:
    """Take the gain out of a segment's statistics, and put them on scales where equal steps matter about equally."""
    level = 0.0
    for band in range(_MEL, VALUES):
        level += values[band] / (VALUES - _MEL)
    for band in range(_MEL, VALUES):
        values[band] -= level
    values[layout.ENERGY] -= level
    values[_MFCC] = 0
    rate, brightness, bandwidth = values[layout.ZERO_CROSSING_RATE], values[layout.BRIGHTNESS], values[layout.BANDWIDTH]
    for band in range(*_RATIOS):
        values[band] = np.sqrt(max(values[band], 0.0)) / 2
    for value in range(VALUES):
        values[value] /= UNITS[value]
        values[VALUES + value] = 2 * np.log(values[VALUES + value] / UNITS[value] + 0.1)
    values[layout.ZERO_CROSSING_RATE] = 2 * np.log(rate + 0.01)
    values[layout.BRIGHTNESS] = 2 * np.log(brightness + 20)
    values[layout.BANDWIDTH] = 2 * np.log(bandwidth + 20)

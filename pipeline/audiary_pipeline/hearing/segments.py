"""Cuts ticks into segments, one for each half second that holds something, and describes them.

A segment's statistics come from the second around it. Only the ticks that are *active*, which means above the floor,
count, so that a click is not averaged with the silence after it.
Activity with no pause of a second is a *run*. The background gets a segment every ten seconds, each a run of its own.
"""

import numpy as np
from numba import njit

from audiary_pipeline import vectors
from audiary_pipeline.arrays import Floats, Mask, Records
from audiary_pipeline.features import layout
from audiary_pipeline.features.layout import A_POWER, FINE_BANDS, FLOOR, SEGMENT_WIDTH, VALUES, WIDTH
from audiary_pipeline.features.segments import pool
from audiary_pipeline.hearing import texture
from audiary_pipeline.hearing.embedding import EMBEDDING, MOST_TICKS, Embedder, Tagger
from audiary_pipeline.hearing.floor import (
    ELSEWHERE,
    FLOORS,
    HEIGHT,
    HUMMING,
    MOVEMENT,
    PROMINENCE,
    SILENCE,
    SUSTAINED,
    Floor,
    band_powers,
)
from audiary_pipeline.units import SEGMENT_TICKS, STEP_TICKS, TICKS_PER_SECOND
from audiary_pipeline.vectors import UNITS

Segments = Records


# What is kept of a segment for as long as it is in the window.
BRIEF = np.dtype(
    [
        ("start", "f8"),  # of the first active tick in its half second, in stream seconds
        ("end", "f8"),
        ("run", "i8"),
        ("room", "u1"),
        ("fill", "f4"),  # the share of its second that was active, or 1 for the background
        ("height", "f4"),  # dB over the floor. For the background, dB of the floor over the room at rest
        ("change", "f4"),  # dB by which its bands differ from the half second before
        ("energy", "f4"),  # A-weighted power times seconds, from start to end
        ("foreground", "?"),
        ("moving", "?"),  # it is more than what has been steady for a minute
        ("on_air", "f4"),  # the evidence, up to CONVINCED, that a programme is playing
        ("on_air_since", "f8"),  # when that began to gather
        ("vector", "i1", (vectors.WIDEST,)),
    ],
    align=True,
)
_FIELDS = [
    *((name, BRIEF[name]) for name in BRIEF.names or ()),
    ("at", "f8"),  # when all of it had been heard
    ("place", "i8"),  # how many segments of its run came before it
    ("age", "f4"),  # the seconds from the start of its run to its end
    ("sketch", "f4", (STEP_TICKS, FINE_BANDS)),  # power
]
_PLAIN, _EMBEDDED = (np.dtype(_FIELDS + more, align=True) for more in ([], [("embedding", "f2", (EMBEDDING,))]))

BEFORE = 3  # ticks of a segment's second that lie before its half second
AFTER = SEGMENT_TICKS - STEP_TICKS - BEFORE
PAUSE_TICKS = 10  # inactive ticks that end a run. Higher joins sounds that follow each other
OVER_SECONDS = PAUSE_TICKS / TICKS_PER_SECOND  # after a run's last segment is heard, at which it is known to be over
ONSET_DB = 1.0  # dB of prominence that start a run, where any keeps one going. Higher misses faint sounds
MOVING = 10**0.5  # a power ratio: 5 dB over the last minute's lowest level is more than a steady sound
# Broadcasters avoid dead air, and fill it with music and effects. People pause, and so does what they do.
PAUSE_STEPS = 3  # half seconds with no movement that are a pause. Higher takes more conversations for a programme
# A programme that is faint loses its soft parts in the floor. So once one is proved, its pauses may be longer.
CLEAR_DB, RECENT_STEPS = 21.0, 40  # by a half second for each dB under this height, over so many half seconds
PAUSE_COST = 2.0  # seconds of sustained sound that make up for each second of pause. Higher misses more dramas
CONVINCED = 60.0  # seconds of such evidence that show a programme, and that it takes to end one. Higher errs less often
BACKGROUND_TICKS = 100  # ticks between samples of the background. Higher notices a new background later
BACKGROUND_SECONDS = BACKGROUND_TICKS / TICKS_PER_SECOND
# The tagger costs more than all the rest, so it is asked again only when the sound has changed.
CHANGED = 0.4  # the mean squared difference of two vectors, in units, that is a change. Higher is faster, and coarser
FAINT_DB = 12.0  # over the floor, under which a change does not count
MOST_REPEATS = 8  # segments that one answer may serve
SAME_BACKGROUND_DB = 1.2  # dB by which the background must change to be embedded again. Higher saves time

_MEL, _MFCC, _POWER = int(layout.LOG_MEL.start), int(layout.MFCC.start), int(layout.POWER.start)
_MEL_AT, _MEL_END, _MFCC_STOP = int(vectors.MEL.start), int(vectors.MEL.stop), int(layout.MFCC.stop)
_BUILT_IN = int(vectors.TEXTURE.stop)
_CHANGED = CHANGED * _BUILT_IN * vectors.STEPS**2
_RATIOS = (int(layout.BAND_RATIO.start), int(layout.BAND_RATIO.stop))

_COUNTS = "number", "segments", "began", "last_active", "last_background", "still", "proved"
_RUN = np.dtype([*((name, "i8") for name in _COUNTS), ("on_air", "f8"), ("on_air_since", "f8"), ("height", "f8")])


def segment_type(tagger: Tagger | None) -> np.dtype[np.void]:
    return _EMBEDDED if tagger else _PLAIN


class Segmenter:
    """The result is the same however the ticks are divided among calls."""

    def __init__(self, seconds: float = 0.0, floor: Floor | None = None, embedder: Embedder | None = None) -> None:
        self.floor, self.embedder = floor or Floor(), embedder
        self._embedding = np.zeros(EMBEDDING, np.float32)  # the latest
        self._asked = np.zeros(1, _PLAIN)  # the segment that it was made for
        self._background: tuple[Floats, Floats] | None = None  # the spectrum that was last embedded, and its embedding
        self._run = np.zeros(1, _RUN)
        self.restart(seconds)

    def restart(self, seconds: float) -> None:
        """Go on from this stream time, after `flush`. The floor is kept."""
        self._origin = seconds
        if self.embedder:
            self.embedder.restart(seconds)
        self._step = 0  # the first tick of the next half second, counted from the origin
        self._ticks = np.zeros((BEFORE, WIDTH), np.float32)
        self._measures = np.zeros((BEFORE, FLOORS.stop), np.float32)
        self._run["last_active"], self._run["last_background"] = -BACKGROUND_TICKS, -BACKGROUND_TICKS // 2

    def skip(self, seconds: float) -> None:
        """Go on after a gap of this length."""
        self._run["on_air"] *= seconds < CONVINCED
        self.restart(self.seconds + seconds)

    @property
    def seconds(self) -> float:
        return self._origin + (self._step + len(self._ticks) - BEFORE) / TICKS_PER_SECOND

    def push(self, ticks: Floats, measures: Floats | None = None) -> Segments:
        """With an embedder, take at most MOST_TICKS at a time, and ticks that hold their samples.

        `measures` are for a caller that has had the `floor` measure them.
        """
        if self.embedder:
            self.embedder.write(ticks[:, WIDTH:])
        ticks = np.ascontiguousarray(ticks[:, :WIDTH])
        return self._cut(ticks, self.floor.measure(ticks) if measures is None else measures)

    def flush(self) -> Segments:
        """Finish the half seconds that were begun, as if nothing followed."""
        seconds, padding = self.seconds, STEP_TICKS + AFTER - 1
        segments = self._cut(np.zeros((padding, WIDTH), np.float32), np.zeros((padding, FLOORS.stop), np.float32))
        segments["at"] = np.minimum(segments["at"], seconds + 1 / TICKS_PER_SECOND)
        self.restart(seconds)
        return segments.compress(segments["foreground"])

    def _cut(self, ticks: Floats, measures: Floats) -> Segments:
        ticks, measures = np.concatenate([self._ticks, ticks]), np.concatenate([self._measures, measures])
        steps = max(len(ticks) - BEFORE - AFTER, 0) // STEP_TICKS
        segments, values = np.zeros(steps, _PLAIN), np.zeros((steps, vectors.TEXTURE.stop), np.float32)
        count = _cut(ticks, measures, self._step, self._origin, self._run, segments, values) if steps else 0
        segments, values = segments[:count], values[:count]
        if count:
            ends = np.rint((segments["at"] - self._origin) * TICKS_PER_SECOND).astype(np.int64)
            firsts, described = ends - SEGMENT_TICKS - self._step + BEFORE, np.empty((count, texture.WIDTH), np.float32)
            texture.describe(ticks, measures[:, PROMINENCE].copy(), firsts, segments["age"].copy(), UNITS, described)
            values[:, vectors.TEXTURE] = described
            segments["vector"][:, : vectors.TEXTURE.stop] = vectors.rounded(values * vectors.STEPS)
        self._step += steps * STEP_TICKS
        self._ticks, self._measures = ticks[steps * STEP_TICKS :].copy(), measures[steps * STEP_TICKS :].copy()
        return self._embedded(segments, values, self.embedder) if self.embedder else segments

    def changes(self, segments: Segments) -> Mask:
        """Which of the next segments the tagger is to hear."""
        return _changes(segments, self._asked)

    def _embedded(self, plain: Segments, values: Floats, embedder: Embedder) -> Segments:
        segments = np.zeros(len(plain), _EMBEDDED)
        if not len(plain):
            return segments
        segments[list(_PLAIN.names or ())] = plain
        foreground, due = segments["foreground"], self.changes(plain)
        embeddings = np.vstack([self._embedding, embedder.embed(segments["at"][due])])
        embeddings, self._embedding = embeddings[np.cumsum(due)], embeddings[-1].copy()
        for index in np.flatnonzero(~foreground).tolist():
            spectrum = values[index, vectors.MEL] * UNITS[layout.LOG_MEL] / vectors.MEL_WEIGHT
            if not self._background or np.std(spectrum - self._background[0]) > SAME_BACKGROUND_DB:
                self._background = spectrum, embedder.embed(segments["at"][index : index + 1])[0]
            embeddings[index] = self._background[1]
        segments["embedding"] = embeddings
        lengths = np.sqrt((embeddings * embeddings).sum(axis=1, keepdims=True)) + np.float32(1e-6)
        directions = np.array([row @ embedder.tagger.directions for row in embeddings])  # each by itself, to be exact
        scale = vectors.STEPS * vectors.EMBEDDING_LENGTH
        segments["vector"][:, vectors.EMBEDDING] = vectors.rounded(directions * (scale / lengths))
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
    ticks: Floats, measures: Floats, step: int, origin: float, runs: np.ndarray, out: np.ndarray, spectra: Floats
) -> int:
    """Fill `out` with a segment for each half second that is active or samples the background. Returns how many.

    `spectra` gets the first block of each one's vector.
    """
    run, count = runs[0], 0
    weights, statistics = np.empty(SEGMENT_TICKS, np.float32), np.empty(SEGMENT_WIDTH, np.float32)
    for number in range(len(out)):
        offset, now = number * STEP_TICKS, step + number * STEP_TICKS
        second, measured = ticks[offset : offset + SEGMENT_TICKS], measures[offset : offset + SEGMENT_TICKS]
        heights = measured[:, PROMINENCE]
        first, last, active, best = STEP_TICKS, -1, 0, 0.0
        for tick in range(SEGMENT_TICKS):
            weights[tick] = heights[tick] > 0
            active += heights[tick] > 0
            best = max(best, heights[tick])
            if heights[tick] > 0 and 0 <= tick - BEFORE < STEP_TICKS:
                first, last = min(first, tick - BEFORE), tick - BEFORE
        moving = last >= 0 and measured[BEFORE : BEFORE + STEP_TICKS, MOVEMENT].mean() > MOVING
        _weigh(run, moving, measured[BEFORE + STEP_TICKS - 1, SUSTAINED] > 0, origin + now / TICKS_PER_SECOND)
        goes_on = now + first - run.last_active <= PAUSE_TICKS
        foreground = last >= 0 and (goes_on or best > ONSET_DB)
        at_rest = not active and not measured[:, ELSEWHERE].any()
        if foreground:
            if not goes_on:
                run.number, run.segments, run.began = run.number + 1, 0, now + first
            run.last_active = now + last
        elif now - run.last_active > PAUSE_TICKS and at_rest and now - run.last_background >= BACKGROUND_TICKS:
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
        segment.age = (now + last + 1 - run.began if foreground else BACKGROUND_TICKS) / TICKS_PER_SECOND
        run.segments += 1
        segment.fill = active / SEGMENT_TICKS if foreground else 1
        segment.height = measured[:, HEIGHT].max() if foreground else measured[-1, HUMMING]
        segment.moving, segment.on_air, segment.on_air_since = moving, run.on_air, run.on_air_since
        segment.change = _change(second)
        for tick in range(STEP_TICKS):
            row = second[BEFORE + tick]
            if first <= tick <= last:
                segment.energy += row[A_POWER] / TICKS_PER_SECOND
            for band in range(FINE_BANDS):
                segment.sketch[tick, band] = row[_POWER + 2 * band] + row[_POWER + 2 * band + 1]
        run.height += moving * (segment.height - run.height) / RECENT_STEPS
        pool(second, weights, statistics)
        _normalise(statistics)
        select(statistics, spectra[count - 1])
    return count


@njit(cache=True, nogil=True)
def _changes(segments: np.ndarray, asked: np.ndarray) -> Mask:
    """`asked` holds the last that it heard."""
    due = np.zeros(len(segments), np.bool_)
    for row in range(len(segments)):
        new, old, squares = segments[row], asked[0], 0
        for value in range(_BUILT_IN):
            squares += (np.int64(new.vector[value]) - old.vector[value]) ** 2
        changed = squares >= _CHANGED and max(new.height, old.height) >= FAINT_DB
        if new.foreground and (changed or new.run != old.run or new.place - old.place >= MOST_REPEATS):
            due[row], asked[0] = True, new
    return due


@njit(cache=True, nogil=True)
def _weigh(run: np.record, moving: bool, sustained: bool, now: float) -> None:
    """Page's cumulative sum of the evidence for a programme. Music counts for it, pauses against, speech neither."""
    run.still = 0 if moving else run.still + 1
    run.proved = run.on_air == CONVINCED or (run.proved and run.on_air > 0)
    pause = PAUSE_STEPS + run.proved * int(min(max(CLEAR_DB - run.height, 0), CLEAR_DB / 2))
    paused = pause if run.still == pause else run.still > pause
    if not run.on_air:
        run.on_air_since = now
    run.on_air = min(max(run.on_air + ((moving and sustained) - PAUSE_COST * paused) / 2, 0), CONVINCED)


@njit(cache=True, nogil=True, error_model="numpy")
def _change(second: Floats) -> float:
    change, wide = 0.0, 4
    for first in range(_POWER, _POWER + layout.MEL_BANDS, wide):
        before = second[:BEFORE, first : first + wide].sum() / BEFORE
        during = second[BEFORE : BEFORE + STEP_TICKS, first : first + wide].sum() / STEP_TICKS
        change += abs(10 * np.log10((during + FLOOR) / (before + FLOOR))) * wide / layout.MEL_BANDS
    return change


@njit(cache=True, nogil=True, error_model="numpy")
def select(statistics: Floats, vector: Floats) -> None:
    """Put the useful part of normalised statistics in a vector. The MFCCs' means, for one, only repeat the bands."""
    deviations, at = statistics[VALUES:], _MEL_END + _MFCC_STOP
    vector[:_MFCC], vector[_MFCC:_MEL_AT] = statistics[:_MFCC], statistics[_RATIOS[0] : _MEL]
    vector[layout.BRIGHTNESS : layout.BANDWIDTH + 1] -= vectors.LOG_HERTZ
    vector[_MEL_AT:_MEL_END] = statistics[_MEL:VALUES] * vectors.MEL_WEIGHT
    vector[_MEL_END:at] = deviations[:_MFCC_STOP]
    for group in range(layout.MEL_BANDS // 4):
        vector[at + group] = deviations[_MEL + 4 * group : _MEL + 4 * group + 4].mean()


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

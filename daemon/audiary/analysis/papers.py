"""Recordings through the papers' method as published, which takes all the audio at once and stores nothing."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from audiary.analysis.plan import Recording, total_seconds
from audiary.analysis.ticks import Block, Item, Needs
from audiary.describing import describe
from audiary.errors import AudiaryError
from audiary.journal.fold import SEAMLESS
from audiary.settings import Settings
from audiary.sources import items
from audiary.tagger import yamnet
from audiary.tagger.words import VAGUE, word
from audiary.timeline import Gap, Occurrence, Sound, Stretch, Timeline
from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.features import layout
from audiary_pipeline.features.segments import segment_statistics
from audiary_pipeline.hearing.embedding import WINDOW, embed
from audiary_pipeline.levels import decibels
from audiary_pipeline.papers.method import STEP, Findings, discover
from audiary_pipeline.papers.spectral import local_affinity
from audiary_pipeline.sounds.lessons import takes_of
from audiary_pipeline.sounds.portrait import profile
from audiary_pipeline.units import RATE, SEGMENT_TICKS, STEP_TICKS, TICK

MOST_HOURS = 3  # of audio, whose segments' affinities take 1.9 GB
MOST_EFFECTS = 20  # columns of the effects table: the likeliest of the model's 521
DESCRIBED = 8  # occurrences from which a sound is described
FEATURE_NAMES = [
    *("energy", "zero crossings", "brightness", "bandwidth", "harmonicity"),
    *(f"MFCC {number}" for number in range(layout.MFCC_COUNT)),
    *(f"{name} {band + 1}" for name in ("energy ratio", "flux") for band in range(layout.BANDS)),
]


class Analysis(NamedTuple):
    timeline: Timeline  # in which each sound, category and group has its number in the findings, plus 1
    findings: Findings | None  # None for less than a second of audio
    columns: list[str] | None  # the names of the table's columns, unless they are the sounds


class TooLong(AudiaryError):
    pass


def check_headers(recordings: list[Recording]) -> None:
    """Refuse before decoding. A triggered recording may be mostly pauses."""
    _check_length(total_seconds(each for each in recordings if not each.triggered))


def _check_length(seconds: float) -> None:
    if seconds > MOST_HOURS * 3600 + 60:
        raise TooLong(
            f"The papers' method compares every second with every other, so it takes at most {MOST_HOURS} hours of "
            "audio. The default, --method online, takes any length."
        )


class Whole:
    """Gathers the ticks of one source's recordings, and then analyses them together."""

    def __init__(
        self, name: str, settings: Settings, watch: Callable[[Floats, float], None] | None, warn: Callable[[str], None]
    ) -> None:
        """`watch` is shown all ticks, with the time of the first in the timeline."""
        self._name, self._settings, self._watch, self._warn = name, settings, watch, warn
        self._model = None
        if settings.engine.table == "effects":
            if not (model := settings.tagger.file):
                raise AudiaryError('table = "effects" needs the model. Get it with `audiary model fetch`.')
            self._model = yamnet.load(model)
        self.needs = Needs(tick_samples=self._model is not None)
        self.seconds = 0.0  # of the timeline so far
        self._first: Recording | None = None
        self._heard = 0.0
        self._stretches: list[tuple[float, list[Floats]]] = []  # of unbroken audio: the start, and blocks of ticks
        self._scores: list[list[Floats]] = []  # of each stretch: the model's, for each whole second
        self._unscored: Floats | None = None  # samples, a row for each tick
        self._gaps: list[Gap] = []

    def add(self, recording: Recording, read: Iterable[Item]) -> None:
        self._first = first = self._first or recording
        if first.start and recording.start:
            missing = (recording.start - first.start).total_seconds() - self.seconds
            if missing >= SEAMLESS:
                self._skip(missing, "not recorded")
        self._unscored = None
        for item in read:
            if isinstance(item, Block):
                self._hear(item)
            elif isinstance(item, items.Lost):
                self._skip(item.seconds, item.reason)
            else:
                self._warn(item.text)

    def _skip(self, seconds: float, reason: str) -> None:
        self._gaps.append(Gap(round(self.seconds, 4), round(self.seconds + seconds, 4), reason))
        self.seconds += seconds
        self._unscored = None

    def _hear(self, block: Block) -> None:
        ticks, samples = block.ticks[:, : layout.WIDTH].copy(), block.ticks[:, layout.WIDTH :][:, :TICK]
        if self._unscored is None:
            self._stretches.append((self.seconds, []))
            self._scores.append([])
            self._unscored = samples[:0]
        if self._watch and len(ticks):
            self._watch(ticks, self.seconds)
        self._stretches[-1][1].append(ticks)
        self.seconds += block.length / RATE
        self._heard += block.length / RATE
        _check_length(self._heard)
        if self._model:
            samples = np.concatenate([self._unscored, samples])
            whole, self._unscored = np.split(samples, [len(samples) // SEGMENT_TICKS * SEGMENT_TICKS])
            windows = whole.reshape(-1, RATE)[:, :WINDOW]
            self._scores[-1] += list(self._model.scores(embed(self._model, windows) ** 2))

    def finish(
        self,
        advance: Callable[[float], None] = lambda seconds: None,
        affinity: Callable[[Floats], Floats] = local_affinity,
    ) -> Analysis:
        """`advance` is told of seconds of audio as they are clustered."""
        stretches = [np.concatenate(blocks) for _, blocks in self._stretches]
        parts = [segment_statistics(ticks) for ticks in stretches]
        if not any(map(len, parts)):
            return Analysis(self._timeline([], [], []), None, None)
        places: list[Ints] = [np.arange(len(part)) for part in parts]
        times = np.concatenate([start + STEP * at for (start, _), at in zip(self._stretches, places, strict=True)])
        offsets = np.cumsum([0, *map(len, stretches)])
        first_ticks = np.concatenate([offset + STEP_TICKS * at for offset, at in zip(offsets, places, strict=False)])
        engine = self._settings.engine
        confidences, columns = self._effects(places) if self._model else (None, None)
        try:
            findings = discover(
                np.concatenate(parts),
                times,
                key=engine.key,
                table=engine.table,
                confidences=confidences,
                affinity=affinity,
                progress=lambda count: advance(count * STEP),
            )
        except MemoryError:
            raise AudiaryError("The papers' method ran out of memory; --method online needs little.") from None

        found, ticks = findings.occurrences, np.concatenate(stretches)
        begins = first_ticks[found.first] + (SEGMENT_TICKS - STEP_TICKS) // 2
        heard = [
            ticks[at : at + STEP_TICKS * count] for at, count in zip(begins, found.stop - found.first, strict=True)
        ]
        calibration = self._settings.source(self._name).calibration_db
        calibration = engine.calibration_db if calibration is None else calibration
        levels = [round(decibels(float(each[:, layout.A_POWER].mean())) + calibration, 1) for each in heard]
        spans = zip(found.start.tolist(), found.end.tolist(), found.sound.tolist(), levels, strict=True)
        bounds = zip(findings.episodes.start, findings.episodes.end, _from_one(findings.clusters.rows), strict=True)
        timeline = self._timeline(
            list(_sounds(findings, heard)),
            [Occurrence(round(start, 4), round(end, 4), sound + 1, level) for start, end, sound, level in spans],
            [Stretch(round(float(start), 4), round(float(end), 4), category) for start, end, category in bounds],
        )
        return Analysis(timeline, findings, FEATURE_NAMES if engine.table == "acoustic" else columns)

    def _effects(self, places: list[Ints]) -> tuple[Floats, list[str]]:
        """Each segment's confidence in the likeliest effects, and their names."""
        assert self._model
        rows = [np.array(scores)[at // 2] for scores, at in zip(self._scores, places, strict=True) if len(at)]
        confidences, labels = np.concatenate(rows), self._model.labels
        likeliest = np.argsort(-confidences.sum(axis=0) * [label not in VAGUE for label in labels])[:MOST_EFFECTS]
        return confidences[:, likeliest], [word(labels[index]) for index in likeliest]

    def _timeline(self, sounds: list[Sound], occurrences: list[Occurrence], episodes: list[Stretch]) -> Timeline:
        """The papers have no longer scenes, so a scene is an episode and the time up to the next."""
        seconds = round(self.seconds, 4)
        edges = [0.0, *(episode.start for episode in episodes[1:]), seconds]
        categories = [episode.category for episode in episodes] or [1] * bool(occurrences)
        return Timeline(
            source=self._name,
            seconds=seconds,
            start=self._first and self._first.start,
            sounds=sounds,
            occurrences=occurrences,
            episodes=episodes,
            gaps=self._gaps,
            scenes=[Stretch(*row) for row in zip(edges, edges[1:], categories, strict=False)],
            alerts=[],
        )


def _from_one(labels: Ints) -> list[int]:
    numbers: list[int] = (np.unique(labels, return_inverse=True)[1] + 1).tolist()
    return numbers


def _sounds(findings: Findings, heard: list[Floats]) -> Iterator[Sound]:
    """`heard` holds the ticks of each occurrence."""
    for sound, (score, group) in enumerate(zip(findings.importance, _from_one(findings.groups), strict=True)):
        own = np.flatnonzero(findings.occurrences.sound == sound)
        some = [takes_of(heard[index]) for index in own[:: -(-len(own) // DESCRIBED)]]
        for run, takes in enumerate(some):
            takes["run"] = run
        words = describe(profile(np.concatenate(some), 0.0)) if any(map(len, some)) else "silence"
        yield Sound(sound + 1, None, sound in findings.key, round(float(score), 3), group, description=words)

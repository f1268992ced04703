"""Keeps one source's sounds: the window, the memory, the model, and the events that follow from changing them."""

from collections.abc import Mapping

import numpy as np
from msgspec import Struct

from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.events import Event, SoundDescribed, SoundDiscovered, SoundMerged, SoundRanked
from audiary_pipeline.features import layout
from audiary_pipeline.hearing.segments import ACOUSTIC, SEGMENT, Segments
from audiary_pipeline.ids import UNKNOWN, NewId
from audiary_pipeline.papers.key_sounds import SoundStatistics
from audiary_pipeline.papers.spectral import label_runs, smooth_labels
from audiary_pipeline.saving import Format, Packed, Parts, pack, unpack
from audiary_pipeline.settings import EngineSettings
from audiary_pipeline.sounds import portrait
from audiary_pipeline.sounds.catalogue import Catalogue, Sound
from audiary_pipeline.sounds.memory import EXEMPLAR, TAUGHT, Exemplars, exemplars_of, founders, remember
from audiary_pipeline.sounds.metric import Noise
from audiary_pipeline.sounds.model import Model, Votes
from audiary_pipeline.sounds.ranking import rank
from audiary_pipeline.sounds.refit import Fit, Snapshot, refit
from audiary_pipeline.sounds.spans import Span, Spans

Events = list[Event[float]]
Moves = dict[int, dict[int, float]]  # for a sound, the share of its past that now belongs to each of its heirs
EDGE_SEGMENTS = 2
DESCRIBE_AGAIN = 3  # at so many times the segments
IMPORTANCE_STEP = 0.1  # a smaller change is no news


class SavedSounds(Struct):
    catalogue: dict[int, Sound]
    memory: Packed
    scatter: bytes
    pairs: float


FORMAT = Format("sounds", SavedSounds)


class SoundTracker:
    def __init__(self, settings: EngineSettings, new_id: NewId) -> None:
        self.catalogue = Catalogue()
        self.memory: Exemplars = np.zeros(0, EXEMPLAR)
        self.noise = Noise()
        self.model: Model | None = None
        self.spans = Spans(settings.calibration_db)
        self._settings, self._new_id = settings, new_id
        self._window: Segments = np.zeros(0, SEGMENT)  # as of the last snapshot
        self._take: Ints = np.zeros(0, np.int64)  # of the window's segments as of the last refit
        self._newer: list[Segments] = []
        self._moves: list[Moves] = []

    def hear(self, segments: Segments) -> Votes:
        self._newer.append(segments[list(SEGMENT.names or ())].astype(SEGMENT))
        if self.model:
            return self.model.vote(segments["acoustic"])
        return Votes(np.full(len(segments), UNKNOWN), np.ones(len(segments), np.float32))

    def nearest(self, values: Floats) -> tuple[int | None, bool]:
        """The known sound nearest to a segment, and whether the segment is of a sound that the user ignores."""
        if not self.model:
            return None, False
        voted = self.catalogue.get(self.model.vote(values[None]).sound[0])
        shown = list(self.catalogue.keys() - self.catalogue.hidden())
        return self.model.nearest_sound(values, shown), bool(voted and voted.ignored)

    def snapshot(self) -> Snapshot | None:
        """Its arrays are never changed afterwards, only replaced."""
        if self._newer:
            self._window = _joined([self._window, *self._newer])
            self.noise = self.noise.plus(self._window[-sum(map(len, self._newer)) :])
            self._newer = []
        if not len(self._window) + len(self.memory):
            return None
        taught = [id for id, sound in self.catalogue.items() if sound.taught]
        return Snapshot(self.memory, self._window, self.noise, self.catalogue.owners(), taught)

    def adopt(self, fit: Fit, now: float) -> Events:
        """Put the refit of the last snapshot to use."""
        heirs, merges = self.catalogue.match(fit, founders(self.memory), self._new_id)
        events = [event for id, into in merges.items() for event in self.merge(id, into, now)]
        sound = heirs[fit.cluster]
        self._moves.append(_splits(self.memory["sound"], sound[: len(self.memory)]))
        self.memory["sound"] = sound[: len(self.memory)]
        self._window["sound"] = _smoothed(heirs[fit.window_cluster], self._window["run"])
        self._take = fit.window_take
        events += self._announce(now)
        self._use(fit, sound)
        return events + self.spans.revise(self._window, now)

    def _use(self, fit: Fit, sound: Ints) -> None:
        self.spans.hidden = self.catalogue.hidden()
        # A sound that was found in the memory alone has no example yet, and is announced when it is next heard.
        silent = [id for id in self.spans.hidden if not self.catalogue[id].ambient]
        self.model = Model(fit.metric, fit.columns, fit.scales, np.where(np.isin(sound, silent), UNKNOWN, sound))

    def _announce(self, now: float) -> Events:
        """A sound's first seconds say little about it, so it is described again as the window holds more of it."""
        events: Events = []
        labels = np.where(self._window["foreground"], self._window["sound"], UNKNOWN)
        for id, sound in self.catalogue.items():
            own = labels == id
            if sound.ambient or np.count_nonzero(own) <= DESCRIBE_AGAIN * sound.described:
                continue
            segments = self._window[own]
            profile = portrait.profile(segments, self._settings.calibration_db)
            if sound.announced:
                events.append(SoundDescribed(time=now, sound=id, profile=profile))
            else:
                events.append(SoundDiscovered(time=now, sound=id, profile=profile, example=portrait.example(segments)))
            sound.announced, sound.described = True, len(segments)
        return events

    def merge(self, id: int, into: int, now: float) -> Events:
        gone = self.catalogue.merge(id, into)
        self._rename(id, into)
        return [SoundMerged(time=now, sound=id, into=into)] if gone.announced else []

    def shape(self, id: int) -> None:
        """The user cares about this sound. If it had been dropped, it comes back with no exemplars."""
        sound = self.catalogue.setdefault(id, Sound(announced=True))
        sound.shaped, sound.ambient = True, False
        self.spans.hidden = self.catalogue.hidden()

    def forget(self, id: int, events: Events) -> None:
        if self.spans.open and self.spans.open.sound == id:
            self.spans.finish(events)
        self.snapshot()
        gone = [span for span in self.spans.ended if span.sound == id]
        kept = self._window["sound"] != id
        for span in gone:
            kept &= (self._window["start"] < span.start) | (self._window["start"] >= span.end)
        self.spans.ended = [span for span in self.spans.ended if span.sound != id]
        self._window, self._take = self._window[kept], self._take[kept[: len(self._take)]]
        self._drop(id)

    def erase(self, start: float, end: float) -> None:
        """From the memory. The window holds nothing of that time."""
        self.memory = self.memory[(self.memory["start"] < start - 1) | (self.memory["start"] > end + 1)]
        self.model = None
        for sound in self.catalogue.values():
            sound.last_heard = float(start) if start < sound.last_heard <= end else sound.last_heard
        left = {*self.memory["sound"].tolist(), *(span.sound for span in self.spans.ended)}
        for id in [id for id, sound in self.catalogue.items() if id not in left and not sound.shaped]:
            self._drop(id)

    def drop_surplus(self, now: float) -> None:
        for id in self.catalogue.surplus(now, {span.sound for span in self.spans.ended}):
            self._drop(id)

    def take_moves(self) -> list[Moves]:
        """How the past of sounds has been handed on since the last call, by merges, splits and drops, in order."""
        moves, self._moves = self._moves, []
        return moves

    def _drop(self, id: int) -> None:
        self.catalogue.pop(id, None)
        self.memory = self.memory[self.memory["sound"] != id]
        self._rename(id, UNKNOWN)

    def _rename(self, id: int, into: int) -> None:
        for labels in (self.memory["sound"], self._window["sound"], *([self.model.sound] if self.model else [])):
            labels[labels == id] = into
        self.spans.rename(id, into)
        self._moves.append({id: {} if into == UNKNOWN else {into: 1.0}})

    def teach(self, examples: list[Segments], name: str, runs: range, now: float) -> tuple[int, Events]:
        segments, take = _joined(examples), np.repeat(np.arange(len(examples)), list(map(len, examples)))
        segments["run"] = np.array(runs)[take]
        self.noise = self.noise.plus(segments)
        events: Events = []
        id = next((id for id, sound in self.catalogue.items() if sound.name == name), UNKNOWN)
        if id == UNKNOWN:
            id = self._new_id("sound")
            self.catalogue[id] = Sound(announced=True, described=len(segments), shaped=True, taught=True, name=name)
            profile = portrait.profile(segments, self._settings.calibration_db)
            events.append(SoundDiscovered(time=now, sound=id, profile=profile, example=None))
        segments["sound"], segments["start"] = id, TAUGHT
        self.memory = remember(self.memory, exemplars_of(segments, take))
        return id, events

    def settle(self, until: float) -> list[Span]:
        """Move what ended by then, and has been refitted, from the window to the memory. Returns its spans."""
        fitted = self._window[: len(self._take)]
        spans = [span for span in self.spans.ended if len(fitted) and span.end <= min(until, fitted["end"][-1])]
        if not spans:
            return []
        count = np.searchsorted(fitted["start"], spans[-1].end - 0.01)
        self.memory = remember(self.memory, exemplars_of(fitted[:count], self._take[:count]))
        self._window, self._take = self._window[count:], self._take[count:]
        del self.spans.ended[: len(spans)]
        for span in spans:
            if span.sound != UNKNOWN:
                seconds = span.end - span.start
                self.catalogue[span.sound].count_in(1, seconds, seconds**2, span.end)
        return spans

    def remembered(self) -> Exemplars:
        """The memory as it would be if the whole window had settled."""
        return remember(self.memory, exemplars_of(self._window[: len(self._take)], self._take))

    def save(self) -> Parts:
        memory, scatter = pack(self.remembered(), [ACOUSTIC]), self.noise.scatter.astype("<f4").tobytes()
        return FORMAT.dump(SavedSounds(dict(self.catalogue), memory, scatter, float(self.noise.pairs)))

    def restore(self, parts: Parts) -> None:
        if not (saved := FORMAT.load(parts)):
            return
        self.catalogue.update(saved.catalogue)
        self.noise = Noise(np.frombuffer(saved.scatter, "<f4").reshape(ACOUSTIC.width, -1).astype(float), saved.pairs)
        self.memory = memory = unpack(saved.memory, EXEMPLAR, [ACOUSTIC])
        if snapshot := self.snapshot():
            self._use(refit(snapshot), memory["sound"])

    def mean_features(self, ids: Ints) -> Floats:
        """A row for each sound, less the mean of all."""
        exemplars = self.remembered()
        values = exemplars["acoustic"][:, : layout.FEATURES].astype(float)
        values -= values.sum(axis=0) / max(len(values), 1)
        member = exemplars["sound"] == ids[:, None]
        means: Floats = member @ values / np.maximum(member.sum(axis=1, keepdims=True), 1)
        return means

    def rank(self, heard: float, groups: Mapping[int, int], now: float) -> Events:
        sounds = {id: sound for id, sound in self.catalogue.items() if sound.announced}
        sums = {
            id: [it.count, it.seconds, it.squares] for id, it in sounds.items() if not it.ignored and not it.ambient
        }
        for start, end, id, *_ in self.spans.ended:
            if id in sums:
                count, seconds, squares = sums[id]
                sums[id] = [count + 1, seconds + end - start, squares + (end - start) ** 2]
        sums = {id: values for id, values in sums.items() if values[0]}
        counts, total, square = np.array(list(sums.values()), float).reshape(-1, 3).T
        length = total / counts
        deviation = np.sqrt(np.maximum(square / counts - length**2, 0))
        statistics = SoundStatistics(np.array(list(sums)), counts.astype(int), total, length, deviation)
        scores, keys = rank(statistics, heard, self._settings.key)
        ranks = dict(zip(sums, zip(scores.round(2).tolist(), keys.tolist(), strict=True), strict=True))
        events: Events = []
        for id, sound in sounds.items():
            (importance, key), group = ranks.get(id, (0.0, False)), groups.get(id, sound.group)
            if (key, group) != (sound.key, sound.group) or abs(importance - sound.importance) >= IMPORTANCE_STEP:
                sound.key, sound.group, sound.importance = key, group, importance
                events.append(SoundRanked(time=now, sound=id, key=key, importance=importance, group=group or None))
        return events


def _joined(parts: list[Segments]) -> Segments:
    """As `np.concatenate`, which spends longer on comparing the fields of many small parts than on copying."""
    return np.frombuffer(bytearray().join(part.tobytes() for part in parts), SEGMENT)


def _splits(before: Ints, after: Ints) -> Moves:
    moves = {}
    for id in set(before[before != after].tolist()) - {UNKNOWN}:
        heirs, counts = np.unique(after[before == id], return_counts=True)
        moves[id] = dict(zip(heirs.tolist(), (counts / counts.sum()).tolist(), strict=True))
    return moves


def _smoothed(sound: Ints, run: Ints) -> Ints:
    """Smooth lone labels, and give an unknown onset or echo to its sound, but never from one run into another."""
    width = sound.max(initial=0) + 1
    first, stop, labels = label_runs(smooth_labels(run * width + sound))
    run, sound = np.divmod(labels, width)
    for index in np.flatnonzero((sound == UNKNOWN) & (stop - first <= EDGE_SEGMENTS)).tolist():
        beside = [it for it in (index - 1, index + 1) if 0 <= it < len(run) and run[it] == run[index]]
        sound[index] = sound[beside[0]] if beside else UNKNOWN
    return np.repeat(sound, stop - first)

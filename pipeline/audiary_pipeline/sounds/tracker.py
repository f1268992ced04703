"""Keeps one source's sounds: the takes, the labeller, and the events that follow from changing them.

Invariant: `takes` are in order of time. The first `settled` are the memory, and the rest are the window.
"""

from collections import deque
from collections.abc import Iterator
from itertools import takewhile

import numpy as np

from audiary_pipeline.arrays import Floats, Ints, Mask
from audiary_pipeline.backdrops.tracker import BackdropTracker
from audiary_pipeline.events import Event, SoundDescribed, SoundDiscovered, SoundMerged
from audiary_pipeline.hearing.embedding import Tagger
from audiary_pipeline.hearing.segments import ACOUSTIC, TEXTURE, Segments, segment_type
from audiary_pipeline.ids import UNKNOWN, NewId
from audiary_pipeline.saving import Parts
from audiary_pipeline.settings import EngineSettings
from audiary_pipeline.sounds import bouts, memory, portrait
from audiary_pipeline.sounds.catalogue import Catalogue
from audiary_pipeline.sounds.describing import vectors_of, width_for
from audiary_pipeline.sounds.labelling import Favour, Labeller, Votes
from audiary_pipeline.sounds.metric import Noise
from audiary_pipeline.sounds.mimicry import Mimicry
from audiary_pipeline.sounds.pins import PIN, Pins
from audiary_pipeline.sounds.refit import Fit, Snapshot
from audiary_pipeline.sounds.saved import FORMAT, Kept, SavedSounds
from audiary_pipeline.sounds.spaces import Metrics, learn_widths, with_views
from audiary_pipeline.sounds.spans import Labelled, Span, Spans
from audiary_pipeline.sounds.suggesting import suggest
from audiary_pipeline.sounds.takes import Takes, shares_of, take_type
from audiary_pipeline.sounds.vectors import MEL

Events = list[Event[float]]
Moves = dict[int, dict[int, float]]  # for a sound, the share of its past that now belongs to each of its heirs

POOLED = 2  # a run's latest segments that a live label rests on. Higher is surer, and notices a change later
LOOKED_BACK = 60  # the latest segments that `nearest` can be asked about
DESCRIBE_AGAIN = 3  # times more must be heard of a sound before it is described again. Higher sends fewer events
TAKING_OVER = 6  # takes that a cluster needs to replace an unnamed sound's inherited pins. Higher keeps them longer


class SoundTracker:
    def __init__(
        self, settings: EngineSettings, new_id: NewId, backdrops: BackdropTracker, tagger: Tagger | None
    ) -> None:
        self.settings, self.new_id, self.tagger = settings, new_id, tagger
        self.width = width_for(tagger)
        self.catalogue = Catalogue()
        self.takes: Takes = np.zeros(0, take_type(self.width))
        self.settled = 0
        self.pins: Pins = np.zeros(0, PIN)
        self.noise = Noise(np.zeros((self.width, self.width), np.float32))
        self.metrics = Metrics()
        self.labeller: Labeller | None = None
        self.spans = Spans(settings.calibration_db)
        self._backdrops, self.mimicry = backdrops, Mimicry(self.width)
        # Until a refit, a segment waits as its vector and what else a take needs of it.
        whole = segment_type(tagger)
        self._kept = [name for name in whole.names or () if name not in (ACOUSTIC.name, TEXTURE.name)]
        self._kept_type = np.dtype([(name, whole[name]) for name in self._kept], align=True)
        self._uncut: list[tuple[Segments, Floats]] = []  # segments that are in no take yet, with their vectors
        self._cut_until = 0.0  # the end of the last segment that is in a take
        self._pictures: dict[float, bytes] = {}  # of the window's takes
        self._latest = np.zeros((POOLED - 1, self.width + 1), np.float32), np.full(POOLED - 1, -1)  # sums, and runs
        self._judged: deque[tuple[float, Floats, int]] = deque(maxlen=LOOKED_BACK)  # start, pooled vector and label
        self._favour: Favour | None = None  # from what was heard before the last beat
        self._moves: list[Moves] = []

    @property
    def window(self) -> Takes:
        return self.takes[self.settled :]

    def hear(self, segments: Segments) -> Iterator[Labelled]:
        vectors = vectors_of(segments, self.tagger)
        self._uncut.append((segments[self._kept].astype(self._kept_type), vectors))
        shares = shares_of(segments)
        weighted = np.hstack([shares * vectors, shares])
        sums, run = np.concatenate([self._latest[0], weighted]), np.append(self._latest[1], segments["run"])
        self._latest = sums[1 - POOLED :], run[1 - POOLED :]
        pooled = weighted.copy()
        for back in range(1, POOLED):
            earlier = slice(POOLED - 1 - back, -back)
            pooled += sums[earlier] * (run[earlier] == segments["run"])[:, None]
        pooled = pooled[:, :-1] / pooled[:, -1:]
        held = self._backdrops.held(segments)
        sound, sure = self.classify(pooled, held)
        if held.any():
            sound[held] = self.mimicry.sift(sound[held], self._backdrops.above(segments[held]))
        columns = [segments[field].tolist() for field in ("start", "end", "run", "foreground", "energy")]
        self._judged.extend(zip(columns[0], pooled, labels := sound.tolist(), strict=True))
        return map(Labelled._make, zip(*columns, held.tolist(), labels, sure.tolist(), weighted, strict=True))

    def hear_programme(self, segments: Segments) -> None:
        """Samples of a backdrop that plays."""
        self.mimicry.sample(vectors_of(segments, self.tagger))

    def beat(self, now: float) -> None:
        recent = takewhile(lambda span: span.end > now - 3 * bouts.FADING_SECONDS, reversed(self.spans.ended))
        self._favour = bouts.favour_now((now - it.end, it.sound, it.end - it.start) for it in recent if it.shown)

    def classify(self, vectors: Floats, held: Mask | None = None) -> Votes:
        """What whole occurrences, which may be narrower than this engine's, would now be reported as.

        With `held`, they are instead the beginnings of what is being heard, some of them over a backdrop.
        """
        if self.labeller and vectors.shape[1] not in self.metrics.by_width:
            self.rebuild(vectors.shape[1])
        if not self.labeller:
            return Votes(np.full(len(vectors), UNKNOWN), np.zeros(len(vectors), np.float32))
        live = held is not None
        sound, sure = self.labeller.ballot(vectors, held=held, live=live).votes(self._favour if live else None)
        # A sound that was found in the memory alone has no example yet, and is announced when it is next heard.
        return Votes(np.array([id if self.catalogue.reports(id) else UNKNOWN for id in sound.tolist()], np.int64), sure)

    def nearest(self, start: float) -> tuple[int | None, bool]:
        """The known sound nearest to the recent segment that starts then, and whether it is one that is ignored."""
        if not self.labeller or not self._judged:
            return None, False
        _, vector, label = min(self._judged, key=lambda judged: abs(judged[0] - start))
        shown = self.catalogue.keys() - self.catalogue.hidden()
        nearest = label if label in shown else int(self.labeller.nearest_sounds(vector[None], shown)[0])
        return nearest or None, label in self.catalogue and self.catalogue[label].ignored

    def snapshot(self, *, sounding: bool) -> Snapshot | None:
        """`sounding` says that the latest run may go on. Nothing that it holds is changed afterwards."""
        segments, vectors = self._uncut_joined()
        if not len(segments) + len(self.takes) + len(self.pins):
            return None
        takes = self.takes.copy()
        takes["held"][self.settled :] = self._backdrops.held(self.window)
        takes["vouched"][takes["held"]] = 0
        held, owners = self._backdrops.held(segments), self.catalogue.owners()
        return Snapshot(
            takes,
            self.settled,
            segments,
            vectors,
            held,
            sounding,
            self.pins,
            self.noise,
            self.metrics,
            owners,
            self.tagger,
        )

    def _uncut_joined(self) -> tuple[Segments, Floats]:
        # `np.concatenate` spends longer on comparing the fields of many small parts than on copying them.
        segments = np.frombuffer(bytearray().join(part.tobytes() for part, _ in self._uncut), self._kept_type)
        vectors = np.concatenate([np.zeros((0, self.width), np.float32), *(part for _, part in self._uncut)])
        self._uncut = [(segments, vectors)]
        return segments, vectors

    def adopt(self, fit: Fit, now: float) -> Events:
        """Put the refit of the last snapshot to use."""
        segments, vectors = self._uncut[0]
        self._uncut[0] = segments[fit.used :].copy(), vectors[fit.used :].copy()
        self._cut_until = float(segments["end"][fit.used - 1]) if fit.used else self._cut_until
        self.takes, self.noise, self.metrics = fit.takes, fit.noise, fit.metrics
        self._pictures |= fit.pictures
        clear = ~self.takes["held"]
        heirs, merges = self.catalogue.match(self.takes[clear], fit.group, self.new_id)
        events = [event for id, into in merges.items() for event in self.merge(id, into, now)]
        self.takes["sound"] = UNKNOWN
        self.takes["sound"][clear] = heirs[fit.group]
        self.keep(np.append(np.ones(self.settled, bool), ~self._backdrops.drowned(self.window)))
        return events + self.relabel(now)

    def outdate_metric(self) -> None:
        """Have the next refit learn it again, however little has been heard."""
        self.metrics = self.metrics._replace(unseen=np.inf)

    def keep(self, kept: np.ndarray) -> None:
        if not kept.all():
            self.takes, self.settled = self.takes[kept], int(kept[: self.settled].sum())

    def rebuild(self, *widths: int) -> None:
        """Make the labeller that the takes and pins now give, with any metric that it lacks."""
        clear = self.takes[~self.takes["held"]]
        wanted = {self.width, *widths, *np.minimum(self.pins["width"], self.width).tolist()}
        if wanted - self.metrics.by_width.keys():
            by_width = learn_widths(clear, self.pins, self.noise, wanted, self.metrics.by_width)
            self.metrics = with_views(
                self.metrics._replace(by_width=by_width), clear, self.takes[self.takes["held"]], self.noise
            )
        known = len(clear) + len(self.pins) and wanted <= self.metrics.by_width.keys()
        self.labeller = Labeller(self.metrics, clear, self.pins, self.catalogue.owners()) if known else None
        self.spans.hidden = self.catalogue.hidden()

    def relabel(self, now: float) -> Events:
        """Label every take by the labeller that they now give, and report what that changes in the window."""
        self.rebuild()
        events = self._hand_over(now)
        takes, before = self.takes, self.takes["label"][: self.settled].copy()
        takes["label"] = UNKNOWN
        if self.labeller:
            ballot = self.labeller.ballot(takes["vector"], takes=takes, held=takes["held"])
            takes["label"], takes["sure"] = ballot.votes()
            window = self.window
            for _ in range(2):
                heard = window[["start", "label", "seconds"]][window["foreground"] & (window["label"] != UNKNOWN)]
                favour = bouts.favour(window["start"], heard["start"], heard["label"], heard["seconds"])
                window["label"], window["sure"] = ballot.since(self.settled).votes(favour)
            if (held := window["held"]).any():
                self.mimicry.judge(self.labeller, self.catalogue.keys() - self.catalogue.hidden())
                window["label"][held] = self.mimicry.sift(window["label"][held], self._backdrops.above(window[held]))
        middle = (takes["start"] + takes["end"]) / 2
        for pin in self.pins[~self.pins["inherited"] & (self.pins["end"] > 0)]:
            meant = (middle > pin["start"]) & (middle < pin["end"]) & (~pin["wrong"] | (takes["label"] == pin["sound"]))
            takes["label"][meant], takes["sure"][meant] = (UNKNOWN, 0) if pin["wrong"] else (pin["sound"], 1)
        self._moves.append(_splits(before, takes["label"][: self.settled]))
        events += self._announce(now)
        self.spans.hidden = self.catalogue.hidden()
        return events + self.spans.revise(self.window, self._cut_until, now)

    def _hand_over(self, now: float) -> Events:
        """Give each unnamed sound that has inherited pins the nearest cluster that they claim, and drop the pins.

        The other clusters that they claimed are then free, so an old sound that held several things comes apart.
        """
        events: Events = []
        for id in set(self.pins["sound"][self.pins["inherited"]].tolist()) - self.catalogue.owners().keys():
            if not self.labeller:  # nothing has been heard since the pins were inherited
                break
            sizes = np.bincount(self.takes["cluster"][~self.takes["held"]])[self.labeller.clusters]
            claims = np.where((self.labeller.sound == id) & (sizes >= TAKING_OVER), self.labeller.claimed, np.inf)
            if np.isfinite(claims).any():
                own = int(self.takes["sound"][self.takes["cluster"] == self.labeller.clusters[claims.argmin()]][0])
                events += self.merge(own, id, now) if own not in (id, UNKNOWN) else []
                self.pins = self.pins[self.pins["sound"] != id]
                self.rebuild()
        return events

    def _announce(self, now: float) -> Events:
        """A sound's first seconds say little about it, so it is described again as the window holds more of it."""
        events: Events = []
        heard = self.takes["foreground"] & ~self.takes["held"]
        labels = np.where(heard, self.takes["label"], UNKNOWN)
        ids, place = np.unique(labels[self.settled :], return_inverse=True)
        for id, segments in zip(ids.tolist(), (2 * np.bincount(place, self.window["seconds"])).tolist(), strict=True):
            if id == UNKNOWN or (sound := self.catalogue[id]).ambient:
                continue
            if not sound.announced or segments > DESCRIBE_AGAIN * sound.described:
                takes = self.window[labels[self.settled :] == id]
                profile = portrait.profile(takes, self.settings.calibration_db)
                if sound.announced:
                    events.append(SoundDescribed(time=now, sound=id, profile=profile))
                else:
                    example = portrait.example(takes, self._pictures)
                    events.append(SoundDiscovered(time=now, sound=id, profile=profile, example=example))
                sound.announced, sound.described = True, round(segments)
            if self.tagger:
                events += suggest(id, sound, self.takes[labels == id], self.tagger, now)
        # What is labelled as a sound with no example yet, such as a take over a backdrop, cannot be reported as it.
        unreported = [id for id in self.catalogue if not self.catalogue.reports(id)]
        self.window["label"][np.isin(self.window["label"], unreported)] = UNKNOWN
        return events

    def merge(self, id: int, into: int, now: float) -> Events:
        gone = self.catalogue.merge(id, into)
        self._rename(id, into)
        return [SoundMerged(time=now, sound=id, into=into)] if gone.announced else []

    def drop(self, id: int) -> None:
        self.catalogue.pop(id, None)
        self.pins = self.pins[self.pins["sound"] != id]
        self.keep((self.takes["sound"] != id) | (np.arange(len(self.takes)) >= self.settled))
        self.takes["vouched"][self.takes["sound"] == id] = 0
        self._rename(id, UNKNOWN)

    def drop_uncut(self, spans: list[Span]) -> None:
        """Lose the segments of these spans that are in no take yet."""
        segments, vectors = self._uncut_joined()
        kept = np.ones(len(segments), bool)
        for span in spans:
            kept &= (segments["start"] < span.start) | (segments["start"] >= span.end)
        self._uncut = [(segments[kept], vectors[kept])]

    def _rename(self, id: int, into: int) -> None:
        self.pins = self.pins.copy()
        for labels in (self.takes["sound"], self.takes["label"], self.pins["sound"]):
            labels[labels == id] = into
        if self.labeller:
            self.labeller.sound[self.labeller.sound == id] = into
        self.spans.rename(id, into)
        self._moves.append({id: {} if into == UNKNOWN else {into: 1.0}})

    def take_moves(self) -> list[Moves]:
        """How the past of sounds has been handed on since the last call, by merges, splits and drops, in order."""
        moves, self._moves = self._moves, []
        return moves

    def settle(self, until: float) -> list[Span]:
        """Move what ended by then, and has been refitted, from the window to the memory. Returns its spans."""
        spans = [span for span in self.spans.ended if span.end <= min(until, self._cut_until)]
        del self.spans.ended[: len(spans)]
        for span in spans:
            if span.sound != UNKNOWN:
                seconds = span.end - span.start
                self.catalogue[span.sound].count_in(1, seconds, seconds**2, span.end)
        edge = spans[-1].end - 0.01 if spans else -np.inf
        if count := int(np.searchsorted(self.window["start"], edge)):
            self._pictures = {start: picture for start, picture in self._pictures.items() if start >= edge}
            self.settled += count
            self.keep(np.append(memory.kept(self.takes[: self.settled]), np.ones(len(self.window), bool)))
        return spans

    def drop_surplus(self, now: float) -> None:
        present = {span.sound for span in self.spans.all()} | {*self.window["sound"].tolist()}
        used = {*self.takes["sound"].tolist(), *self.takes["label"].tolist(), *self.pins["sound"].tolist()}
        for id in (surplus := self.catalogue.surplus(now, present, used)):
            self.drop(id)
        if surplus:
            self.rebuild()

    def save(self) -> Parts:
        """The memory is saved as it would be if the whole window had settled."""
        kept = Kept.of(self.catalogue, self.takes[memory.kept(self.takes)], self.pins, self.tagger)
        return FORMAT.dump(SavedSounds.of(kept, self.noise))

    def restore(self, parts: Parts) -> None:
        if saved := FORMAT.load(parts):
            self.catalogue.update(saved.kept.catalogue)
            self.takes, self.pins = saved.kept.records(self.tagger)
            self.settled, self.noise = len(self.takes), saved.noise(self.width)
            self.rebuild()

    def mean_features(self, ids: Ints) -> Floats:
        """A row for each sound, less the mean of all."""
        values = self.takes["vector"][:, : MEL.stop].astype(float)
        values -= values.sum(axis=0) / max(len(values), 1)
        member = self.takes["label"] == ids[:, None]
        means: Floats = member @ values / np.maximum(member.sum(axis=1, keepdims=True), 1)
        return means


def _splits(before: Ints, after: Ints) -> Moves:
    moves = {}
    for id in set(before[before != after].tolist()) - {UNKNOWN}:
        heirs, counts = np.unique(after[before == id], return_counts=True)
        moves[id] = dict(zip(heirs.tolist(), (counts / counts.sum()).tolist(), strict=True))
    return moves

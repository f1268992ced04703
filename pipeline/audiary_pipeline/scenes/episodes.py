"""Reports the window's episodes once they are over, each with a category."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from audiary_pipeline.events import EpisodeEnded, Event
from audiary_pipeline.ids import UNKNOWN, NewId
from audiary_pipeline.papers.episodes import MEMORY_SECONDS, find_episodes
from audiary_pipeline.saving import Format, Parts
from audiary_pipeline.scenes import cutting, evidence
from audiary_pipeline.scenes.categories import Categories, SavedCategories
from audiary_pipeline.scenes.rows import Columns
from audiary_pipeline.sounds.decoder import Span

# The paper's threshold, the mean affinity plus a deviation, cuts five pairs in six whatever they are. This fixed one
# joins related sounds within about 15 s, and unrelated ones only if they touch.
LEAST_AFFINITY = 0.3  # from 0 to 1. Higher gives more and shorter episodes
LONGEST_SECONDS = 60.0  # seconds after which an episode is cut at a key sound. Higher reports long ones later
FORMAT = Format("episodes", SavedCategories)


class EpisodeTracker:
    def __init__(self, new_id: NewId) -> None:
        self.categories = Categories()
        self._new_id = new_id
        self._reported = 0.0  # the end of the last episode

    def save(self) -> Parts:
        return FORMAT.dump(SavedCategories(dict(self.categories)))

    def restore(self, parts: Parts) -> None:
        if saved := FORMAT.load(parts):
            self.categories.update(saved.categories)

    def report(
        self, spans: Sequence[Span], keys: list[int], columns: Columns, now: float, *, final: bool
    ) -> list[Event[float]]:
        # The paper's occurrences do not overlap, so each is taken to end where the next starts.
        known = [span for span in spans if span.sound != UNKNOWN]
        nexts = [*(span.start for span in known[1:]), np.inf]
        shown = [Span(it.start, min(it.end, end), it.sound) for it, end in zip(known, nexts, strict=False)]
        over = now if final else now - 2 * MEMORY_SECONDS
        episodes = [episode for episode in self._find(shown, keys) if episode[-1].end <= over]
        if not episodes:
            return []
        self._reported = episodes[-1][-1].end
        starts, ends = np.array([(episode[0].start, episode[-1].end) for episode in episodes]).T
        rows = columns.of_spans(shown, starts, ends)
        rows[:, 0] = evidence.RATE_SECONDS * rows[:, 1:].sum(axis=1)  # the mix matters, and not the pace
        ids, past, owner = self.categories.past(columns)
        cluster = cutting.categorise(rows, past, owner, evidence.prior_mix(np.vstack([past, rows])))
        before = np.append(ids, np.full(len(rows), UNKNOWN))
        categories, merged = self.categories.adopt(cluster, before, np.ones(len(before)), self._new_id, now)
        categories = categories[len(ids) :]
        for category in set(categories.tolist()):
            self.categories[category].past.add(columns.tally(rows[categories == category].sum(axis=0)))
        self.categories.prune(set())

        events: list[Event[float]] = [*merged]
        for episode, category in zip(episodes, categories.tolist(), strict=True):
            seconds: Counter[int] = Counter()
            for span in episode:
                seconds[span.sound] += round(1000 * (span.end - span.start))
            sounds = tuple(sound for sound, _ in seconds.most_common() if sound in keys)
            start, end = round(episode[0].start, 3), round(episode[-1].end, 3)
            events.append(EpisodeEnded(time=end, start=start, end=end, category=category, sounds=sounds))
        return events

    def _find(self, shown: list[Span], keys: list[int]) -> list[list[Span]]:
        """The episodes not yet reported. One that goes on too long is cut before a key sound."""
        if not shown:
            return []
        start, end, sound = map(np.array, zip(*((it.start, it.end, it.sound) for it in shown), strict=True))
        found = find_episodes(start, end, sound, np.array(keys, np.int64), threshold=LEAST_AFFINITY)
        episodes: list[list[Span]] = []
        for first, stop in zip(found.first.tolist(), found.stop.tolist(), strict=True):
            parts: list[list[Span]] = []
            for span in shown[first:stop]:
                if span.start < self._reported:
                    continue
                if not parts or (span.sound in keys and span.end - parts[-1][0].start > LONGEST_SECONDS):
                    parts.append([])
                parts[-1].append(span)
            episodes += [part for part in parts if any(span.sound in keys for span in part)]
        return episodes

"""Where things go in an entry's timeline. Places and widths are percentages of what was heard."""

from typing import NamedTuple

from audiary.describing import QUIET, added
from audiary.phrases import deafness
from audiary.views.diary.days import at_hour, clock, local
from audiary.views.diary.model import Diary, Entry, Stretch

COLOURS = 7  # the style sheet has c0 to c6
MOST_TICKS = 8
LEAST_RANGE = 20.0  # dB, so that a level that hardly moves looks flat


class Box(NamedTuple):
    x: float
    width: float
    colour: str
    tip: str


class Picture:
    def __init__(self, entry: Entry, heard: Stretch) -> None:
        self._heard = heard
        seconds = added({scene.title: scene.length} for scene in entry.scenes)
        busy = [title for title in seconds if title != QUIET]
        self.legend = {title: f"c{place}" for place, title in enumerate(busy[:COLOURS])}
        self.legend |= {QUIET: "quiet"} if QUIET in seconds else {}
        self.others = len(busy) > COLOURS
        self.scenes = [self._box(each, self.legend.get(each.title, "other"), each.title) for each in entry.scenes]
        gaps = (gap for gap in entry.gaps if not gap.scheduled and gap.start < heard.end and gap.end > heard.start)
        self.gaps = [self._box(gap, "gap", deafness(gap.reason)) for gap in gaps]
        self.alerts = [self._box(alert, "alert", alert.title) for alert in entry.alerts]
        self.steps, self.outline = len(entry.levels), _outline(entry.levels)

    def ticks(self, diary: Diary) -> list[tuple[float, str]]:
        """Round local times."""
        start, length = self._heard.start.timestamp(), self._heard.length
        step = next((m for m in (1, 2, 5, 10, 15, 30, 60, 120) if length <= 60 * m * MOST_TICKS), 180)
        times = {at_hour(diary.day, minute / 60, diary.zone) for minute in range(0, 24 * 60, step)}
        places = ((round(100 * (time - start) / length, 2), time) for time in sorted(times))
        return [(x, f"{local(time, diary.zone):%H:%M}") for x, time in places if 4 < x < 96]

    def _box(self, stretch: Stretch, colour: str, title: str) -> Box:
        start, end = (
            min(max(100 * (time - self._heard.start).total_seconds() / self._heard.length, 0), 100)
            for time in (stretch.start, stretch.end)
        )
        return Box(round(start, 3), round(end - start, 3), colour, f"{clock(stretch.start)} {title}")


def _outline(levels: list[float | None]) -> str:
    """An SVG path of the levels, one unit to a step and 100 high."""
    known = [level for level in levels if level is not None]
    low = min(known, default=0) - 2
    span = max(max(known, default=0) - low, LEAST_RANGE)
    heights = (0 if level is None else 100 * (level - low) / span for level in levels)
    return "M0 100" + "".join(f"V{100 - height:.0f}h1" for height in heights) + "V100z"

"""A picture of a timeline: the spectrogram, and under it the sounds and the scenes."""

import math
from collections.abc import Callable
from datetime import tzinfo
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MultipleLocator

from audiary.analysis.summary import DAY, is_told_in_dates, offset, pauses, sound_names, sound_seconds
from audiary.errors import AudiaryError
from audiary.timeline import Timeline
from audiary_pipeline.arrays import Floats
from audiary_pipeline.features.layout import FLOOR, MEL_BANDS, POWER
from audiary_pipeline.features.tables import MEL_HERTZ
from audiary_pipeline.units import TICKS_PER_SECOND

COLUMNS = 3000
MOST_SOUNDS = 30
BELOW_INCHES = 4.5
STEPS = (1, 5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 3 * 3600, 6 * 3600, DAY)  # seconds between time labels


class Spectrogram:
    """Keeps its size however long the stream is, by joining its columns in pairs whenever it is full."""

    def __init__(self) -> None:
        self.column_ticks = 1
        self._sums = np.zeros((COLUMNS, MEL_BANDS + 1))  # the last is the count of ticks

    def add(self, ticks: Floats, start: float) -> None:
        places = max(0, round(start * TICKS_PER_SECOND)) + np.arange(len(ticks))
        while places[-1] // self.column_ticks >= COLUMNS:
            self._sums = np.pad(self._sums[0::2] + self._sums[1::2], ((0, COLUMNS // 2), (0, 0)))
            self.column_ticks *= 2
        np.add.at(self._sums, places // self.column_ticks, np.column_stack([ticks[:, POWER], np.ones(len(ticks))]))

    def draw(self, axes: Axes, hold: float) -> None:
        """What was heard last stays for up to `hold` seconds, which fills the pauses of a duty cycle."""
        heard = self._sums[:, -1] > 0
        if heard.any():
            image = np.full((MEL_BANDS, COLUMNS), np.nan)
            image[:, heard] = 10 * np.log10(np.maximum(self._sums[heard, :-1] / self._sums[heard, -1:], FLOOR)).T
            latest = np.maximum.accumulate(np.where(heard, np.arange(COLUMNS), 0))
            held = (np.arange(COLUMNS) - latest) * self.column_ticks < hold * TICKS_PER_SECOND
            image[:, held] = image[:, latest[held]]
            low, high = np.nanpercentile(image, [2, 99.8])
            extent = (0, COLUMNS * self.column_ticks / TICKS_PER_SECOND, -0.5, MEL_BANDS - 0.5)
            axes.imshow(image, origin="lower", aspect="auto", extent=extent, cmap="magma", vmin=low, vmax=high)
        hertz = (250, 500, 1000, 2000, 4000)
        axes.set_yticks(np.interp(hertz, MEL_HERTZ, np.arange(MEL_BANDS)), [f"{each} Hz" for each in hertz])


def check_target(path: Path) -> None:
    """Refuse before the analysis, and not after it."""
    if path.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise AudiaryError(f"Cannot tell the kind of picture from the name {path}; end it with .png, .svg or .pdf.")
    if not path.parent.is_dir():
        raise AudiaryError(f"There is no folder {path.parent} for the plot.")


def plot(
    path: Path,
    title: str,
    timeline: Timeline,
    spectrogram: Spectrogram,
    zone: tzinfo | None,
    below: Callable[[SubFigure], None] | None = None,
) -> None:
    """`below` draws more under the timeline."""
    sounds = list(sound_seconds(timeline))[:MOST_SOUNDS]
    heights = [3, 0.22 * len(sounds) + 0.2, 0.45]
    parts = [sum(heights) + 1, *[BELOW_INCHES] * bool(below)]
    figure = Figure(figsize=(15, sum(parts)), layout="constrained")
    upper, *lower = figure.subfigures(len(parts), squeeze=False, height_ratios=parts).flat
    if below:
        below(lower[0])
    top, middle, bottom = upper.subplots(3, sharex=True, height_ratios=heights)
    cycle, gaps = pauses(timeline)
    spectrogram.draw(top, cycle.period if cycle else 0)
    _draw_sounds(middle, timeline, sounds)
    _draw_scenes(bottom, timeline)
    top.set_title(title, loc="left", parse_math=False)
    if alerts := [alert.start for alert in timeline.alerts]:
        top.plot(alerts, [MEL_BANDS - 2] * len(alerts), "v", color="red", markeredgecolor="white", ms=10, label="alert")
        top.legend(loc="lower right", bbox_to_anchor=(1, 1), frameon=False, borderpad=0)
    for axes in (top, middle, bottom):
        spans, whole_height = [(gap.start, gap.end - gap.start) for gap in gaps], axes.get_xaxis_transform()
        axes.broken_barh(spans, (0, 1), transform=whole_height, facecolor="0.93", edgecolor="0.7", hatch="//", lw=0)
    _draw_times(bottom, timeline, zone)
    bottom.set_xlim(0, max(timeline.seconds, 1))
    figure.savefig(path, dpi=110)


def _draw_times(axes: Axes, timeline: Timeline, zone: tzinfo | None) -> None:
    if timeline.start and is_told_in_dates(timeline):
        origin, zone = date2num(timeline.start), zone or timeline.start.astimezone().tzinfo
        locator = AutoDateLocator(zone, maxticks=14)
        to_and_fro: Any = (lambda at: origin + at / DAY, lambda day: (day - origin) * DAY)
        dates = axes.secondary_xaxis("bottom", to_and_fro)
        dates.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator, zone))
        axes.set_xticks([])
        return
    days = DAY * math.ceil(timeline.seconds / 12 / DAY)
    axes.xaxis.set_major_locator(MultipleLocator(next((s for s in STEPS if timeline.seconds <= 12 * s), days)))
    axes.xaxis.set_major_formatter(lambda seconds, _: offset(seconds))


def _draw_sounds(axes: Axes, timeline: Timeline, sounds: list[int]) -> None:
    names, keys = sound_names(timeline), {sound.id for sound in timeline.sounds if sound.key}
    notes = dict.fromkeys(keys, " (key)") | {each.sound: " (backdrop)" for each in timeline.backdrops}
    heard = [*timeline.occurrences, *timeline.backdrops]
    for masked in timeline.masked:
        axes.axvspan(masked.start, masked.end, facecolor="0.9", linewidth=0, zorder=0)
    for row, sound in enumerate(sounds):
        spans = [(each.start, each.end - each.start) for each in heard if each.sound == sound]
        colour = colormaps["tab10"](row % 10)
        axes.broken_barh(spans, (row - 0.38, 0.76), color=colour, linewidth=0.3)
    labels = [names[sound][:30] + notes.get(sound, "") for sound in sounds]
    axes.set_yticks(range(len(sounds)), labels, fontsize=8, parse_math=False)
    axes.set_ylim(max(len(sounds), 1) - 0.3, -0.7)


def _draw_scenes(axes: Axes, timeline: Timeline) -> None:
    categories = list(dict.fromkeys(scene.category for scene in timeline.scenes))
    for scene in timeline.scenes:
        colour = colormaps["Set3"](categories.index(scene.category) % 12)
        axes.axvspan(scene.start, scene.end, facecolor=colour, edgecolor="white")
        if scene.end - scene.start > timeline.seconds / 80:
            axes.text((scene.start + scene.end) / 2, 0.5, str(scene.category), ha="center", va="center", fontsize=9)
    axes.set_yticks([0.5], ["scene category"], fontsize=8)
    axes.set_ylim(0, 1)

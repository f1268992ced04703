"""Where things go in a sound's chart, which has a bar for each day. Places and sizes are percentages of the plot."""

from itertools import count
from math import ceil

from audiary.views.report.model import Sound, Source

MOST_LINES = 4  # of the scale
MOST_LABELS = 7  # of days
LABEL_STEPS = (1, 2, 3, 7, 14, 28)  # days
BAR_SHARE = 0.7  # of a day's width
TEXT_BAR = 50  # characters


class Chart:
    def __init__(self, sound: Sound, source: Source) -> None:
        self._sound, self._days, self._width = sound, source.days, 100 / len(source.days)
        most = max(day.seconds for day in sound.days) / 60
        steps = (first * 10**power for power in count(-1) for first in (1, 2, 5))
        step = next(step for step in steps if most <= MOST_LINES * step)
        lines = max(ceil(most / step), 1)
        self._top = 60 * step * lines
        self.scale = [(round(100 - 100 * line / lines, 2), f"{line * step:,g}") for line in range(lines + 1)]

    def paths(self) -> dict[str, str]:
        """By kind, from back to front. The bars rise, and each day's share that is not known hangs from the top."""
        whole = [(day.heard_seconds + day.not_heard_seconds) / 100 or 1 for day in self._days]
        deaf = [day.not_heard_seconds / each for day, each in zip(self._days, whole, strict=True)]
        masked = [
            (day.not_heard_seconds + day.masked_seconds) / each for day, each in zip(self._days, whole, strict=True)
        ]
        return {
            "masked": self._boxes([height * (height > less) for height, less in zip(masked, deaf, strict=True)], 0, 1),
            "deaf": self._boxes(deaf, 0, 1),
            "time": self._boxes([-100 * day.seconds / self._top for day in self._sound.days], 100, BAR_SHARE),
            "quiet": self._boxes(
                [-100 * day.quiet_hours_seconds / self._top for day in self._sound.days], 100, BAR_SHARE
            ),
        }

    def labels(self) -> list[tuple[float, list[str]]]:
        """Two short lines under some of the bars."""
        least = ceil(len(self._days) / MOST_LABELS)
        step = next((step for step in LABEL_STEPS if step >= least), least)
        return [
            (round((place + 0.5) * self._width, 2), day.day.strftime("%a %-d" if step == 1 else "%-d %b").split())
            for place, day in list(enumerate(self._days))[::step]
        ]

    def _boxes(self, heights: list[float], base: int, share: float) -> str:
        width = share * self._width
        return "".join(
            f"M{(place + (1 - share) / 2) * self._width:.3f} {base}v{height:.2f}h{width:.3f}V{base}z"
            for place, height in enumerate(heights)
            if height
        )


def text_chart(sound: Sound, source: Source) -> list[str]:
    """Its lines, for where there are no pictures."""
    most, lines = max(day.seconds for day in sound.days), []
    for day, hearing in zip(sound.days, source.days, strict=True):
        quiet, whole = (ceil(TEXT_BAR * seconds / most) for seconds in (day.quiet_hours_seconds, day.seconds))
        bar = ("█" * quiet).ljust(whole, "░") or "not heard" * (not hearing.heard_seconds)
        lines.append(f"{day.day:%a} {day.day.day:2} {day.day:%b}  {bar}".rstrip())
    return [*lines, "(█ in quiet hours, ░ at other times)"]

"""The lines of an entry, as plain text. Markdown, HTML and the terminal all show these, and differ only in dress.

Every list has a limit, so that a busy day stays short. What is left out is counted. Urgent alerts alone have
no limit.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple, TypeVar

from audiary.describing import UNUSUAL, added, listed
from audiary.phrases import counted, deafness, decibels, roughly
from audiary.views.diary.days import clock, end_clock
from audiary.views.diary.hearing import LONG_GAP
from audiary.views.diary.model import Alert, Entry, Episode, Gap, Passage, Sound, Stretch, happenings

EMPTY = "No source was listening, so nothing is known of this day."
HEADINGS = ("Time", "Scene", "Heard, and for how long", "Loudness")
# Lines of each kind:
MOST_ALERTS = 8
MOST_DIFFERENCES = 5
MOST_GAPS = 3
# Items in one line:
MOST_SOUNDS = 6  # or all that are named, up to MOST_NAMED
MOST_NAMED = 15
MOST_TIMES = 3
MOST_URGENT_TIMES = 24
MOST_ALSO = 2

Told = TypeVar("Told", Alert, Episode, Sound)


class Row(NamedTuple):
    when: str
    title: str
    also: str = ""
    meter: str = ""
    level: str = ""
    gap: bool = False


class Line(NamedTuple):
    when: str  # may be empty
    text: str


class Section(NamedTuple):
    kind: str
    heading: str
    lines: list[Line]


def rows(entry: Entry) -> list[Row]:
    """The passages, with the long gaps that lie between them."""
    found = [(passage.start, _row(passage)) for passage in entry.passages]
    found += [(gap.start, Row(_span(gap), deafness(gap.reason), gap=True)) for gap in _between(entry)]
    found.sort(key=lambda pair: pair[0])
    table = [row for _, row in found]
    if entry.scenes and entry.scenes[0].began_earlier:
        table[0] = table[0]._replace(title=f"{table[0].title}, from the day before")
    if entry.scenes and entry.scenes[-1].goes_on and end_clock(entry.scenes[-1].end) == "24:00":
        table[-1] = table[-1]._replace(title=f"{table[-1].title}, into the next day")
    return table


def opening(entry: Entry) -> list[Section]:
    """What comes before the table."""
    groups = _groups([alert for alert in entry.alerts if alert.urgent])
    lines = [_alert(group, MOST_URGENT_TIMES) for group in sorted(groups, key=lambda group: group[0].start)]
    return [Section("alerts", "Urgent alerts", lines)] if lines else []


def sections(entry: Entry) -> list[Section]:
    """What comes after it."""
    others = [alert for alert in entry.alerts if not alert.urgent]
    found = (
        Section("alerts", "Alerts" if len(others) == len(entry.alerts) else "Other alerts", _alerts(others)),
        Section("episodes", "Notable episodes", [_episodes(group) for group in _by_title(entry.episodes)]),
        Section("differences", "Against the usual day", _differences(entry)),
        Section("gaps", "Gaps", _gaps(entry)),
        Section("sounds", "Sounds", _sounds(entry)),
    )
    return [section for section in found if section.lines]


def _span(stretch: Stretch) -> str:
    start, end = clock(stretch.start), end_clock(stretch.end)
    return start if start == end else f"{start}\N{EN DASH}{end}"


def _row(passage: Passage) -> Row:
    heard = ", ".join(f"{each.title} {roughly(each.seconds)}" for each in passage.heard)
    row = Row(_span(passage), passage.title, heard)
    if passage.level is None:
        return row
    return row._replace(meter=("●" * passage.loudness).ljust(4, "○"), level=decibels(passage.level))


def _between(entry: Entry) -> list[Gap]:
    long = [gap for gap in entry.gaps if gap.length >= LONG_GAP and entry.passages and not gap.scheduled]
    return [gap for gap in long if not any(each.start < gap.end and each.end > gap.start for each in entry.passages)]


def _by_title(items: Sequence[Told]) -> list[list[Told]]:
    groups = defaultdict(list)
    for item in items:
        groups[item.title].append(item)
    return list(groups.values())


def _again(items: Sequence[Stretch], most: int = MOST_TIMES) -> str:
    """The later times of something that is told at its first."""
    times = list(dict.fromkeys(clock(item.start) for item in items))[1:]
    if len(times) > most:
        return f"; {len(items)} times until {times[-1]}"
    in_all = f"; {_times(len(items))}" * (len(items) > len(times) + 1)  # some share a minute
    return f"; again at {listed(times)}" * bool(times) + in_all


def _episodes(group: list[Episode]) -> Line:
    first = group[0]
    others = [sound for sound in first.sounds if sound != first.title][:MOST_ALSO]
    return Line(
        clock(first.start),
        f"{first.title}{f' with {listed(others)}' * bool(others)}, {roughly(first.length)}{_again(group)}",
    )


def _groups(alerts: list[Alert]) -> list[list[Alert]]:
    """One for each unusual happening with its repeats, and one for each danger or thing that a rule watches."""
    unusual: list[list[Alert]] = []
    for alert in alerts:
        if alert.reason == "unusual" and alert.repeat and unusual:
            unusual[-1].append(alert)
        elif alert.reason == "unusual":
            unusual.append([alert])
    ruled = _by_title([alert for alert in alerts if alert.reason != "unusual"])
    unusual.sort(key=lambda group: -max(alert.score or 0 for alert in group))
    return [group for turn in zip_longest(ruled, unusual) for group in turn if group]


def _alerts(alerts: list[Alert]) -> list[Line]:
    """If they need too many lines, the weakest share one."""
    groups = _groups(alerts)
    most = MOST_ALERTS - (len(groups) > MOST_ALERTS)
    lines = [_alert(group) for group in sorted(groups[:most], key=lambda group: group[0].start)]
    if rest := sorted((alert for group in groups[most:] for alert in group), key=lambda alert: alert.start):
        lines.append(_other_alerts(rest))
    return lines


def _other_alerts(alerts: list[Alert]) -> Line:
    text = f"And {happenings(alerts)} more from {clock(alerts[0].start)} to {clock(alerts[-1].start)}"
    kinds = sorted(_by_title([alert for alert in alerts if not alert.title.startswith(UNUSUAL)]), key=len, reverse=True)
    told = [f"{kind[0].title} ({_times(happenings(kind))})" for kind in kinds[:MOST_TIMES]]
    return Line("", text + f", among them {listed(told)}" * bool(told))


def _alert(group: list[Alert], most_times: int = MOST_TIMES) -> Line:
    first, fresh = group[0], [group[0], *(alert for alert in group[1:] if not alert.repeat)]
    levels = [alert.level for alert in group if alert.level is not None]
    level = f", {'up to ' * (len(set(levels)) > 1)}{decibels(max(levels))}" if levels else ""
    rules = list(dict.fromkeys(alert.rule for alert in group if alert.rule))
    rule = f" (rule: {listed(rules)})" if rules else ""
    # A repeat is told as its alert going on, so that the times add up to the summary's count.
    went_on = group[-1].repeat and clock(group[-1].start) != clock(fresh[-1].start)
    text = first.title + level + rule + _again(fresh, most_times)
    when = _span(first) if first.reason == "absence" else clock(first.start)
    return Line(when, text + f"; went on until {clock(group[-1].start)}" * bool(went_on))


def _differences(entry: Entry) -> list[Line]:
    lines = [Line("", each.text) for each in entry.differences[:MOST_DIFFERENCES]]
    if rest := entry.differences[MOST_DIFFERENCES:]:
        lines.append(Line("", f"And {counted(len(rest), 'other difference')}."))
    return lines or [Line("", f"Nothing stood out from {entry.days_compared} earlier days.")] * bool(
        entry.days_compared
    )


def _gaps(entry: Entry) -> list[Line]:
    """Those that neither the table nor the duty cycle tells."""
    shown = _between(entry)
    gaps = [gap for gap in entry.gaps if not gap.scheduled and gap not in shown]
    if len(gaps) <= MOST_GAPS:
        return [Line(_span(gap), f"{gap.reason}, {roughly(gap.length)}") for gap in gaps]
    longest = max(gaps, key=lambda gap: gap.length)
    reasons = added({gap.reason: gap.length} for gap in gaps)
    text = (
        f"{len(gaps)}{' other' * bool(shown)} gaps, {roughly(sum(reasons.values()))} in all "
        f"({'mostly ' * (len(reasons) > 1)}{next(iter(reasons))}). "
        f"The longest was {roughly(longest.length)}, at {clock(longest.start)}."
    )
    return [Line("", text)]


def _sounds(entry: Entry) -> list[Line]:
    """The named ones first. Those that are called alike count as one."""
    groups = _by_title(entry.sounds)
    groups.sort(key=lambda group: (not any(each.named for each in group), -sum(each.seconds for each in group)))
    most = min(max(sum(any(each.named for each in group) for group in groups), MOST_SOUNDS), MOST_NAMED)
    told = [f"{group[0].title} ({_amount(group)})" for group in groups[:most]]
    if rest := sum(map(len, groups[most:])):
        told.append(counted(rest, "other"))
    return [Line("", listed(told))] if told else []


def _amount(sounds: list[Sound]) -> str:
    """A short sound is counted, and a long or endless one timed."""
    seconds, count = sum(sound.seconds for sound in sounds), sum(sound.count for sound in sounds)
    if seconds > 10 * count or seconds >= 60:
        return roughly(seconds)
    return _times(count)


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")

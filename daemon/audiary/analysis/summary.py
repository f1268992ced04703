"""A timeline as a person reads it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import timedelta, tzinfo

from rich.console import Console

from audiary.duty import DutyCycle, duty_cycle
from audiary.sources.files import NOT_TRIGGERED
from audiary.tables import counted, duration, table
from audiary.timeline import Alert, Gap, Timeline

MOST_ROWS = 30
DAY = 86_400


def sound_names(timeline: Timeline) -> dict[int, str]:
    return {
        sound.id: sound.name or f"{sound.suggestion or sound.description or 'sound'} #{sound.id}"
        for sound in timeline.sounds
    }


def sound_seconds(timeline: Timeline, start: float = 0, end: float = float("inf")) -> dict[int, float]:
    """How long each sound is heard in a stretch, longest first."""
    seconds: dict[int, float] = {}
    for each in (*timeline.occurrences, *timeline.backdrops):
        if each.start < end and each.end > start:
            seconds[each.sound] = seconds.get(each.sound, 0) + min(each.end, end) - max(each.start, start)
    return dict(sorted(seconds.items(), key=lambda pair: -pair[1]))


def is_told_in_dates(timeline: Timeline) -> bool:
    """Within one stretch of audio, the time from its start is what a player shows. Across days, it tells nothing."""
    return timeline.start is not None and (timeline.seconds >= DAY or bool(timeline.gaps))


def offset(seconds: float) -> str:
    days, rest = divmod(int(seconds), DAY)
    return f"{f'{days} d ' if days else ''}{rest // 3600}:{rest // 60 % 60:02}:{rest % 60:02}"


def pauses(timeline: Timeline) -> tuple[DutyCycle | None, list[Gap]]:
    """The recorder's duty cycle, if it has one, and the gaps that this does not explain."""
    whole = [gap for gap in timeline.gaps if gap.source not in timeline.rooms]
    cycle = duty_cycle([(gap.start, gap.end) for gap in whole if gap.reason != NOT_TRIGGERED])
    return cycle, [gap for gap in timeline.gaps if not (cycle and cycle.explains(gap.end - gap.start))]


def print_summary(console: Console, title: str, timeline: Timeline, zone: tzinfo | None) -> None:
    def when(seconds: float) -> str:
        if timeline.start and is_told_in_dates(timeline):
            return f"{(timeline.start + timedelta(seconds=round(seconds))).astimezone(zone):%Y-%m-%d %H:%M:%S}"
        return offset(seconds)

    def where(span: Alert | Gap) -> str:
        return f"{span.source}: " * (span.source in timeline.rooms)

    def section(headings: Sequence[str], rows: Iterable[Sequence[str]], count: int) -> None:
        if shown := list(rows):
            console.print()
            console.print(table(headings, shown))
        if count > len(shown):
            console.print(f"and {count - len(shown)} more, which --json lists", style="dim")

    names = sound_names(timeline)
    found = [
        counted(len(timeline.sounds), "sound"),
        counted(len(timeline.episodes), "episode"),
        counted(len(timeline.scenes), "scene"),
        counted(len(timeline.alerts), "alert"),
    ]
    console.print(f"{title}: {duration(timeline.seconds)}, {', '.join(found)}", style="bold")
    cycle, gaps = pauses(timeline)
    if cycle:
        console.print(f"The recorder listened for {duration(cycle.on)} in every {duration(round(cycle.period))}.")
    if waits := [gap.end - gap.start for gap in gaps if gap.reason == NOT_TRIGGERED]:
        console.print(
            f"The recorder waited for its trigger {counted(len(waits), 'time')}, {duration(sum(waits))} in all."
        )
        gaps = [gap for gap in gaps if gap.reason != NOT_TRIGGERED]

    keys = {sound.id for sound in timeline.sounds if sound.key}
    kinds = dict.fromkeys(keys, "key") | {each.sound: "backdrop" for each in timeline.backdrops}
    heard = sorted([*timeline.occurrences, *timeline.backdrops], key=lambda each: each.start)
    counts = Counter(each.sound for each in heard)
    firsts = {each.sound: each.start for each in reversed(heard)}
    sounds = [
        (names[sound], kinds.get(sound, ""), str(counts[sound]), duration(seconds), when(firsts[sound]))
        for sound, seconds in sound_seconds(timeline).items()
    ]
    section(("Sound", "", ">Times", ">In all", ">First at"), sounds[:MOST_ROWS], len(sounds))

    scenes = (
        (
            when(scene.start),
            duration(scene.end - scene.start),
            str(scene.category),
            ", ".join(names[sound] for sound in list(sound_seconds(timeline, scene.start, scene.end))[:3])
            or "background",
        )
        for scene in timeline.scenes[:MOST_ROWS]
    )
    section((">Scene at", ">Length", ">Category", "Main sounds"), scenes, len(timeline.scenes))

    urgent = [alert for alert in timeline.alerts if alert.urgent]  # which are all listed
    others = [alert for alert in timeline.alerts if not alert.urgent][: max(MOST_ROWS - len(urgent), 0)]
    alerts = sorted(urgent + others, key=lambda alert: alert.at)
    for heading, spans, count in (("Alert", alerts, len(timeline.alerts)), ("Gap", gaps[:MOST_ROWS], len(gaps))):
        rows = (
            (
                when(span.start),
                duration(span.end - span.start),
                where(span) + (getattr(span, "label", None) or span.reason),
            )
            for span in spans
        )
        section((f">{heading} at", ">Length", "Reason"), rows, count)

"""A timeline as a person reads it."""

from collections import Counter
from collections.abc import Iterable, Sequence

from rich.console import Console

from audiary.tables import counted, duration, table
from audiary.timeline import Timeline

MOST_ROWS = 30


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


def offset(seconds: float) -> str:
    return f"{seconds // 3600:.0f}:{seconds // 60 % 60:02.0f}:{seconds % 60 // 1:02.0f}"


def print_summary(console: Console, title: str, timeline: Timeline) -> None:
    def section(headings: Sequence[str], rows: Iterable[Sequence[str]], count: int) -> None:
        if count:
            console.print()
            console.print(table(headings, rows))
        if count > MOST_ROWS:
            console.print(f"and {count - MOST_ROWS} more, which --json lists", style="dim")

    names = sound_names(timeline)
    found = [
        counted(len(timeline.sounds), "sound"),
        counted(len(timeline.episodes), "episode"),
        counted(len(timeline.scenes), "scene"),
        counted(len(timeline.alerts), "alert"),
    ]
    console.print(f"{title}: {duration(timeline.seconds)}, {', '.join(found)}", style="bold")

    keys = {sound.id for sound in timeline.sounds if sound.key}
    kinds = dict.fromkeys(keys, "key") | {each.sound: "backdrop" for each in timeline.backdrops}
    heard = sorted([*timeline.occurrences, *timeline.backdrops], key=lambda each: each.start)
    counts = Counter(each.sound for each in heard)
    firsts = {each.sound: each.start for each in reversed(heard)}
    sounds = [
        (names[sound], kinds.get(sound, ""), str(counts[sound]), duration(seconds), offset(firsts[sound]))
        for sound, seconds in sound_seconds(timeline).items()
    ]
    section(("Sound", "", ">Times", ">In all", ">First at"), sounds[:MOST_ROWS], len(sounds))

    scenes = (
        (
            offset(scene.start),
            duration(scene.end - scene.start),
            str(scene.category),
            ", ".join(names[sound] for sound in list(sound_seconds(timeline, scene.start, scene.end))[:3])
            or "background",
        )
        for scene in timeline.scenes[:MOST_ROWS]
    )
    section((">Scene at", ">Length", ">Category", "Main sounds"), scenes, len(timeline.scenes))

    for heading, spans in (("Alert", timeline.alerts), ("Gap", timeline.gaps)):
        rows = ((offset(span.start), duration(span.end - span.start), span.reason) for span in spans[:MOST_ROWS])
        section((f">{heading} at", ">Length", "Reason"), rows, len(spans))

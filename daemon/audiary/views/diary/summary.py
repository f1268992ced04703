"""The few sentences that open a source's day. A length beside a sound's name is always that sound's own time."""

from collections.abc import Sequence

from audiary.describing import UNKNOWN, Titles, added, listed
from audiary.journal.reader import utc
from audiary.phrases import counted, decibels, roughly
from audiary.views.diary.character import Character
from audiary.views.diary.days import clock, end_clock, local
from audiary.views.diary.hearing import Hearing, length
from audiary.views.diary.model import Alert, happenings

STANDS_OUT = 6.0  # dB above the background, for the loudest minute to be worth telling
MOST_TOLD = 3  # backdrops, or sounds


def summary(hearing: Hearing, titles: Titles, seconds: dict[Character, float], alerts: list[Alert]) -> str:
    """`seconds` are those of each kind of scene, longest first."""
    count, urgent = happenings(alerts), happenings([alert for alert in alerts if alert.urgent])
    # No alerts is news only from a source that was able to raise them.
    told = alert_count(count, urgent) if count or hearing.source.learned else ""
    sentences = [
        _listening(hearing),
        _activity(seconds),
        _named(seconds),
        _backdrops(hearing, titles),
        _most_heard(hearing, titles),
        _loudest(hearing, titles),
    ]
    sentences.insert(0 if urgent else len(sentences), told)
    return " ".join(f"{sentence}." for sentence in sentences if sentence)


def alert_count(count: int, urgent: int) -> str:
    if not count:
        return "No alerts"
    if urgent >= count:
        return counted(count, "urgent alert")
    return counted(count, "alert") + f", {urgent} of them urgent" * bool(urgent)


def timed(seconds: Sequence[tuple[str, float]]) -> str:
    return listed([f"{title} ({roughly(time)})" for title, time in seconds])


def _listening(hearing: Hearing) -> str:
    start, end, seconds = hearing.spans[0][0], hearing.spans[-1][1], length(hearing.spans)
    hours = (hearing.end - hearing.start) / 3600
    changed = f" (the clocks changed, so the day had {hours:g} hours)" * (hours != 24)
    whole = end - start > hearing.end - hearing.start - max(120, 2 * hearing.cycle.period if hearing.cycle else 0)
    when = "all day" if whole else f"from {clock(local(start, hearing.zone))} to {end_clock(local(end, hearing.zone))}"
    lost = end - start - seconds
    if cycle := hearing.cycle:
        duty = f"{roughly(cycle.on)} in every {roughly(cycle.period)}"
        return f"Listened for {duty} {when}, {roughly(seconds)} in all{changed}"
    if lost < 60:
        return f"Listened {when}{changed}"
    if lost < seconds:
        return f"Listened {when} but for {roughly(lost)}{changed}"
    return f"Listened on and off {when}, {roughly(seconds)} in all{changed}"


def _activity(seconds: dict[Character, float]) -> str:
    quiet = sum(time for character, time in seconds.items() if character.quiet)
    active = sum(time for character, time in seconds.items() if character.active)
    if quiet and len(seconds) == 1:
        return "It was quiet throughout"
    if quiet and active:
        return f"It was quiet for {roughly(quiet)}, and there was activity for {roughly(active)}"
    return f"It was quiet for {roughly(quiet)}" if quiet else f"There was activity for {roughly(active)}" * bool(active)


def _named(seconds: dict[Character, float]) -> str:
    named = added({character.title: time} for character, time in seconds.items() if character.named)
    return f"Scenes: {timed(list(named.items()))}" * bool(named)


def _backdrops(hearing: Hearing, titles: Titles) -> str:
    """Those that set the scene come before a fridge."""
    seconds = added({each.sound: each.end - each.start} for each in hearing.backdrops)
    first = titles.several(id for id in seconds if id in hearing.prominent)
    ranked = sorted(titles.main(seconds).items(), key=lambda pair: pair[0] not in first)
    told = [f"In the background: {timed(ranked[:MOST_TOLD])}"] * bool(ranked)
    if masked := length(hearing.masked):
        told.append(f"For {roughly(masked)} it was too loud to be sure of other sounds")
    return ". ".join(told)


def _most_heard(hearing: Hearing, titles: Titles) -> str:
    ranked = titles.named_first({id: time for id, _, time in hearing.totals})
    told = [(title, time) for title, time in ranked.items() if time >= 60][:MOST_TOLD]
    return f"Main sounds: {timed(told)}" * bool(told)


def _loudest(hearing: Hearing, titles: Titles) -> str:
    background = hearing.background
    if background is None:
        return ""
    start, end, level = max(hearing.minutes, key=lambda minute: minute[2])
    if level - background < STANDS_OUT:
        return f"The level stayed near {decibels(background)}"
    # By energy, since a bang outweighs the murmur that fills the rest of its minute.
    found = hearing.reader.during("occurrences", "end, sound, level", utc(start), utc(end), hearing.source.name)
    heard = [
        *(row[1:] for row in found),
        *(each for each in hearing.backdrops if each.start < end and each.end > start),
    ]
    energy = added({sound: (min(b, end) - max(a, start)) * 10 ** ((db or 0) / 10)} for a, b, sound, db in heard)
    loudest = list(energy)[:1]
    cause = "".join(f" ({title})" for title in ([UNKNOWN] if loudest == [None] else titles.several(loudest)))
    when = clock(local(start, hearing.zone))
    return f"The loudest minute began at {when}{cause}, {level - background:.0f} dB above the background"

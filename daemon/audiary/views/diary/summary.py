"""The few sentences that open a source's day."""

from audiary.describing import QUIET, UNKNOWN, Titles, added, listed
from audiary.journal.reader import utc
from audiary.phrases import counted, decibels, roughly
from audiary.views.diary.days import clock, end_clock, local
from audiary.views.diary.hearing import Hearing, length
from audiary.views.diary.model import Alert

STANDS_OUT = 6.0  # dB above the background, for the loudest minute to be worth telling


def summary(hearing: Hearing, titles: Titles, shares: dict[tuple[str, ...], float], alerts: list[Alert]) -> str:
    """`shares` has the seconds of each kind of scene, longest first."""
    sentences = _listening(hearing), _activities(shares), _loudest(hearing, titles), _alerts(hearing, alerts)
    return " ".join(f"{sentence}." for sentence in sentences if sentence)


def _alerts(hearing: Hearing, alerts: list[Alert]) -> str:
    """No alerts is news only from a source that was able to raise them."""
    if alerts:
        return counted(sum(not alert.repeat for alert in alerts) or len(alerts), "alert")
    return "No alerts" * hearing.source.learned


def _listening(hearing: Hearing) -> str:
    start, end, seconds = hearing.spans[0][0], hearing.spans[-1][1], length(hearing.spans)
    hours = (hearing.end - hearing.start) / 3600
    changed = f" (the clocks changed, so the day had {hours:g} hours)" * (hours != 24)
    whole = end - start > hearing.end - hearing.start - 120
    when = "all day" if whole else f"from {clock(local(start, hearing.zone))} to {end_clock(local(end, hearing.zone))}"
    lost = end - start - seconds
    if lost < 60:
        return f"Listened {when}{changed}"
    if lost < seconds:
        return f"Listened {when} but for {roughly(lost)}{changed}"
    return f"Listened on and off {when}, {roughly(seconds)} in all{changed}"


def _activities(shares: dict[tuple[str, ...], float]) -> str:
    leads = added({words[0]: seconds} for words, seconds in shares.items())
    total, quiet = sum(leads.values()), leads.pop(QUIET, 0)
    if not leads:
        return "It was quiet throughout" if quiet else ""
    leads = {title: seconds for title, seconds in leads.items() if seconds >= max(leads.values()) / 30}
    main = listed([f"{title} ({roughly(seconds)})" for title, seconds in list(leads.items())[:3]])
    if quiet > total / 2:
        return f"It was mostly quiet, apart from {'scenes such as ' * (len(leads) > 3)}{main}"
    return (
        f"The main {'scenes were' if len(leads) > 1 else 'scene was'} {main}"
        + f", and it was quiet for {roughly(quiet)}" * (quiet > 0)
    )


def _loudest(hearing: Hearing, titles: Titles) -> str:
    background = hearing.background()
    if background is None:
        return ""
    start, end, level = max(hearing.minutes, key=lambda minute: minute[2])
    if level - background < STANDS_OUT:
        return f"The level stayed near {decibels(background)}"
    # By energy, since a bang outweighs the murmur that fills the rest of its minute.
    found = hearing.reader.during("occurrences", "end, sound, level", utc(start), utc(end), hearing.source.name)
    energy = added({sound: (min(b, end) - max(a, start)) * 10 ** ((db or 0) / 10)} for _, a, b, sound, db in found)
    loudest = list(energy)[:1]
    cause = "".join(f" ({title})" for title in ([UNKNOWN] if loudest == [None] else titles.several(loudest)))
    when = clock(local(start, hearing.zone))
    return f"The loudest moment came at {when}{cause}, {level - background:.0f} dB above the background"

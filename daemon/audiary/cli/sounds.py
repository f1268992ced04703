"""The lists of sounds, categories and rules. They only read."""

import shlex
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import msgspec
from cyclopts import Parameter

from audiary.cli.options import Config, Json, State
from audiary.cli.output import print_json
from audiary.cli.zone import chosen_zone
from audiary.describing import Titles, describe, one_line
from audiary.journal import rows
from audiary.journal.reader import Reader, utc
from audiary.naming import listing
from audiary.state import default_state
from audiary.tables import duration, plain_console, table
from audiary.views.diary.days import Zone

Source = Annotated[str | None, Parameter(help="Only this source.")]


def sounds(
    *,
    sort: listing.Order | None = None,
    show: listing.Show | None = None,
    find: str = "",
    state: State = None,
    source: Source = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """List the sounds, those that were heard longest first. A star marks a key sound.

    Parameters
    ----------
    sort
        By time heard, count, when last heard, when found, name, or importance with named ones first.
        The default is time, or importance with --json.
    show
        Only these. `all` leaves out the ignored ones.
    find
        Only those with this in their name, suggestion or description.
    """
    reader = Reader(state or default_state())
    several = len(reader.sources(source)) > 1
    order = sort or ("importance" if json else "time")
    every = sorted(listing.ordered(reader.sounds(source), order), key=lambda it: (it.source, it.ignored))
    found = [it for it in every if (not show or listing.SHOWN[show](it)) and (not find or listing.mentions(it, find))]
    if json:
        print_json([_sound_fields(sound) for sound in found])
        return
    if not found:
        print("No sound fits." if every else "No sounds yet. They appear once they have been heard a few times.")
        return
    zone = chosen_zone(None, config)
    lines = [
        (
            *[sound.source] * several,
            str(sound.id),
            _called(sound),
            str(sound.count),
            duration(sound.seconds),
            _when(sound.last_heard, zone),
            "ignored" if sound.ignored else f"{'* ' * sound.key}{sound.importance:.2f}",
            str(sound.group or ""),
        )
        for sound in found
    ]
    console = plain_console()
    console.print(
        table([*["Source"] * several, ">Id", "Name", ">Count", ">Time", "Last heard", ">Importance", ">Group"], lines)
    )
    if unnamed := next((sound for sound in found if not sound.name and not sound.ignored), None):
        console.print(f"\n* marks a key sound. To name one in brackets: audiary name {unnamed.id} NAME{where(state)}")


def categories(*, state: State = None, source: Source = None, config: Config = None, json: Json = False) -> None:
    """List the categories of scenes and of episodes, those that filled most time first."""
    reader = Reader(state or default_state())
    heard = {row.name: row.last_heard for row in reader.sources(source)}
    titles = Titles(reader, source)
    found = []
    for kind in ("scene", "episode"):
        counts: Counter[int] = Counter()
        seconds, last = dict.fromkeys(titles.categories, 0.0), {}
        for name, start, end, id in reader.during(f"{kind}s", "end, category", None, None, source):
            last[id] = end or max(start, moment.timestamp() if (moment := heard[name]) else start)
            counts[id] += 1
            seconds[id] += last[id] - start
        found += [
            Listed(
                id,
                titles.categories[id].source,
                titles.categories[id].name,
                titles.category(id),
                kind,
                counts[id],
                round(seconds[id], 1),
                utc(last[id]),
            )
            for id in sorted(counts, key=lambda id: -seconds[id])
        ]
    if json:
        print_json(found)
        return
    if not found:
        print("No categories yet. They appear once a few minutes have been heard.")
        return
    several, zone = len(heard) > 1, chosen_zone(None, config)
    lines = [
        (
            *[it.source] * several,
            str(it.id),
            it.title if it.name else f"({it.title})",
            f"{it.kind}s",
            str(it.count),
            duration(it.seconds),
            _when(it.last_heard, zone),
        )
        for it in found
    ]
    plain_console().print(table([*["Source"] * several, ">Id", "Name", "Of", ">Count", ">Time", "Last heard"], lines))


class Listed(msgspec.Struct):
    id: int
    source: str
    name: str | None
    title: str
    kind: str
    count: int
    seconds: float
    last_heard: datetime


def rules(*, state: State = None, config: Config = None, json: Json = False) -> int:
    """List the rules of the running daemon, or else of the settings. The exit status is 1 if one cannot fire."""
    from audiary.taps.rules.checking import read_rules

    found = read_rules(state or default_state(), config)
    if json:
        print_json(found)
    elif found:
        lines = [(it.rule, it.condition, it.source or "each", it.state) for it in found]
        plain_console().print(table(("Rule", "When", "Source", "State"), lines))
    else:
        print('No rules. Add one to the settings, such as:\n\n[[rules]]\nsound = "doorbell"')
    return int(any(it.problem for it in found))


def where(state: Path | None) -> str:
    """For the end of a command that is shown to the user."""
    return f" --state {shlex.quote(str(state))}" if state else ""


def _called(sound: rows.Sound) -> str:
    guesses = filter(None, (sound.suggestion and f"{sound.suggestion.lower()}?", _description(sound)))
    return one_line(sound.name or f"({' '.join(guesses) or 'unnamed'})")


def _description(sound: rows.Sound) -> str | None:
    return describe(sound.profile) if sound.profile else None


def _sound_fields(sound: rows.Sound) -> dict[str, Any]:
    fields = msgspec.structs.asdict(sound) | {"description": _description(sound)}
    del fields["example"]
    return fields


def _when(time: datetime | None, zone: Zone) -> str:
    return f"{time.astimezone(zone):%Y-%m-%d %H:%M}" if time else "never"

"""Finds the rules that cannot fire, since a misspelt name would otherwise pass for a quiet house."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from audiary.client import Daemon, NotRunning
from audiary.journal import edits
from audiary.journal.reader import NoJournal, Reader
from audiary.names import folded, same
from audiary.settings import Settings, load_settings
from audiary.settings.rules import Rule
from audiary.settings.sources import gathered, named, slug
from audiary.wire.messages import Request

if TYPE_CHECKING:
    from audiary.station.host import Host

Known = list[tuple[str, str]]  # each name of a sound, after its source

LOUDEST_DB = 3.0  # no samples have a higher A-weighted level


class AskRules(Request, frozen=True, kw_only=True, tag="rules"):
    """The reply is a `Checked` for each rule."""


class Checked(Struct, frozen=True, kw_only=True):
    rule: str
    condition: str
    source: str | None
    problem: str | None  # why it cannot fire
    unknown_to: list[str]  # its sources that have no sound of that name

    @property
    def warning(self) -> str:
        return f'The rule "{self.rule}" cannot fire: {self.problem}'

    @property
    def state(self) -> str:
        if self.problem:
            return f"cannot fire: {self.problem}"
        return f"ready, but the sound is not known to {', '.join(self.unknown_to)}" if self.unknown_to else "ready"


def read_rules(state: Path, config: str | None = None) -> list[Checked]:
    """The rules in that file or, with none, those of the running daemon, or else those in the user's settings."""
    if config is None:
        try:
            return list(Daemon(state).request(AskRules(), list[Checked]))
        except NotRunning:
            pass
    try:
        reader = Reader(state)
    except NoJournal:
        reader = None
    return check(load_settings(config), reader)


def answer(host: "Host", request: AskRules) -> list[Checked]:
    return check(host.settings, host.reader)


def check(settings: Settings, reader: Reader | None, sources: Iterable[str] = ()) -> list[Checked]:
    """Against the `sources` and those in the settings or, if there are none, those in the journal."""
    if not settings.rules:
        return []
    usual = settings.engine.calibration_db
    own = {each.name: usual if each.calibration_db is None else each.calibration_db for each in named(settings.sources)}
    places = {room.name: slug(room.place) for room in named(settings.sources) if room.place}
    places = (reader.places() if reader and not own else {}) | places
    own |= {place: max(own.get(room, usual) for room in places if places[room] == place) for place in places.values()}
    own = dict.fromkeys(places, usual) | own
    names = [*sources, *(each.name for each in gathered(settings.sources))] or [
        row.name for row in (reader.sources() if reader else ())
    ]
    calibrations = dict.fromkeys(names, usual) | own
    sounds = [sound for sound in (reader.sounds() if reader else ()) if sound.name]
    # A source learns what was taught as soon as it is heard.
    due = {name: edits.lessons_due(reader, name) if reader else [] for name in calibrations}
    known = [(places.get(sound.source, sound.source), sound.name or "") for sound in sounds]
    known += [(source, name) for source, lessons in due.items() for _, name, _ in lessons]
    known += [(room, name) for room, place in places.items() for source, name in known if source == place]
    return [
        Checked(
            rule=rule.title,
            condition=rule.condition,
            source=rule.source,
            problem=_problem(rule, calibrations or {slug(rule.source or ""): usual}, known),
            unknown_to=sorted({*filter(rule.covers, calibrations)} - places.keys() - _knowing(rule.sound, known))
            if rule.sound
            else [],
        )
        for rule in settings.rules
    ]


def _knowing(name: str, known: Known) -> set[str]:
    return {source for source, its_name in known if same(its_name, name)}


def _problem(rule: Rule, calibrations: dict[str, float], known: Known) -> str | None:
    if not (sources := [source for source in calibrations if rule.covers(source)]):
        return f"there is no source {rule.source!r}, only {', '.join(calibrations)}."
    if rule.sound is None:
        if (rule.above_db or 0.0) > max(calibrations[source] for source in sources) + LOUDEST_DB:
            return "no level is that high. Without calibration_db, levels are below 0: see `audiary status`."
        return None
    if knowing := _knowing(rule.sound, known):
        return None if knowing & {*sources} else f'"{rule.sound}" is a sound of {", ".join(sorted(knowing))} alone.'
    names = {folded(name): name for _, name in known}
    close = get_close_matches(folded(rule.sound), names, n=1)
    advice = f'Did you mean "{names[close[0]]}"?' if close else "Use `audiary name` or `audiary teach`."
    return f'no sound is named "{rule.sound}". {advice}'

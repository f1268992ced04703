"""The commands that list, search and correct single occurrences, and the review queue."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import msgspec
from cyclopts import Parameter, validators

from audiary.cli.lookup import Sound, given_id, sound_id
from audiary.cli.options import Config, Json, State
from audiary.cli.output import print_json
from audiary.cli.sounds import Source, where
from audiary.cli.zone import chosen_zone
from audiary.describing import Titles, label_title
from audiary.errors import AudiaryError
from audiary.journal import rows
from audiary.journal.reader import Reader
from audiary.state import default_state
from audiary.tables import duration, plain_console, table

MOST_LISTED = 10_000
Limit = Annotated[int, Parameter(help="How many to list.", validator=validators.Number(gte=1, lte=MOST_LISTED))]


def occurrences(
    sound: Sound | None = None, /, *, limit: Limit = 20, state: State = None, config: Config = None, json: Json = False
) -> None:
    """List the latest occurrences, of one sound or of all, with the ids that `correct` and `similar` take."""
    from audiary.naming.editing import find_sound

    state = state or default_state()
    reader = Reader(state)
    id = None if sound is None else find_sound(reader, sound_id(sound, state)).id
    found = reader.occurrences(sound=id, limit=limit, newest_first=True)
    if json:
        print_json(_fields(reader, found))
    elif found:
        _print_occurrences(reader, found, config, ">Sure", [_percent(it.sure) for it in found])
    else:
        print("No occurrences yet.")


def similar(
    like: Annotated[str | None, Parameter(name="OCCURRENCE|FILE")] = None,
    /,
    *,
    alert: int | None = None,
    limit: Limit = 10,
    state: State = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """List the moments in the whole journal that sound most like an occurrence, an alert or a recording.

    Parameters
    ----------
    like
        An id from `audiary occurrences`, or a recording of one sound.
    alert
        An alert's id, in place of either.
    """
    from audiary.naming import similar as search

    reader = Reader(state or default_state())
    if (like is None) == (alert is None):
        raise AudiaryError("Give an occurrence's id, a recording, or --alert with an alert's id.")
    if like is None:
        found = search.like_alert(reader, alert or 0, limit)
    elif (id := given_id(like)) is not None:
        found = search.like_occurrence(reader, id, limit)
    else:
        from audiary.cli.teach import read_examples
        from audiary.naming.teaching import vector_of_recording
        from audiary.settings import load_settings

        (pcm,) = read_examples([Path(like)])
        found = search.like(reader, vector_of_recording(pcm, load_settings(config), reader), limit)
    listed = [match.occurrence for match in found]
    if json:
        print_json(
            [it | {"similarity": match.similarity} for it, match in zip(_fields(reader, listed), found, strict=True)]
        )
    elif found:
        _print_occurrences(reader, listed, config, ">Alike", [_percent(match.similarity) for match in found])
        ids = " ".join(str(it.id) for it in listed[:10])
        print(f"\nTo listen: audiary play --occurrence {listed[0].id}{where(state)}")
        print(f"To name some together: audiary correct {ids} --is NAME{where(state)}")
    else:
        print("The journal has no other occurrence to compare it with.")


def review(*, state: State = None, source: Source = None, config: Config = None, json: Json = False) -> None:
    """Show the sounds that are most worth naming, and the occurrences that Audiary is least sure of."""
    from audiary.naming.review import review as read_queue

    reader = Reader(state or default_state())
    reader.sources(source)
    queue = read_queue(reader, source)
    worth, unsure = queue.sounds, [doubt.occurrence for doubt in queue.doubts]
    if json:
        sounds = [
            {"id": it.sound.id, "source": it.sound.source, "seconds": it.sound.seconds, "share": round(it.share, 3)}
            | {"suggestion": it.suggestion, "twins": [twin.id for twin in it.twins]}
            for it in worth
        ]
        doubted = [it | {"rival": doubt.rival} for it, doubt in zip(_fields(reader, unsure), queue.doubts, strict=True)]
        print_json({"sounds": sounds, "occurrences": doubted})
        return
    titles = Titles(reader, source)
    for it in worth:
        id, suggestion = it.sound.id, label_title(it.suggestion)
        print(f"Sound {id}, {titles.sound(id)}: {duration(it.sound.seconds)}, or {it.share:.0%} of what was heard")
        print(f"  audiary play {id}{where(state)}")
        print(f"  audiary name {id} {shlex.quote(suggestion) if suggestion else 'NAME'}{where(state)}")
        for twin in it.twins:
            print(f"  audiary merge {id} {twin.id}{where(state)}  # if it is the same as {titles.sound(twin.id)}")
        print()
    if unsure:
        print("Audiary is least sure of these occurrences:")
        _print_occurrences(reader, unsure, config, "Or else", [titles.sound(doubt.rival) for doubt in queue.doubts])
        print(f"\nTo listen: audiary play --occurrence {unsure[0].id}{where(state)}")
        print(f"To say what one is: audiary correct {unsure[0].id} --is NAME{where(state)}")
    elif not worth:
        print("There is nothing to review.")


def _print_occurrences(
    reader: Reader, found: list[rows.Occurrence], config: str | None, heading: str, scores: list[str]
) -> None:
    titles, zone, several = Titles(reader), chosen_zone(None, config), len(reader.sources()) + len(reader.stays()) > 1
    lines = [
        (
            str(it.id),
            *[it.room or it.source] * several,
            f"{it.start.astimezone(zone):%Y-%m-%d %H:%M:%S}",
            duration((it.end - it.start).total_seconds()),
            titles.sound(it.sound),
            score,
        )
        for it, score in zip(found, scores, strict=True)
    ]
    plain_console().print(table([">Id", *["Source"] * several, "Start", ">Length", "Sound", heading], lines))


def _fields(reader: Reader, found: list[rows.Occurrence]) -> list[dict[str, Any]]:
    names: dict[int | None, str | None] = {sound.id: sound.name for sound in reader.sounds()}
    return [msgspec.structs.asdict(it) | {"name": names.get(it.sound)} for it in found]


def _percent(share: float | None) -> str:
    return "" if share is None else f"{max(share, 0):.0%}"

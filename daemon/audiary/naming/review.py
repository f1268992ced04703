"""The few things that are most worth a user's time: sounds to name, and occurrences to check."""

from msgspec import Struct

from audiary.journal import moments, rows
from audiary.journal.reader import Reader
from audiary.naming import listing, similar

SOUNDS = 5  # that are offered at once
OCCURRENCES = 5
TWINS = 2  # that are offered for one sound
LATEST = 20_000  # occurrences that the doubtful ones are taken from: about a week's, since old ones are hard to recall


class Worth(Struct, frozen=True):
    """An unnamed sound. Its `suggestion`, if it has one, is a name to accept."""

    sound: rows.Sound
    share: float  # of the time of all the sounds that are not ignored
    twins: list[rows.Sound]  # probably the same thing, the likeliest first


def worth_naming(reader: Reader, source: str | None = None, limit: int = SOUNDS) -> list[Worth]:
    """Those that were heard longest come first."""
    sounds = {sound.id: sound for sound in reader.sounds(source)}
    total = sum(sound.seconds for sound in sounds.values() if not sound.ignored)
    unnamed = [sound for sound in sounds.values() if listing.SHOWN["unnamed"](sound) and sound.seconds]
    chosen = listing.ordered(unnamed, "time")[:limit]
    likeness = {name: similar.Likeness(reader, name) for name in {sound.source for sound in chosen}}
    return [
        Worth(
            sound,
            sound.seconds / total,
            [sounds[id] for id in likeness[sound.source].twins(sound.id) if id in sounds][:TWINS],
        )
        for sound in chosen
    ]


def doubtful(reader: Reader, source: str | None = None, limit: int = OCCURRENCES) -> list[rows.Occurrence]:
    """The occurrences of named sounds that Audiary is least sure of."""
    return moments.least_sure(reader, source, LATEST, limit)

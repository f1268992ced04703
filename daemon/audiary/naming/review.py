"""The few things that are most worth a user's time: sounds to name, and occurrences to check."""

from functools import cache, partial

from msgspec import Struct

from audiary.describing import suggested
from audiary.journal import rows
from audiary.journal.reader import Reader
from audiary.naming import listing
from audiary.naming.doubts import Doubt, doubts
from audiary.naming.similar import Learned

SOUNDS = 5  # that are offered at once
OCCURRENCES = 5
TWINS = 2  # that are offered for one sound


class Worth(Struct, frozen=True):
    """An unnamed sound."""

    sound: rows.Sound
    share: float  # of the time of all the sounds that are not ignored
    suggestion: str | None  # a name to accept, if the model is sure enough of one
    twins: list[rows.Sound]  # probably the same thing, the likeliest first


class Review(Struct, frozen=True):
    sounds: list[Worth]  # those that were heard longest first
    doubts: list[Doubt]  # the best question first


def review(reader: Reader, source: str | None = None) -> Review:
    sounds, learned = {sound.id: sound for sound in reader.sounds(source)}, cache(partial(Learned, reader))
    total = sum(sound.seconds for sound in sounds.values() if not sound.ignored)
    unnamed = [sound for sound in sounds.values() if listing.SHOWN["unnamed"](sound) and sound.seconds]
    worth = []
    for sound in listing.ordered(unnamed, "time")[:SOUNDS]:
        twins = [sounds[id] for id in learned(sound.source).twins(sound.id) if id in sounds]
        worth.append(Worth(sound, sound.seconds / total, suggested(sound), twins[:TWINS]))
    with_names = sorted({sound.source for sound in sounds.values() if sound.name})
    doubted = [doubt for name in with_names for doubt in doubts(reader, learned(name), sounds, OCCURRENCES)]
    return Review(worth, sorted(doubted, key=lambda doubt: -doubt.worth)[:OCCURRENCES])

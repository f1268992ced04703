"""What a piece of the day was like: quiet, busy, or under a backdrop."""

from collections import defaultdict
from typing import NamedTuple

from audiary.describing import QUIET, Titles, added, listed
from audiary.views.diary.hearing import Hearing, Piece

BUSY = "busy"
STIRRING = "some activity"
MASKED = "too loud to hear"
NOISY = "steady noise"
# An occurrence takes up its own time and a moment more, so that many clicks are not quiet however short they are.
MOMENT_SECONDS = 1.0
QUIET_SHARE = 0.08  # the most of a quiet piece that they take up. Higher takes typing for an empty room
FAINT_SHARE = 0.22  # the same for a faint piece, or for one with a backdrop, which is now and then taken for a sound
FAINT_DB = 12.0  # over the day's background, which half of a faint piece's minutes stay under
BLIP_SECONDS = 300.0  # a shorter piece between quiet ones is quiet too,
BLIP_SOUND_SECONDS = 45.0  # if it has less sound than this. Higher hides a quick visit
BUSY_SHARE = 0.25  # of a piece that sounds fill, for it to be busy
ALONE_SHARE = 0.7  # of the sounds' time that one must have, to stand for the piece
THROUGHOUT_SHARE = 0.5  # of a piece that a sound or backdrop must fill, to be told as going on in it


class Character(NamedTuple):
    """Pieces that have the same are told as one."""

    title: str  # a sound's name stands here alone only if it fills most of the time
    words: tuple[str, ...]  # what tells it from other scenes: the category's name, or its main sounds
    named: bool = False  # by the user
    active: bool = False
    under: str | None = None  # the backdrop

    @property
    def quiet(self) -> bool:
        return self.title == QUIET and not self.named


def characters(hearing: Hearing, titles: Titles) -> dict[float, Character]:
    """Of each piece, by its start. Those of one category that are alike share their words."""
    alike: defaultdict[tuple[int, str | None, bool], list[Piece]] = defaultdict(list)
    for piece in hearing.pieces:
        under = _backdrop(hearing, titles, piece)
        usual, background = hearing.usual_level(piece.start, piece.end), hearing.background
        loud = usual is not None and background is not None and usual >= background + FAINT_DB
        active = _active(titles, piece, under, loud)
        alike[piece.category, under or (NOISY if loud and not active else None), active].append(piece)
    found: dict[float, Character] = {}
    for (category, under, active), pieces in alike.items():
        name = titles.name(category)
        character = Character(name, (name,), True, active) if name else unnamed(titles, pieces, under, active)
        found |= dict.fromkeys((piece.start for piece in pieces), character)
    for place, piece in enumerate(hearing.pieces):
        beside = [found[it.start] for it in hearing.pieces[max(place - 1, 0) : place + 2] if it is not piece]
        if beside and all(it.quiet for it in beside) and _is_blip(piece, found[piece.start]):
            found[piece.start] = beside[0]
    return found


def _is_blip(piece: Piece, character: Character) -> bool:
    """A few sounds in a row may be a scene to the engine, but they do not interrupt a quiet stretch."""
    brief = piece.end - piece.start < BLIP_SECONDS and sum(piece.sounds.values()) < BLIP_SOUND_SECONDS
    return brief and character.active and not character.named and not character.under


def _backdrop(hearing: Hearing, titles: Titles, piece: Piece) -> str | None:
    """Masked time is never quiet, even if what masked it is ignored."""
    seconds = titles.main({id: time for id, time in piece.backdrops.items() if id in hearing.prominent})
    enough = THROUGHOUT_SHARE * (piece.end - piece.start)
    if sum(seconds.values()) >= enough:
        return next(iter(seconds))
    return MASKED if hearing.masked_seconds(piece.start, piece.end) >= enough else None


def _active(titles: Titles, piece: Piece, under: str | None, loud: bool) -> bool:
    """What is like no known sound counts too, but not over a backdrop, whose own peaks it may be."""
    heard = [id for id in piece.sounds if titles.several([id]) or (id is None and not under)]
    taken = sum(piece.sounds[id] + MOMENT_SECONDS * piece.counts[id] for id in heard)
    return taken > (QUIET_SHARE if loud and not under else FAINT_SHARE) * piece.heard


def unnamed(titles: Titles, pieces: list[Piece], under: str | None, active: bool) -> Character:
    if not active:
        return Character(under or QUIET, (under or QUIET,))
    seconds, length = added(piece.sounds for piece in pieces), sum(piece.heard for piece in pieces)
    words, known, total = tuple(titles.leading(seconds)), titles.main(seconds), sum(seconds.values())
    first, longest = next(iter(known.items()), ("", 0.0))
    if longest >= ALONE_SHARE * total:
        title = first if longest >= THROUGHOUT_SHARE * length else f"{first}, on and off"
    else:
        title = BUSY if total >= BUSY_SHARE * length else STIRRING
    if under:
        return Character(
            f"{title}, {'over ' * (under != MASKED)}{under}", (under, *words[:1]), active=True, under=under
        )
    return Character(title, words, active=True)


def joint_title(seconds: dict[Character, float]) -> str:
    """For several pieces that are told as one. A name that the user gave is never left out for another title."""
    shares = added({character.title: time} for character, time in seconds.items())
    named = list(dict.fromkeys(character.title for character in seconds if character.named))
    first, share = next(iter(shares)), max(shares.values()) / sum(shares.values())
    if share >= 0.6:
        others = [name for name in named if name != first]
        return "mostly " * (share < 0.9 or bool(others)) + first + f", also {listed(others)}" * bool(others)
    told = list(dict.fromkeys([*named, *shares]))[: max(len(named), 2)]
    return "; ".join(told) + "; and more" * (len(told) < len(shares))

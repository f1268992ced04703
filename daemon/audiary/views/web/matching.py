"""Which sounds or categories some typed words stand for. A user's name wins over Audiary's own words."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import groupby
from typing import Literal, NamedTuple

from audiary.names import folded

# These say what a thing did. In "did the doorbell ring?", "ring" alone must not find "phone ringing".
# fmt: off
VERBS = frozenset((
    "bark", "beep", "boil", "buzz", "clos", "com", "cry", "flush", "knock", "open", "play", "ran", "rang", "ring",
    "run", "rung", "start", "stop", "use",
))
# fmt: on
MISSPELT = 0.85  # likeness, 0 to 1, from which a word is taken for a name; raising it forgives fewer slips
SIMILAR = 0.75  # likeness from which a title is offered; raising it offers fewer
LEAST_PART = 3  # letters of each part of a compound, so that "bell" is in "doorbell" and "rain" is not in "train"
# Accents, and what only varies the look of an emoji.
UNTYPED = re.compile("[\u0300-\u036f\ufe0e\ufe0f\U0001f3fb-\U0001f3ff]")

Same = Callable[[str, str], bool]  # takes the stems of a typed word and of a title's word


class Subject(NamedTuple):
    kind: Literal["sound", "category", "alert"]  # the last is the label of some alerts, and has no id
    id: int
    source: str
    title: str
    named: bool = True  # the title is the user's own

    @property
    def alike(self) -> str:
        """Without the id that tells it from others of its description, which the diary tells as one."""
        return self.title if self.named else self.title.removesuffix(f" #{self.id}")

    @property
    def asking(self) -> str:
        """A question that finds it, and those that are called alike."""
        if self.kind == "alert":
            return f"alerts about {self.title}"
        return f"unnamed {self.alike}" if self.kind == "sound" and not self.named else self.alike


def plain(text: str) -> str:
    """Folded, and without what people leave out when they type."""
    letters = unicodedata.normalize("NFD", folded(text).replace("\u2019", "'"))
    return unicodedata.normalize("NFC", UNTYPED.sub("", letters))


def words_of(text: str) -> list[str]:
    """Of plain text. Each emoji is a word."""

    def kind(letter: str) -> str:
        category = unicodedata.category(letter)
        return "word" if category[0] in "LMN" else "emoji" if category in ("So", "Cn") else ""

    words: list[str] = []
    for found, letters in groupby(text, kind):
        run = "".join(letters)
        words += [run] if found == "word" else list(run) if found else []
    return words


def naming(words: list[str]) -> list[str]:
    """Without those that only say what the thing did."""
    return [word for word in words if not is_verb(word)] or words


def is_verb(word: str) -> bool:
    return _stem(word) in VERBS


def holding(words: list[str], subjects: Iterable[Subject], same: Same = str.__eq__) -> list[Subject]:
    """Those whose title holds all the words: "door" finds "front door", and "back door" does not."""
    needed = [_stem(word) for word in naming(words)]

    def holds(title: list[str]) -> bool:
        spaced_otherwise = _stem("".join(title)) == _stem("".join(naming(words)))  # "door bell"
        return spaced_otherwise or all(any(same(stem, _stem(word)) for word in title) for stem in needed)

    return _best(words, [each for each in subjects if holds(_title(each.alike))])


def matching(words: list[str], subjects: list[Subject]) -> list[Subject]:
    """Those that hold the words or, failing that, those whose whole title is among the words."""
    typed = {_stem(word) for word in naming(words)}

    def is_within(title: list[str]) -> bool:
        spelt = [word for word in title if word[0].isalnum()] or title  # "dog 🐕" needs no emoji
        return bool(title) and {*map(_stem, naming(spelt))} <= typed

    return holding(words, subjects) or _best(words, [each for each in subjects if is_within(_title(each.alike))])


def closest(words: list[str], subjects: list[Subject]) -> list[Subject]:
    """Those that would hold the words, but for a slip of the keys or a part of a compound."""

    def nearly(typed: str, word: str) -> bool:
        if not (typed + word).isascii() and (typed in word or word in typed):  # a script with no spaces
            return True
        ending = word.endswith(typed) and LEAST_PART <= len(typed) <= len(word) - LEAST_PART
        return ending or _likeness(typed, word) >= MISSPELT

    return holding(words, subjects, nearly)


def related(words: list[str], subjects: Iterable[Subject], *, loosely: bool) -> list[Subject]:
    """Those that share a word or, `loosely`, have one that is similar."""

    def similar(typed: str, word: str) -> bool:
        return typed == word or (
            loosely and ((typed in word and len(typed) >= LEAST_PART) or _likeness(typed, word) >= SIMILAR)
        )

    stems = {_stem(word) for word in naming(words)}
    return [each for each in subjects if any(similar(a, _stem(b)) for a in stems for b in _title(each.alike))]


def _best(words: list[str], subjects: list[Subject]) -> list[Subject]:
    """Those that have the most of the words, then no others, then the most as they were typed."""

    def score(subject: Subject) -> tuple[int, bool, int]:
        title = _title(subject.alike)
        shared = len({*map(_stem, words)} & {*map(_stem, title)})
        whole = shared >= len(title)
        return shared, whole, len({*words} & {*title}) * whole

    best = max(map(score, subjects), default=None)
    return [each for each in subjects if score(each) == best]


@lru_cache(4096)
def _title(title: str) -> list[str]:
    return words_of(plain(title))


@lru_cache(4096)
def _stem(word: str) -> str:
    return re.sub(r"(?<=...)(?:(?<=([bdgmnpt]))\1)?(?:ing|ed|es|s|e)$", "", word)


def _likeness(typed: str, word: str) -> float:
    return SequenceMatcher(None, typed, word).ratio() if typed[0] == word[0] else 0.0

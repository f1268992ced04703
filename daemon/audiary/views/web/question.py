"""What a typed question asks about, and when."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from datetime import datetime
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from audiary.errors import AudiaryError
from audiary.names import folded
from audiary.views.web.periods import Period, take_period

# fmt: off
FILLER = frozenset((
    "a", "about", "all", "an", "any", "anyone", "anything", "are", "at", "be", "been", "by", "can", "did", "do", "does",
    "during", "ever", "every", "everything", "find", "first", "for", "from", "get", "going", "got", "had", "happen",
    "happened", "happening", "has", "have", "hear", "heard", "how", "i", "in", "is", "it", "last", "latest", "list",
    "long", "many", "me", "much", "my", "of", "off", "often", "on", "our", "over", "please", "recent", "recently", "s",
    "scene", "scenes", "show", "since", "so", "some", "someone", "something", "tell", "that", "the", "there", "this",
    "time", "times", "to", "us", "was", "we", "were", "what", "when", "whats", "where", "which", "with", "you", "noise",
    "noises", "sound", "sounds", "go", "went", "up", "far", "earlier", "day", "between", "who",
))
# These say what a thing did. In "did the doorbell ring?", "ring" alone must not find "phone ringing".
VERBS = frozenset((
    "bark", "beep", "boil", "buzz", "clos", "come", "cry", "flush", "knock", "open", "play", "ran", "rang", "ring",
    "run", "rung", "start", "stop", "use",
))
# fmt: on
KINDS = {
    "alerts": r"alerts?|unusual|strange|odd|weird|unexpected",
    "gaps": r"gaps?|outages?|not listening|offline|deaf",
}
NEGATION = re.compile(r"\b(?:not|except|excluding|without|never|\w+n't)\b")


class Subject(NamedTuple):
    kind: Literal["sound", "category", "alert"]  # the last is the tagger's label for some alerts, and has no id
    id: int
    source: str
    title: str

    @property
    def alike(self) -> str:
        """Without the id that tells it from others of its description, which the diary tells as one."""
        return self.title.removesuffix(f" #{self.id}")


class Question(NamedTuple):
    subjects: list[Subject]
    kinds: list[str]  # of KINDS
    sources: list[str]
    period: Period
    unknown: list[str]  # phrases that nothing is called
    unread: list[str]  # words that made no difference, beside a thing that was found


def understand(text: str, subjects: list[Subject], sources: list[str], now: datetime) -> Question:
    """`now` is local."""
    text, found = _plain(text), []
    labels = [each for each in subjects if each.kind == "alert"]
    subjects = [each for each in subjects if each.kind != "alert"]
    # Whole titles come first, so that "morning alarm" is no time and "pots and pans" is one thing.
    for title in sorted({_plain(each.title) for each in subjects if each.title}, key=len, reverse=True):
        if title == text.rstrip("?") or title == text or (not title.isalnum() and title in text):
            text, count = re.subn(rf"(?<!\w){re.escape(title)}s?(?!\w)", " @ ", text)
            found += [each for each in subjects if count and title in (_plain(each.title), _plain(each.alike))]
    unknown, unread = [], []
    for kind, id in re.findall(by_id := r"(category|sound|#) ?#?(\d+)\b", text):
        wanted = ("category" if kind == "category" else "sound", int(id))
        matching = [each for each in subjects if each[:2] == wanted]
        found += matching
        unknown += [] if matching else ["{} {}".format(*wanted)]
    period, text = take_period(re.sub(by_id, " @ ", text), now)
    kinds = [kind for kind, pattern in KINDS.items() if re.search(rf"\b({pattern})\b", text)]
    text = re.sub(rf"\b({'|'.join(KINDS.values())})\b", " ", text)
    if negation := NEGATION.search(text):
        raise AudiaryError(f"Search cannot read “{negation[0]}”. Ask for what you want to find, as in “on weekdays”.")
    asked = [name for name in sources if re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text)]
    subjects, labels = ([each for each in some if each.source in (asked or sources)] for some in (subjects, labels))
    for clause in re.split(r"\b(?:and|or)\b|[,;]", text):
        words = [word for word in re.findall(r"[\w-]+", clause) if word not in FILLER and word not in asked]
        words = re.findall(r"\w+", " ".join(words))
        matching = []
        if words and "@" not in clause:
            matching = _best(words, subjects)
            matching += _best(words, labels) if "alerts" in kinds or not matching else []
        found += matching
        if matching or "@" in clause:
            unread += _unread(words, found)
        elif words:
            unknown.append(" ".join(_naming(words)))
    found = [each for each in dict.fromkeys(found) if each.source in (asked or sources)]
    sounds = {_plain(each.title) for each in found if each.kind == "sound"}
    found = [each for each in found if each.kind != "category" or _plain(each.title) not in sounds]  # or counted twice
    return Question(found, kinds, asked, period, unknown, unread)


def _plain(text: str) -> str:
    """Folded, and without the accents that people leave out when they type."""
    letters = unicodedata.normalize("NFD", folded(text).replace("\u2019", "'"))
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", letters))


def _stem(word: str) -> str:
    return re.sub(r"(?<=...)(?:(?<=([bdgmnpt]))\1)?(?:ing|ed|es|s|e)$", "", word)


def _naming(words: list[str]) -> list[str]:
    return [word for word in words if _stem(word) not in VERBS] or words


def _unread(words: list[str], found: list[Subject]) -> list[str]:
    """A time or a place that was not understood must not vanish without a word."""
    return [word for word in words if _stem(word) not in VERBS and not _best([word], found)]


def _best(words: list[str], subjects: Iterable[Subject]) -> list[Subject]:
    """Those that have the most of the words, then the earliest, then no others. Close matches go before loose ones."""
    stems, needed = [_stem(word) for word in words], {_stem(word) for word in _naming(words)}
    titled = {each: [_stem(word) for word in re.findall(r"\w+", _plain(each.alike))] for each in subjects}
    closeness: list[Callable[[str, str], bool]] = [
        lambda typed, word: typed == word,
        lambda typed, word: (typed in word and len(typed.encode()) > 2) or (word in typed and not word.isascii()),
        lambda typed, word: typed[0] == word[0] and SequenceMatcher(None, typed, word).ratio() >= 0.8,
    ]
    if joined := [
        each for each in titled if _stem(_plain(each.alike).replace(" ", "")) == _stem("".join(_naming(words)))
    ]:
        whole = {word for each in joined for word in titled[each]}
        if not whole & needed:  # "door bell" for "doorbell", and the other way round
            return joined
    for close in closeness:
        scores = {}
        for subject, title in titled.items():
            places = [place for place, stem in enumerate(stems) if any(close(stem, word) for word in title)]
            if needed & {stems[place] for place in places}:
                scores[subject] = len(places), -places[0], len(places) >= len(title)
        if scores:
            best = max(scores.values())
            return [subject for subject, score in scores.items() if score == best]
    return []

"""What to call a sound or a category: the user's name, else the tagger's suggestion, else a description."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from audiary.events import Profile
from audiary.journal import rows
from audiary.journal.reader import Reader

Seconds = Mapping[int | None, float]  # for which each sound is heard

QUIET = "quiet"
UNKNOWN = "unfamiliar sound"
QUIET_SHARE = 0.05  # a stretch is quiet if its sounds fill less of it than this
MINOR_SHARE = 0.25  # a sound with less time than this, against the first, is no part of a title
SAMPLED = 12  # how many of a category's latest scenes or episodes stand for it

PITCHES, PITCH_HERTZ = ("deep", "low", "", "high", "shrill"), (250, 700, 1800, 4500)
LENGTHS, LENGTH_SECONDS = ("short", "", "long"), (1.5, 8.0)
# By pitch, as in PITCHES.
TONES = ("hum", "hum", "tone", "whine", "whistle")
BEEPS = ("hum", "tone", "beep", "beep", "chirp")
CALLS = ("throbbing", "murmur", "calls", "chirping", "chirping")
BUZZES = ("drone", "drone", "buzz", "buzz", "whirr")
NOISES = ("rumble", "roar", "rushing", "hiss", "hiss")
RUSTLES = ("rumbling", "shuffling", "clatter", "rustling", "crackling")
KNOCKS = ("thud", "knock", "tap", "click", "tick")
KNOCKING = ("thudding", "knocking", "tapping", "clicking", "ticking")

# Controls, line breaks, and the marks that reorder text.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]+")


def one_line(text: str) -> str:
    """Text that cannot steer a terminal, or start a new line of a file."""
    return UNPRINTABLE.sub(" ", text).strip()


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def describe(profile: Profile) -> str:
    """A few words such as "short high beep"."""
    pitch, length = bisect(PITCH_HERTZ, profile.hertz), LENGTHS[bisect(LENGTH_SECONDS, profile.seconds)]
    short, steady = length == "short", profile.steadiness >= 0.6
    if profile.tonality >= 0.55:
        nouns = BEEPS if short else TONES if steady else CALLS
    elif profile.tonality >= 0.25:
        nouns = BUZZES if steady else CALLS
    elif profile.steadiness >= 0.25:
        nouns = NOISES if steady else RUSTLES
    else:
        nouns = KNOCKS if short else KNOCKING
    return " ".join(filter(None, (length, PITCHES[pitch], nouns[pitch])))


def sound_title(sound: rows.Sound) -> str:
    described = describe(sound.profile) if sound.profile else f"sound {sound.id}"
    return one_line(sound.name or (sound.suggestion or "").lower()) or described


class Titles:
    """What everything in a journal is called at present. Unnamed sounds that would share a title get their id too."""

    def __init__(self, reader: Reader, source: str | None = None) -> None:
        self._reader = reader
        self.sounds = {sound.id: sound for sound in reader.sounds(source)}
        self.categories = {category.id: category for category in reader.categories(source)}
        self._titles: dict[int | None, str] = {}
        taken = set()
        for sound in sorted(self.sounds.values(), key=lambda sound: not sound.name):
            title = sound_title(sound)
            self._titles[sound.id] = (
                title if sound.name or (sound.source, title) not in taken else f"{title} #{sound.id}"
            )
            taken.add((sound.source, title))

    def sound(self, id: int | None) -> str:
        return self._titles.get(id, UNKNOWN)

    def several(self, ids: Iterable[int]) -> list[str]:
        """The titles of those that are not ignored, each once."""
        return list(dict.fromkeys(self.sound(id) for id in ids if id in self.sounds and not self.sounds[id].ignored))

    def name(self, category: int) -> str | None:
        """The user's name for a category."""
        found = self.categories.get(category)
        return one_line(found.name) if found and found.name else None

    def main(self, seconds: Seconds) -> list[str]:
        """The titles of sounds that are heard for so many seconds each, longest first."""
        return self.several(sorted((id for id in seconds if id is not None), key=lambda id: -seconds[id]))

    def words(self, seconds: Seconds, length: float) -> list[str]:
        """One or two titles that stand for a stretch of `length` seconds."""
        heard = {id: time for id, time in seconds.items() if id is None or self.several([id])}
        if sum(heard.values()) <= QUIET_SHARE * length:
            return [QUIET]
        least = MINOR_SHARE * max(heard.values())
        return self.main({id: time for id, time in heard.items() if time >= least})[:2] or [f"{UNKNOWN}s"]

    def category(self, id: int) -> str:
        """Reads the journal if the category has no name. A diary goes by that day's sounds instead."""
        if name := self.name(id):
            return name
        source = self.categories[id].source if id in self.categories else None
        seconds: defaultdict[int | None, float] = defaultdict(float)
        length = 0.0
        for table in "scenes", "episodes":
            for name, start, end in self._reader.during(table, "end", None, None, source, SAMPLED, True, category=id):
                end = min(end or start + 600, start + 3600)
                length += end - start
                for sound, _, time in self._reader.totals(name, [(start, end)])[0]:
                    seconds[sound] += time
        return listed(self.words(seconds, length))

"""What to call a sound or a category: the user's name, else the tagger's suggestion, else a description."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from audiary.events import Alert, Kind, Profile
from audiary.journal import rows
from audiary.journal.reader import Reader, utc
from audiary.text import UNPRINTABLE

Key = TypeVar("Key")
Seconds = Mapping[int | None, float]  # for which each sound is heard

QUIET = "quiet"
UNKNOWN = "unfamiliar sound"
PLAYING = "something playing"
UNUSUAL = "unusual sound"
PEOPLE = "signs of people"
UNCHECKED = "the source is down"  # the label of an alert about a rule that cannot be checked
QUIET_SHARE = 0.05  # a stretch is quiet if its sounds fill less of it than this
MINOR_SHARE = 0.4  # a sound with less time than this, against the first, is no part of a title
SAMPLED = 12  # how many of a category's latest scenes or episodes stand for it

SURE_CONFIDENCE = 0.15  # from which the tagger's word is a sound's title. Higher leaves more sounds with a description

HUM_SECONDS = 100.0
PITCH_HERTZ = (250, 550, 900, 1500, 2400, 3600)
SHORT_SECONDS, LONG_SECONDS = 1.5, 8.0
# From the lowest pitch to the highest. A profile cannot tell what made a sound, so the words only say how it sounds.
BEEPS = ("deep tone", "low tone", "low beep", "beep", "bright beep", "high beep", "chirp")
BEEPING = ("deep pulses", "low pulses", "low beeping", "beeping", "bright beeping", "high beeping", "shrill beeping")
NOTES = ("deep notes", "low notes", "notes", "bright notes", "high notes", "squealing", "shrill squealing")
TONES = ("deep hum", "low tones", "tones", "bright tones", "high tones", "whistle", "shrill whistle")
CALLS = ("throbbing", "low calls", "calls", "bright calls", "high calls", "chirping", "shrill chirping")
YELPS = ("booming", "gruff calls", "yelping", "sharp yelping", "squawking", "squeaking", "shrill squeaking")
DRONES = ("deep drone", "low drone", "drone", "whirr", "high whirr", "whine", "thin whine")
RUSHES = ("steady rumble", "low roar", "roar", "rushing", "high rushing", "hiss", "thin hiss")
HUMS = ("deep hum", "low hum", "steady hum", "steady whirr", "steady rushing", "steady hiss", "thin steady hiss")
SWISHES = ("rumble", "low whoosh", "whoosh", "swishing", "high swishing", "sizzling", "fizzing")
SCRAPES = ("rumbling", "low rattling", "rattling", "scraping", "rasping", "scratching", "thin scratching")
CLATTERS = ("thumping", "low clatter", "clatter", "bright clatter", "rustling", "high rustling", "crackling")
BURSTS = ("thudding", "low knocking", "knocking", "tapping", "clacking", "clicking", "ticking")
KNOCKS = ("thud", "low knock", "knock", "tap", "clack", "click", "tick")


def one_line(text: str) -> str:
    """Text that cannot steer a terminal, or start a new line of a file."""
    return UNPRINTABLE.sub(" ", text).strip()


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def added(parts: Iterable[Mapping[Key, float]]) -> dict[Key, float]:
    """The sum for each key, largest first."""
    total: defaultdict[Key, float] = defaultdict(float)
    for part in parts:
        for key, value in part.items():
            total[key] += value
    return dict(sorted(total.items(), key=lambda pair: -pair[1]))


def is_programme(sound: rows.Sound | None) -> bool:
    return bool(sound and sound.profile and sound.profile.kind is Kind.PROGRAMME)


def describe(profile: Profile) -> str:
    """A few words such as "short high beep"."""
    if profile.kind is Kind.PROGRAMME:
        return PLAYING
    if profile.kind is Kind.STEADY and profile.seconds >= HUM_SECONDS:
        return HUMS[bisect(PITCH_HERTZ, profile.hertz)]
    short, pitch = profile.seconds < SHORT_SECONDS, bisect(PITCH_HERTZ, profile.hertz)
    # Talk is voiced, and comes in syllables. Higher up, it has fewer pauses than barking has.
    talk = 0.33 <= profile.tonality < 0.6 and not short and profile.steadiness < 0.6
    if talk and (pitch == 1 or (pitch == 2 and profile.steadiness >= 0.2)):
        return "chatter" if pitch == 1 else "bright chatter"
    words = _words(profile.tonality, profile.steadiness, short)
    held = profile.steadiness >= 0.6 and profile.seconds >= LONG_SECONDS
    return "short " * (short and words is not KNOCKS) + "long " * held + words[pitch]


def _words(tonality: float, steadiness: float, short: bool) -> tuple[str, ...]:
    if tonality >= 0.45:
        return BEEPS if short else TONES if steadiness >= 0.6 else NOTES if steadiness >= 0.1 else BEEPING
    if tonality >= 0.25 and steadiness < 0.99:  # a motor's level is wholly even
        return TONES if steadiness >= 0.6 else CALLS if steadiness >= 0.2 else YELPS
    if steadiness >= 0.85:
        return DRONES if tonality >= 0.12 else RUSHES
    if steadiness >= 0.55:
        return SWISHES
    if steadiness >= 0.2 and tonality >= 0.15:
        return SCRAPES
    return CLATTERS if steadiness >= 0.25 else KNOCKS if short else BURSTS


def label_title(label: str | None) -> str:
    """The tagger's label, as words in a sentence."""
    return one_line(label or "").lower()


def alert_headline(alert: "Alert[Any] | rows.Alert") -> str:
    """What happened, as a notification says it."""
    if alert.reason == "absence" and alert.label:
        return one_line(f"{alert.rule} ({'not checked' if alert.label == UNCHECKED else 'not heard'}: {alert.label})")
    if alert.rule or (alert.reason == "danger" and alert.label):
        return one_line(alert.rule or alert.label or "")
    return (PEOPLE if alert.reason == "people" else UNUSUAL) + f" ({one_line(alert.label or '')})" * bool(alert.label)


def suggested(sound: rows.Sound) -> str | None:
    """The tagger hears machine guns and motorboats in a few faint seconds, and a title must not repeat that."""
    doubtful = sound.confidence is not None and sound.confidence < SURE_CONFIDENCE
    return None if doubtful and not sound.backdrop else sound.suggestion  # a backdrop only ever gets a sure word


def sound_title(sound: rows.Sound) -> str:
    described = describe(sound.profile) if sound.profile else f"sound {sound.id}"
    return one_line(sound.name or "") or label_title(suggested(sound)) or described


class Titles:
    """What everything in a journal is called at present."""

    def __init__(self, reader: Reader, source: str | None = None) -> None:
        self._reader = reader
        self.sounds = {sound.id: sound for sound in reader.sounds(source)}
        self.categories = {category.id: category for category in reader.categories(source)}
        self._plain: dict[int | None, str] = {}  # of those that are not ignored
        self._unique: dict[int | None, str] = {}
        taken = set()
        spellings: dict[str, str] = {}  # "Dog" and "dog" are told as one
        for sound in sorted(self.sounds.values(), key=lambda sound: not sound.name):
            title = sound_title(sound)
            plain = spellings.setdefault(title.casefold(), title)
            clash = not sound.name and (sound.source, plain) in taken
            taken.add((sound.source, plain))
            self._unique[sound.id] = f"{title} #{sound.id}" if clash else title
            if not sound.ignored:
                self._plain[sound.id] = plain

    def sound(self, id: int | None) -> str:
        """For one sound in particular: an unnamed one whose title is taken gets its id too."""
        return self._unique.get(id, UNKNOWN)

    def several(self, ids: Iterable[int | None]) -> list[str]:
        """For telling what was heard: without ignored sounds, and with those that are called alike as one."""
        return list(dict.fromkeys(self._plain[id] for id in ids if id in self._plain))

    def alert(self, alert: rows.Alert) -> str:
        match alert.reason:
            case "sound":
                return self.sound(alert.sound)
            case "absence" if alert.label:
                return alert_headline(alert)
            case "people":
                return alert_headline(alert)
            case "absence":
                return "no sound" if alert.sound is None else f"no {self.sound(alert.sound)}"
        return label_title(alert.label) or ("loud sound" if alert.reason == "level" else UNUSUAL)

    def name(self, category: int) -> str | None:
        """The user's name for a category."""
        found = self.categories.get(category)
        return one_line(found.name) if found and found.name else None

    def main(self, seconds: Seconds) -> dict[str, float]:
        """The seconds by title, as in `several`, longest first."""
        return added({self._plain[id]: time} for id, time in seconds.items() if id in self._plain)

    def named_first(self, seconds: Seconds) -> dict[str, float]:
        """The same, but with what the user has named before the rest."""
        named = self.several(id for id in seconds if id in self.sounds and self.sounds[id].name)
        return dict(sorted(self.main(seconds).items(), key=lambda pair: pair[0] not in named))

    def words(self, seconds: Seconds, length: float) -> list[str]:
        """One or two titles that stand for a stretch of `length` seconds."""
        heard = sum(self.main(seconds).values()) + seconds.get(None, 0)
        return [QUIET] if heard <= QUIET_SHARE * length else self.leading(seconds)

    def leading(self, seconds: Seconds) -> list[str]:
        """The one or two titles that have the most time."""
        heard = added([self.main(seconds), {f"{UNKNOWN}s": seconds.get(None, 0)}])
        least = MINOR_SHARE * max(heard.values())
        return [title for title, time in heard.items() if time >= least][:2]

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
                for _, first, last, sound in self._reader.during("backdrops", "end, sound", utc(start), utc(end), name):
                    if is_programme(self.sounds.get(sound)):
                        seconds[sound] += min(last or end, end) - max(first, start)
        return listed(self.words(seconds, length))

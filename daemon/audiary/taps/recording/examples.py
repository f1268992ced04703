"""A few short examples of each sound, in memory.

A sound is discovered minutes after it was heard, when the ring has moved on. So the start of every occurrence is held
for a while as a candidate, and follows the revisions of its label. The best candidates of each sound are its examples.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from math import ceil, inf
from typing import TYPE_CHECKING

from audiary import events as ev
from audiary.settings.sources import gathered
from audiary.shelf import Pcm, encode
from audiary.sources.items import Samples
from audiary.station.host import Host
from audiary.station.tap import Events, Tap, TapContext
from audiary.taps.recording import alerts
from audiary.taps.recording.recent import Recent
from audiary.taps.recording.requests import LEAST_SHARED, AskAudio, AskExample, AskHeld, Held
from audiary_pipeline.settings import Room
from audiary_pipeline.units import RATE

if TYPE_CHECKING:
    from audiary.station.station import Station

PER_SOUND = 3
MOST_EXAMPLES = 128  # of one source
MOST_CANDIDATES = 128  # with the examples, at most 28 MB
FULL_SHARES = 8  # sources that may each hold that much. More than this divide the same memory among them
LONGEST = 3.0  # seconds of an occurrence
MARGIN = 0.2  # seconds on each side
APART = 10.0  # seconds between the candidates of one long occurrence, which a refit may split
UNDECIDED = 3.0  # seconds by which the report of an occurrence's end may lag


@dataclass(eq=False)
class Snippet:
    origin: float  # the stream time of its first sample
    held: Pcm
    start: float  # of the part that is the sound
    end: float
    sound: int | None
    room: str | None
    pictured: bool = False  # it is what the sound's spectrogram shows
    backdrop: bool = False  # it is of one, so no revision of the occurrences concerns it

    def audio(self) -> tuple[float, Pcm]:
        """When the example begins, and its samples."""
        first = max(0, round((self.start - MARGIN - self.origin) * RATE))
        return self.origin + first / RATE, self.held[first : round((self.end + MARGIN - self.origin) * RATE)]

    def touches(self, start: float, end: float) -> bool:
        return self.origin < end and self.origin + len(self.held) / RATE > start

    def shared(self, start: float, end: float) -> float:
        return min(self.end, end) - max(self.start, start)

    def rank(self) -> tuple[bool, float, float]:
        """Among equals the earliest wins, so that examples seldom change."""
        return not self.pictured, -min(round(self.end - self.start, 1), 2.0), self.start


@dataclass
class Going:
    """An occurrence that goes on."""

    sound: int | None
    room: str | None
    next: float  # where its next candidate starts


class Examples(Tap):
    def __init__(self) -> None:
        self.by_sound: dict[int, list[Snippet]] = {}  # best first. Replaced when it changes, never changed in place
        self._recent: Recent | None = None
        self._alerts: alerts.HeldAlerts | None = None  # which share the ring
        self._candidates: list[Snippet] = []
        self._open: dict[float, Going] = {}  # by the start of its occurrence
        self._rooms: Sequence[Room] = [Room(None)]
        self._share = 1.0  # of the most that a source may hold

    def attach(self, context: TapContext) -> "Examples":
        self._share = FULL_SHARES / max(FULL_SHARES, len(gathered(context.settings.sources)))
        self._rooms = context.rooms
        return self

    def on_samples(self, samples: Samples, start: float) -> None:
        self._recent = self._recent or Recent(
            max(LONGEST + UNDECIDED, alerts.BEFORE + alerts.LONGEST + alerts.AFTER), self._rooms
        )
        self._alerts = self._alerts or alerts.HeldAlerts(self._recent, self._share)
        self._alerts.finish(start if self._recent.continues(start) else inf)
        self._recent.write(samples, start)

    def on_events(self, events: Events) -> None:
        if not (recent := self._recent):
            return
        changed = False
        for event in events:
            match event:
                case ev.SoundStarted():
                    self._open[event.time] = Going(event.sound, event.room, event.time)
                case ev.SoundEnded() if going := self._open.pop(event.start, None):
                    changed |= self._cut(going, recent, event.end, event.end)
                case ev.BackdropStarted() if (first := event.time - LONGEST) >= recent.start:
                    audio = recent.cut(first, event.time, event.room)
                    self._hold(Snippet(*audio, first, event.time, event.sound, event.room, backdrop=True))
                    changed = True
                case ev.Alert() if self._alerts:
                    self._alerts.add(event)
                case ev.SoundRevised():
                    changed |= self._revise(event)
                case ev.SoundMerged():
                    changed |= self._relabel(event.sound, event.into)
                case ev.SoundForgotten():
                    self._candidates = [each for each in self._candidates if each.sound != event.sound]
                    self._relabel(event.sound, None)
                    changed = True
                case ev.SoundDiscovered() if event.example:
                    for each in self.held():
                        each.pictured |= each.shared(event.example.start, event.example.end) > 0
        for going in self._open.values():
            changed |= self._cut(going, recent, recent.end - LONGEST - UNDECIDED, recent.end)
        if changed:
            self._choose(self.held())

    def erase(self, start: float, end: float) -> None:
        def outside(each: Snippet) -> bool:
            return not each.touches(start, end)

        if self._recent and self._alerts:
            self._alerts.erase(start, end)
            self._recent.erase(start, end)
        self._candidates = list(filter(outside, self._candidates))
        self._choose(filter(outside, self.held()))

    def relabel(self, sound_of: Callable[[Snippet], int | None]) -> None:
        """After a user's change, which reaches further back than the engine's revisions do."""
        for each in self.held():
            each.sound = each.sound if each.backdrop else sound_of(each)
        self._choose(self.held())

    def of_alerts(self) -> list[alerts.AlertAudio]:
        return self._alerts.held() if self._alerts else []

    def held(self) -> list[Snippet]:
        return list(dict.fromkeys(chain(self._candidates, *self.by_sound.values())))

    def _cut(self, going: Going, recent: Recent, before: float, end: float) -> bool:
        """Take an occurrence's candidates that start `before`. It lasts until `end` at least.

        Returns whether one is better than an example that its sound has.
        """
        better = False
        while going.next < before:
            first, last = going.next, min(going.next + LONGEST, end)
            going.next += APART
            if first >= recent.start:
                new = Snippet(
                    *recent.cut(first - MARGIN, last + MARGIN, going.room), first, last, going.sound, going.room
                )
                self._hold(new)
                if going.sound is not None:
                    few = self.by_sound.get(going.sound, [])
                    better |= len(few) < PER_SOUND or new.rank() < few[-1].rank()
        return better

    def _hold(self, candidate: Snippet) -> None:
        self._candidates = [*self._candidates, candidate][-ceil(self._share * MOST_CANDIDATES) :]

    def _revise(self, event: "ev.SoundRevised[float]") -> bool:
        revised = [each for each in self.held() if event.start <= each.start < event.end and not each.backdrop]
        for each in revised:
            touching = [it for it in event.occurrences if it.room == each.room and each.shared(it.start, it.end) > 0]
            if best := max(touching, key=lambda it: (each.shared(it.start, it.end), it.start), default=None):
                each.start, each.end, each.sound = max(each.start, best.start), min(each.end, best.end), best.sound
            else:
                each.sound = None
        return bool(revised)

    def _relabel(self, sound: int, into: int | None) -> bool:
        for going in self._open.values():
            going.sound = into if going.sound == sound else going.sound
        moved = [each for each in self.held() if each.sound == sound]
        for each in moved:
            each.sound = into
        return bool(moved)

    def _choose(self, snippets: Iterable[Snippet]) -> None:
        chosen: dict[int, list[Snippet]] = defaultdict(list)
        for each in sorted(snippets, key=Snippet.rank):
            if each.sound is not None and len(chosen[each.sound]) < PER_SOUND:
                chosen[each.sound].append(each)
        # Third examples go first, then second ones, and then those of the sounds that were heard longest ago.
        places = sorted((place, -each.start, id) for id, few in chosen.items() for place, each in enumerate(few))
        for place, _, id in places[ceil(self._share * MOST_EXAMPLES) :]:
            del chosen[id][place:]
        self.by_sound = {id: few for id, few in chosen.items() if few}


def answer(host: Host, request: AskExample) -> bytes | None:
    def held(station: "Station") -> Pcm | None:
        examples = station.tap(Examples)
        few = examples.by_sound.get(request.sound, []) if examples else []
        return few[request.index].audio()[1] if 0 <= request.index < len(few) else None

    host.write([])  # so that the journal knows the sound
    sound = host.reader.sound(request.sound)
    pcm = host.look(sound.source, held) if sound else None
    return None if pcm is None else encode(pcm, "WAV")


def answer_held(host: Host, request: AskHeld) -> list[Held]:
    def held(station: "Station") -> list[Held]:
        if not (examples := station.tap(Examples)):
            return []
        chosen = {each: sound for sound, few in examples.by_sound.items() for each in few}
        utc = station.clock.utc
        stretches = [(each.start, each.end, chosen.get(each)) for each in examples.held()]
        stretches += [(each.start, each.end, None) for each in examples.of_alerts()]
        return [Held(station.name, utc(start), utc(end), sound) for start, end, sound in stretches]

    return [each for source in host.reader.sources() for each in host.look(source.name, held) or ()]


def answer_audio(host: Host, request: AskAudio) -> bytes | None:
    pcm = held_audio(host, request.source, request.start, request.end)
    return None if pcm is None else encode(pcm, "WAV")


def held_audio(host: Host, source: str, since: datetime, until: datetime) -> Pcm | None:
    """What shares most with this stretch."""

    def best(station: "Station") -> Pcm | None:
        if not (examples := station.tap(Examples)):
            return None
        held = [(each.start, each.end, each.pcm) for each in examples.of_alerts()]  # first, so that they win a tie
        held += [(each.start, each.end, each.audio()[1]) for each in examples.held()]
        shares = [
            (round(min(end, last) - max(start, first), 2), pcm)
            for first, last in station.clock.stretches(since, until)
            for start, end, pcm in held
        ]
        share, pcm = max(shares, key=lambda pair: pair[0], default=(0.0, None))
        return pcm if share > LEAST_SHARED else None

    return host.look(source, best)

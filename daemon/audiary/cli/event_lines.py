"""Events in words, for a terminal."""

from datetime import datetime
from typing import Any

import msgspec

from audiary import events as ev
from audiary.describing import alert_headline
from audiary.tables import counted, duration

ENVELOPE = ("type", "time", "v", "seq", "source", "journal", "durable")


def describe(event: ev.Event) -> str:
    """One line for a terminal, in local time."""
    seq = str(event.seq) if event.durable else "-"
    time = f"{event.time.astimezone():%Y-%m-%d %H:%M:%S}"
    line = (
        f"{time} {seq:>6}  {getattr(event, 'room', None) or event.source:<10} {ev.type_of(event):<17} {_details(event)}"
    )
    # Names are users' text, which must not steer the terminal. Joiners are part of emoji and of some scripts.
    return "".join(c if c.isprintable() or c in "\u200c\u200d" else " " for c in line).rstrip()


def _details(event: Any) -> str:
    def called(kind: str, id: int | None) -> str:
        return "an unknown sound" if id is None else f'{kind} {id} "{event.name}"' if event.name else f"{kind} {id}"

    match event:
        case ev.SoundDiscovered() | ev.SoundDescribed():
            return (
                f"{called('sound', event.sound)}, about {event.profile.hertz:.0f} Hz and {event.profile.seconds:.1f} s"
            )
        case ev.SoundRanked():
            rank = "key" if event.key else "not key"
            return f"{called('sound', event.sound)} is {rank}, importance {event.importance:.2f}"
        case ev.SoundMerged():
            return f"sound {event.sound} is now {called('sound', event.into)}"
        case ev.SoundStarted() | ev.SoundNamed() | ev.SoundForgotten():
            return called("sound", event.sound)
        case ev.SoundIgnored():
            return f"{called('sound', event.sound)} is {'' if event.ignored else 'no longer '}ignored"
        case ev.SoundSuggested():
            return f"{called('sound', event.sound)} may be: {event.label}"
        case ev.SoundEnded():
            return f"{called('sound', event.sound)}, {_length(event)} at {event.level:.0f} dB"
        case ev.SoundRevised():
            return f"{counted(len(event.occurrences), 'occurrence')} since {_clock(event.start)}"
        case ev.BackdropEvent():
            until = f" to {_clock(event.end)}" if event.end else ""
            return f"{called('sound', event.sound)}, from {_clock(event.start)}{until} at {event.level:.0f} dB"
        case ev.Masked():
            return f"{_length(event)} from {_clock(event.start)} were too loud to hear other sounds"
        case ev.SoundRelabelled():
            return f"{counted(len(event.ids), 'occurrence')} of {called('sound', event.sound)}"
        case ev.SoundEdited():
            return f"{'undid' if event.undone else 'change'} {event.edit}: {event.summary}"
        case ev.EpisodeEnded():
            return f"{called('category', event.category)}, {_length(event)}, sounds {', '.join(map(str, event.sounds))}"
        case ev.SceneEvent():
            until = f" to {_clock(event.end)}" if event.end else ""
            return f"scene {event.scene}, {called('category', event.category)}, from {_clock(event.start)}{until}"
        case ev.CategoryMerged():
            return f"category {event.category} is now {called('category', event.into)}"
        case ev.CategoryNamed():
            return called("category", event.category)
        case ev.Alert():
            what = "URGENT: " * event.urgent + "rule " * bool(event.rule) + alert_headline(event)
            nearest = "nearest to " if event.reason == "unusual" else ""
            about = None if event.sound is None else nearest + called("sound", event.sound)
            return ", ".join(filter(None, (what, f"{_length(event)} from {_clock(event.start)}", about)))
        case ev.Gap():
            return f"{_length(event)} from {_clock(event.start)}: {event.reason}"
        case ev.Level():
            return f"{event.leq:.1f} dB over {event.seconds:g} s, peak {event.peak:.1f} dB"
        case ev.Redated():
            way = "later" if event.seconds > 0 else "earlier"
            return f"the clock was wrong, so what was heard under it is now dated {duration(abs(event.seconds))} {way}"
        case ev.EventsRemoved():
            return f"events {event.first} to {event.seq} were erased or have expired"
    fields = msgspec.json.decode(ev.encode(event))
    return ", ".join(f"{key}: {value}" for key, value in fields.items() if key not in ENVELOPE and value is not None)


def _clock(time: datetime) -> str:
    return f"{time.astimezone():%H:%M:%S}"


def _length(event: Any) -> str:
    return duration((event.end - event.start).total_seconds())

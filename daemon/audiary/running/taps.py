"""Which taps a source has, live or in an import."""

from functools import partial

from audiary.station.parts import Part
from audiary.station.tap import Tap, TapContext
from audiary.taps import spectrum
from audiary.taps.people import People
from audiary.taps.recording import clips, saving
from audiary.taps.recording.examples import Examples
from audiary.taps.rules import tap as rules
from audiary.taps.urgency import Urgency


def tap_parts() -> list[Part[TapContext, Tap]]:
    """A new list for each station."""
    examples = Examples()  # in an import it gets samples only if another tap asks for them
    return [
        Part(examples.attach, name="examples"),
        Part(rules.make_tap, lambda settings: (settings.rules, settings.timezone), "rules"),
        Part(partial(saving.make_tap, examples=examples), lambda settings: settings.examples, "saving of examples"),
        Part(People, name="watch for signs of people"),
        Part(Urgency, name="marking of urgent alerts"),
        Part(clips.make_tap, lambda settings: settings.clips, "clips"),
        Part(spectrum.make_tap, lambda settings: settings.web, "spectrogram"),
    ]

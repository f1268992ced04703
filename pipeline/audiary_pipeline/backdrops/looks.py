"""A *look* is what tells one backdrop from another, on any day.

A programme's content changes, but its loudspeaker and its place in the room do not. They colour the level that each
band reaches when the programme is loud, so that spectrum is compared, with the volume taken out. A little weight also
goes to how much of it is music. A steady backdrop is compared only with other steady ones, and its level counts too.
"""

import numpy as np
from msgspec import Struct, field

from audiary_pipeline.arrays import Floats
from audiary_pipeline.events import Example, Profile
from audiary_pipeline.features.tables import MEL_HERTZ
from audiary_pipeline.units import STEP_TICKS, TICKS_PER_SECOND

PROGRAMME_DB = 3.5  # dB by which one programme's spectrum may vary. Higher gives a radio the television's id
SUSTAINED_SHARE = 0.7  # by how much its share of sustained sound may vary. Higher gives a playlist that id
STEADY_DB = 1.8  # dB by which a steady backdrop's spectrum may vary. Higher gives the dishwasher the fridge's id
STEADY_VOLUME_DB = 10.0  # dB by which its level may vary. Higher joins a loud machine to a faint one
REMEMBERED_MINUTES = 300  # minutes that a look is averaged over. Higher follows a change more slowly
MOST_LOOKS = 40  # unpinned looks that are kept. Higher remembers rare backdrops for longer
RANGE_DB = 50.0  # dB from black to white in an example's picture. Higher shows fainter detail


class Look(Struct):
    """A backdrop's lasting description. A sound has several looks if the user merged backdrops."""

    sound: int
    steady: bool
    traits: list[float]  # its loud level in each band, in dB, and then the share of it that is sustained
    minutes: float
    first_heard: float
    last_heard: float
    pinned: bool = False  # named, merged or ignored by the user, so never dropped or merged away
    word: str | None = None  # the latest that was suggested
    scores: dict[str, float] = field(default_factory=dict)  # the tagger's means over so many `windows`
    windows: int = 0

    def add(self, traits: Floats, minutes: float, until: float) -> None:
        self.minutes = min(self.minutes + minutes, REMEMBERED_MINUTES)
        known = np.array(self.traits)
        self.traits = (known + (traits - known) * min(minutes / self.minutes, 1)).round(4).tolist()
        self.last_heard = max(self.last_heard, until)


def steady_distance(one: Floats, other: Floats) -> float:
    """The distance between two spectra, where 1 is the most by which one steady backdrop varies."""
    difference = one - other
    return float(np.hypot(difference.std() / STEADY_DB, difference.mean() / STEADY_VOLUME_DB))


def _distance(traits: Floats, look: Look) -> float:
    spectrum, known = traits[:-1], np.array(look.traits[:-1])
    if look.steady:
        return steady_distance(spectrum, known)
    return float(np.hypot((spectrum - known).std() / PROGRAMME_DB, (traits[-1] - look.traits[-1]) / SUSTAINED_SHARE))


class Looks(list[Look]):
    def nearest(self, traits: Floats, *, steady: bool, but: Look | None = None) -> Look | None:
        """The nearest look of this kind, other than `but`, if it is near enough to be the same backdrop."""
        rivals = [it for it in self if it.steady == steady and it is not but and _distance(traits, it) < 1]
        return min(rivals, key=lambda it: _distance(traits, it), default=None)

    def take_back(self, looks: list[Look]) -> None:
        """Undo the merge or the forgetting of these."""
        for look in looks:
            if merged := next((it for it in self if it.first_heard == look.first_heard), None):
                merged.sound = look.sound
            else:
                self.append(look)

    def make_room(self) -> None:
        spare = [look for look in self if not look.pinned]
        if len(spare) >= MOST_LOOKS:
            self.remove(min(spare, key=lambda look: look.last_heard))


def profile(spectrum: Floats, room: Floats | None, seconds: float, level: float, *, steady: bool) -> Profile:
    """From the dB in each band, and those of the room without it."""
    hertz = MEL_HERTZ.reshape(len(spectrum), -1).mean(axis=1)
    power = 10 ** (spectrum / 10)
    if room is not None:
        power = np.maximum(power - 10 ** ((room + 3) / 10), power / 100)
    heard = np.cumsum(power / (1 + (300 / hertz) ** 2))  # the ear takes little notice of rumble
    ripple_db = np.abs(np.diff(spectrum, n=2)).max()
    return Profile(
        hertz=round(float(hertz[np.searchsorted(heard, heard[-1] / 2)])),
        tonality=round(float(np.clip(ripple_db / 20, 0, 1)), 2),
        steadiness=float(steady),
        seconds=round(seconds, 1),
        level=level,
    )


def example(peaks: Floats, start: float) -> Example[float]:
    """From the dB in each band of a few steps."""
    shade = np.repeat(1 + (peaks - peaks.max()) / RANGE_DB, STEP_TICKS, axis=0)
    return Example(
        start=round(start, 3),
        end=round(start + len(shade) / TICKS_PER_SECOND, 3),
        spectrogram=np.round(255 * shade.clip(0, 1)).astype(np.uint8).tobytes(),
    )

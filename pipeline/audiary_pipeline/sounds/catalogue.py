"""The sounds of one place: their ids, and what is known of each apart from its takes."""

import math

from msgspec import Struct, field

from audiary_pipeline.events import Kind
from audiary_pipeline.ids import UNKNOWN

MOST_SOUNDS = 200  # past which the rarest unnamed ones go. Higher makes scenes slower


class Sound(Struct):
    kind: Kind = Kind.BRIEF
    faint: bool = False  # it tells scenes apart, but is reported only when it goes on for minutes
    announced: bool = False  # its `sound.discovered` has been sent
    described: float = 0.0  # the seconds that its profile was made from
    told_kind: Kind | None = None  # that its profile has
    shaped_at: float = -math.inf  # when the user last named, taught, merged, split or ignored it, if ever
    name: str | None = None
    ignored: bool = False
    key: bool = False
    importance: float = 0.0
    group: int = UNKNOWN
    effects: dict[str, float] = field(default_factory=dict)  # the tagger's words for it, best first, with their scores
    confidence: float = 0.0  # in the best word, as it was last published
    last_heard: float = 0.0
    looks: list[list[float]] = field(default_factory=list)  # all that release 0.2 kept of a backdrop: see `migrating`
    # Of the occurrences that have left the window:
    count: int = 0
    seconds: float = 0.0
    squares: float = 0.0  # the sum of their squared lengths

    @property
    def shaped(self) -> bool:
        """Such a sound is never dropped, nor merged into another by a refit."""
        return self.shaped_at > -math.inf

    def count_in(self, count: int, seconds: float, squares: float, end: float) -> None:
        self.count += count
        self.seconds += seconds
        self.squares += squares
        self.last_heard = max(self.last_heard, end)

    def take_in(self, other: "Sound") -> None:
        self.count_in(other.count, other.seconds, other.squares, other.last_heard)
        if other.kind is Kind.PROGRAMME:
            self.kind = other.kind


Catalogue = dict[int, Sound]

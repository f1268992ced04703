"""The settings' `[[rules]]`."""

from typing import Annotated

from msgspec import Meta

from audiary.errors import AudiaryError
from audiary.names import checked
from audiary.settings.hours import Hours
from audiary.settings.mode import Mode
from audiary.settings.sources import slug
from audiary_pipeline.settings import Section

LONGEST_MINUTES = 100_000  # about ten weeks
MOST_RULES = 1000


class Rule(Section, frozen=True):
    name: str | None = None
    sound: str | None = None
    above_db: Annotated[float, Meta(ge=-200, le=200)] | None = None
    absent_minutes: Annotated[float, Meta(ge=0.1, le=LONGEST_MINUTES)] | None = None
    source: str | None = None  # or a place or a room. None: each source or place by itself
    hours: str | None = None
    mode: Mode | None = None  # None: in both
    min_seconds: Annotated[float, Meta(ge=0, le=86_400)] = 0.0
    pause_seconds: Annotated[float, Meta(ge=0, le=3600)] = 2.0
    cooldown_minutes: Annotated[float, Meta(ge=0, le=LONGEST_MINUTES)] = 1.0

    def __post_init__(self) -> None:
        # msgspec says which rule it was only for a ValueError.
        try:
            self._check()
        except AudiaryError as error:
            raise ValueError(str(error)) from None

    def _check(self) -> None:
        if (self.sound is None) == (self.above_db is None):
            raise AudiaryError('give either sound = "its name" or above_db = a level')
        if self.absent_minutes and self.sound is None:
            raise AudiaryError("absent_minutes goes with a sound, and not with above_db")
        for name in (self.name, self.sound):
            if name is not None:
                checked(name)
        Hours(self.hours)

    @property
    def condition(self) -> str:
        what = f"above {self.above_db:g} dB" if self.sound is None else checked(self.sound)
        if self.absent_minutes:
            what += f" of {self.min_seconds:g} s or more" * bool(self.min_seconds)
            what = f"no {what} for {self.absent_minutes:g} min"
        elif self.min_seconds:
            what += f" for {self.min_seconds:g} s"
        when = [" ".join(self.hours.split())] if self.hours else []
        return ", ".join([what, *when, *[f"when {self.mode}"] * bool(self.mode)])

    @property
    def title(self) -> str:
        """What its alerts carry as `rule`."""
        return checked(self.name) if self.name else self.condition

    def covers(self, *names: str | None) -> bool:
        """Given those of a source, or of a place and its rooms."""
        return self.source is None or slug(self.source) in names


Rules = Annotated[tuple[Rule, ...], Meta(max_length=MOST_RULES)]

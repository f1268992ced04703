"""The kinds of danger."""

from typing import TYPE_CHECKING, NamedTuple

from audiary_pipeline.settings import DangerSettings

if TYPE_CHECKING:  # commands that only read the journal load no NumPy
    from audiary_pipeline.arrays import Floats


class Danger(NamedTuple):
    key: str  # in the settings
    label: str  # of its alerts
    needs_model: bool


SMOKE_ALARM = Danger("smoke_alarm", "smoke alarm", needs_model=False)
CARBON_MONOXIDE_ALARM = Danger("carbon_monoxide_alarm", "carbon-monoxide alarm", needs_model=False)
OTHER_ALARM = Danger("other_alarm", "alarm", needs_model=False)  # with no standard rhythm
GLASS = Danger("glass", "breaking glass", needs_model=True)
SCREAM = Danger("scream", "scream", needs_model=True)
DANGERS = (SMOKE_ALARM, CARBON_MONOXIDE_ALARM, OTHER_ALARM, GLASS, SCREAM)


class Sign(NamedTuple):
    """One time that a danger was recognised."""

    tick: int  # that completed it, counted in those that were pushed
    danger: Danger
    ticks: int  # for which it has sounded, at least
    urgent: bool
    likeness: "Floats | None"  # by which its sound is known again. None if it must never count as harmless


def wanted(settings: DangerSettings) -> list[Danger]:
    """Those that the user has not switched off."""
    return [danger for danger in DANGERS if getattr(settings, danger.key)]

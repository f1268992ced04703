"""The kinds of danger."""

from typing import NamedTuple

from audiary_pipeline.settings import DangerSettings


class Danger(NamedTuple):
    key: str  # in the settings
    label: str  # of its alerts
    needs_model: bool


SMOKE_ALARM = Danger("smoke_alarm", "smoke alarm", needs_model=False)
CARBON_MONOXIDE_ALARM = Danger("carbon_monoxide_alarm", "carbon-monoxide alarm", needs_model=False)
OTHER_ALARM = Danger("other_alarm", "alarm", needs_model=False)  # continuous, fast-beeping or sweeping
GLASS = Danger("glass", "breaking glass", needs_model=True)
SCREAM = Danger("scream", "scream", needs_model=True)
DANGERS = (SMOKE_ALARM, CARBON_MONOXIDE_ALARM, OTHER_ALARM, GLASS, SCREAM)


def wanted(settings: DangerSettings) -> list[Danger]:
    """Those that the user has not switched off."""
    return [danger for danger in DANGERS if getattr(settings, danger.key)]

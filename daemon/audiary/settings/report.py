"""The `[report]` table of the settings."""

from typing import Annotated

from msgspec import Meta

from audiary.settings.hours import Hours
from audiary_pipeline.settings import Section


class ReportSettings(Section, frozen=True):
    quiet_hours: str = "22:00-06:00"
    pause_seconds: Annotated[float, Meta(ge=0, le=3600)] = 60.0  # the longest within a bout; more joins more bouts

    def __post_init__(self) -> None:
        Hours(self.quiet_hours)

    def with_hours(self, quiet_hours: str | None) -> "ReportSettings":
        return (
            self if quiet_hours is None else ReportSettings(quiet_hours=quiet_hours, pause_seconds=self.pause_seconds)
        )

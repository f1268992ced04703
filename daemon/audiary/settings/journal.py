"""The `[journal]` table of the settings."""

from typing import Annotated

from msgspec import Meta

from audiary_pipeline.settings import Section

Days = Annotated[float, Meta(gt=0, le=36500)]


class JournalSettings(Section, frozen=True):
    replay_days: Days = 30.0  # how long events can be replayed; the diary does not need them
    keep_days: Days | None = None  # how long the diary's content is kept; for ever by default
    max_megabytes: Annotated[float, Meta(ge=1)] | None = None  # past this, the oldest events and then days go

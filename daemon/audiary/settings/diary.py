"""The `[diary]` table of the settings."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from audiary_pipeline.settings import Section

FileFormat = Literal["md", "html"]


class DiarySettings(Section, frozen=True):
    folder: Path | None = None  # where the daemon writes each day; nowhere by default
    formats: Annotated[tuple[FileFormat, ...], Meta(min_length=1)] = ("md",)

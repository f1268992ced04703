from pathlib import Path

from audiary_pipeline.settings import Section


class TaggerSettings(Section, frozen=True):
    model: Path | None = None  # YAMNet's file. The tagger runs only if there is one
